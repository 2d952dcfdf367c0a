"""The measurements of a run as rows, read from its journal, and their export to results.jsonl."""

import json
from collections.abc import Iterator

import msgspec

from untildone.core.policies.measure.events import Scored
from untildone.modes import exports
from untildone.modes.mode import ModeContext
from untildone.store.folders import RunFolder
from untildone.store.runs import select_events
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


class ResultsFile:
    """Appends to results.jsonl, and rewrites it from the journal if anything else changed it."""

    def __init__(self) -> None:
        self._size = -1

    def add(self, session: ModeContext, score: Scored) -> None:
        line = _line(score)
        with exports.reporting_failures(session, RESULTS):
            if exports.in_users_tree(session).append(RESULTS, line, expected_size=self._size):
                self._size += len(line)
            else:
                self.rewrite(session)

    def rewrite(self, session: ModeContext) -> None:
        with exports.reporting_failures(session, RESULTS):
            lines = b"".join(map(_line, scores(session.folder)))
            exports.in_users_tree(session).write(RESULTS, lines)
            self._size = len(lines)


def _line(score: Scored) -> bytes:
    return json.dumps(msgspec.to_builtins(row(score))).encode() + b"\n"
