"""What `diff` shows: the changes of a run, a turn or a worker."""

from collections.abc import Iterator

from untildone.core.state import State
from untildone.errors import Invalid
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.views import sanitize
from untildone.views.terminal.style import Style
from untildone.views.timeline import turns_of
from untildone.views.work_spans import WorkSpan, unmerged_spans, work_span
from untildone.workspace.diffs import diff_chunks

_Section = tuple[str, WorkSpan]  # a heading, which may be empty, and what is under it
_FILE_HEADERS = ("diff --git", "index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")
_STYLES = {"file": ["bold"], "hunk": ["cyan"], "added": ["green"], "removed": ["red"], "": []}


def diff_output(
    folder: RunFolder, turn: int | None, worker: str | None, *, stat: bool, raw: bool, style: Style
) -> Iterator[bytes]:
    """Yield the diff in pieces, since it can be of any size. Only `raw` is exact."""
    state = Run.open(folder).state
    if turn is None:
        sections = _sections_of_run(state, worker)
    else:
        sections = _sections_of_turn(folder, turn, state.budget.spend.turns)
    options = []
    if stat or raw:
        options.append("--stat" if stat else "--binary")
    for heading, span in sections:
        if heading:
            yield f"# {heading}\n".encode()
        for chunk in diff_chunks(folder, span.before, span.after, *options):
            yield chunk if raw else _readable(chunk, style).encode()


def line_kind(line: str) -> str:
    """Classify a line of a diff: file, hunk, added, removed, or "" for context."""
    if line.startswith(_FILE_HEADERS):
        return "file"
    return {"@": "hunk", "+": "added", "-": "removed"}.get(line[:1], "")


def _sections_of_run(state: State, worker: str | None) -> list[_Section]:
    unmerged = {
        name: (f"{name}'s work, which is not merged", span)
        for name, span in unmerged_spans(state).items()
    }
    if worker is None:
        return [("", work_span(state)), *unmerged.values()]
    if worker in unmerged:
        return [unmerged[worker]]
    cause = f"The worker {worker!r} has no unmerged work."
    if unmerged:
        raise Invalid(cause, f"These have: {', '.join(unmerged)}.")
    raise Invalid(cause, "No worker has. Leave --worker out.")


def _sections_of_turn(folder: RunFolder, number: int, turns_taken: int) -> list[_Section]:
    # A call that hit a usage limit shares its number with the next, so there may be several.
    turns = [turn for turn in turns_of(folder) if turn.call and turn.number == number]
    if not turns:
        remedy = f"Its turns are 1 to {turns_taken}." if turns_taken else "It has had no turn."
        raise Invalid(f"The run {folder.name} has no turn {number}.", remedy)
    sections = [("", WorkSpan(turn.before, turn.after)) for turn in turns if turn.ended]
    if not sections:
        raise Invalid(
            f"Turn {number} has not ended, so it has no checkpoint yet.",
            "`git diff` shows the tree as it is.",
        )
    return sections


def _readable(chunk: bytes, style: Style) -> str:
    text = sanitize.escape_ci(sanitize.clean(chunk.decode(errors="replace")))
    return "\n".join(style.paint(line, *_STYLES[line_kind(line)]) for line in text.split("\n"))
