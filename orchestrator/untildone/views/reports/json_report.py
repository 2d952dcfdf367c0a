"""The report as JSON: the result object, and the run's turns."""

import json

from untildone.store.folders import RunFolder
from untildone.views import sanitize
from untildone.views.result import RunSummary
from untildone.views.timeline import turns_by_start
from untildone.views.turn_summary import TurnSummary


def json_report(summary: RunSummary, folder: RunFolder) -> str:
    """Return the indented JSON document."""
    report = json.loads(summary.to_json())
    report["turns"] = [_turn_record(turn) for turn in turns_by_start(folder) if turn.call]
    return sanitize.escape_json(json.dumps(report, indent=2)) + "\n"


def _turn_record(turn: TurnSummary) -> dict[str, object]:
    tests = turn.gate and turn.gate.tests
    return {
        "turn": turn.number,
        "worker": turn.worker or None,
        "task": turn.task,
        "startedAt": turn.at,
        "seconds": turn.ended and round(turn.ended.reply.seconds, 3),
        "filesChanged": turn.ended and turn.ended.changed,
        "costUsd": turn.usage.cost,
        "tokens": turn.usage.tokens,
        "status": turn.status,
        "failingTests": tests and tests.failed,
        "agent": sanitize.clean(turn.effort),
        "gate": sanitize.clean(turn.result),
    }
