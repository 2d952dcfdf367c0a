"""`diff`: a run's or a turn's changes, streamed, since they can be of any size."""

from collections.abc import Iterator

from untildone.core.state import State
from untildone.errors import Invalid
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.views import safe
from untildone.views.diffs import diff_file, unmerged_spans, work_span
from untildone.views.ink import Ink
from untildone.views.timeline import chapters_of

_Span = tuple[str, str, str]  # a heading and two checkpoints
_CHUNK_BYTES = 1 << 20
_COLOURS = {"file": ["bold"], "hunk": ["cyan"], "added": ["green"], "removed": ["red"], "": []}


def patch(
    folder: RunFolder, turn: int | None, worker: str | None, *, stat: bool, raw: bool, ink: Ink
) -> Iterator[bytes]:
    state = Run.open(folder).state
    spans = (
        _spans_of_run(state, worker)
        if turn is None
        else _spans_of_turn(folder, turn, state.budget.spend.turns)
    )
    options = ["--stat"] if stat else ["--binary"] if raw else []
    for heading, before, after in spans:
        if heading:
            yield f"# {heading}\n".encode()
        with diff_file(folder, before, after, *options) as path, path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
                yield chunk if raw else _readable(chunk, ink).encode()


def kind_of(line: str) -> str:
    """Of a line of a diff: file, hunk, added, removed, or "" for context."""
    if line.startswith(
        ("diff --git", "index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")
    ):
        return "file"
    return {"@": "hunk", "+": "added", "-": "removed"}.get(line[:1], "")


def _spans_of_run(state: State, worker: str | None) -> list[_Span]:
    unmerged = {
        name: (f"{name}'s work, which is not merged", *span)
        for name, span in unmerged_spans(state).items()
    }
    if worker is None:
        return [("", *work_span(state)), *unmerged.values()]
    if worker not in unmerged:
        remedy = (
            f"These have: {', '.join(unmerged)}."
            if unmerged
            else "No worker has. Leave --worker out."
        )
        raise Invalid(f"The worker {worker!r} has no unmerged work.", remedy)
    return [unmerged[worker]]


def _spans_of_turn(folder: RunFolder, turn: int, turns: int) -> list[_Span]:
    """A call that met a usage limit shares its number with the next, so there may be several."""
    chapters = [
        chapter for chapter in chapters_of(folder) if chapter.call and chapter.number == turn
    ]
    if not chapters:
        remedy = f"Its turns are 1 to {turns}." if turns else "It has had no turn."
        raise Invalid(f"The run {folder.name} has no turn {turn}.", remedy)
    if not (
        spans := [("", chapter.before, chapter.after) for chapter in chapters if chapter.ended]
    ):
        raise Invalid(
            f"Turn {turn} has not ended, so it has no checkpoint yet.",
            "`git diff` shows the tree as it is.",
        )
    return spans


def _readable(chunk: bytes, ink: Ink) -> str:
    text = safe.inert(safe.clean(chunk.decode(errors="replace")))
    return "\n".join(ink.paint(line, *_COLOURS[kind_of(line)]) for line in text.split("\n"))
