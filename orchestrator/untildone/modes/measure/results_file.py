"""The measurements of a run as rows, read from its journal, and their export to results.jsonl."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from untildone.core.policies.measure.events import Scored
from untildone.modes.mode import ModeContext
from untildone.store.folders import RunFolder
from untildone.store.runs import select_events
from untildone.system.paths import exports_dir, write_atomically
from untildone.system.secrets import redact

RESULTS = "results.jsonl"


class Row(msgspec.Struct, frozen=True, rename="camel"):
    """One line of results.jsonl. Its keys are public: add new ones, and rename none."""

    turn: int
    action: str
    metric: float | None
    baseline: float | None
    delta: float | None
    samples: tuple[float, ...]
    hypothesis: str
    checks: str
    unit: str
    baseline_samples: tuple[float, ...]
    p: float | None
    point: dict[str, str]
    reason: str


def scores(folder: RunFolder) -> Iterator[Scored]:
    """Yield the run's scored turns and starting points, in order."""
    for _, score in select_events(folder, Scored):
        yield score


def row(score: Scored) -> Row:
    return Row(
        score.turn,
        score.action,
        score.metric,
        score.baseline,
        score.delta,
        score.samples,
        redact(score.hypothesis),
        score.checks,
        score.unit,
        score.baseline_samples,
        score.p,
        {key: redact(value) for key, value in score.point.items()},
        redact(score.reason),
    )


def export_path(session: ModeContext, name: str) -> Path:
    """Return the path of an export in the user's own tree, even if the run works in a copy."""
    home = session.workspace.project.root / session.workspace.subdir
    return exports_dir(home, session.folder.lane) / name


class ResultsFile:
    """Appends to results.jsonl, and rewrites it from the journal if anything else changed it."""

    def __init__(self) -> None:
        self._size = -1

    def add(self, session: ModeContext, score: Scored) -> None:
        with contextlib.suppress(OSError):  # an export that cannot be written must not end the run
            path = export_path(session, RESULTS)
            if path.is_symlink() or not path.is_file() or path.stat().st_size != self._size:
                self.rewrite(session)
                return
            with path.open("ab") as file:
                self._size += file.write(_line(score))

    def rewrite(self, session: ModeContext) -> None:
        with contextlib.suppress(OSError):
            lines = b"".join(map(_line, scores(session.folder)))
            write_atomically(export_path(session, RESULTS), lines)
            self._size = len(lines)


def _line(score: Scored) -> bytes:
    return json.dumps(msgspec.to_builtins(row(score))).encode() + b"\n"
