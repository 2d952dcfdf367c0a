"""The measurements of a run as rows, read from its journal, and their export to results.jsonl."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from untildone.core.policies.measure.events import Scored
from untildone.modes.mode import ModeContext
from untildone.store.folders import RunFolder
from untildone.store.journal import Journal
from untildone.system.paths import exports_dir, write_atomically
from untildone.system.secrets import redact

RESULTS = "results.jsonl"
_SCORED = f'"type":"{Scored.__name__}"'.encode()


class Row(msgspec.Struct, frozen=True, rename="camel"):
    """Public: keys are only ever added."""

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
    for line in Journal(folder.journal).read():
        if _SCORED in line[:40].replace(b" ", b""):
            yield msgspec.json.decode(line, type=Scored)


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
    """In the user's own tree, also when the run works in a copy."""
    return (
        exports_dir(session.workspace.project.root / session.workspace.subdir, session.folder.lane)
        / name
    )


class ResultsFile:
    """Grows by a line a turn. If anything else has changed it, it is written anew from the journal."""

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
