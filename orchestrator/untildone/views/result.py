"""The result of a command: the `--json` object, and what the Python API returns. Keys are only ever added."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from untildone.contract.model import Record
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.proof import Check, Finding, GateReport
from untildone.core.results import Verdict
from untildone.core.standing import Standing, standings
from untildone.loop.check import Checked
from untildone.loop.codec import encode
from untildone.loop.run import Run
from untildone.system.checkpoints import Checkpoints
from untildone.system.secrets import redact

SCHEMA = 1


class TaskResult(Record, frozen=True):
    id: str
    title: str
    status: str
    evidence: str


class Result(Record, frozen=True, kw_only=True):
    schema: int = SCHEMA
    run: str | None = None
    outcome: Outcome
    exit_code: int
    reason: str
    iterations: int = 0
    cost_usd: float | None = None  # an estimate, from the CLIs' own reports
    criteria: Sequence[Standing] = ()
    need: str = ""  # the one thing needed to finish
    lane: str | None = None
    goal: str | None = None
    verify_command: str | None = None
    seconds: float = 0.0
    tokens: int = 0
    checks: Sequence[Check] = ()
    findings: Sequence[Finding] = ()
    verdict: Verdict | None = None
    flaky: bool = False
    tasks: Sequence[TaskResult] = ()
    files_changed: Sequence[str] = ()
    last_message: str = ""
    delivered: str = ""

    def to_json(self) -> str:
        return encode(self).decode()


def result_of_ending(ending: Ending, run: str | None = None) -> Result:
    return _redacted(
        Result(run=run, outcome=ending.outcome, exit_code=ending.exit_code, reason=ending.reason, need=ending.need)
    )


def result_of_run(run: Run) -> Result:
    state = run.state
    assert state.ending
    checkpoints = Checkpoints(run.folder.project_dir / "shadow", Path(state.start.root))
    cost = state.spend.usage.cost
    result = msgspec.structs.replace(
        _with_gate(result_of_ending(state.ending, run.folder.id), state.gate, state.verdict),
        iterations=state.spend.turns,
        cost_usd=cost and round(cost, 6),
        criteria=standings(state.contract, state.gate, state.verdict),
        lane=run.folder.lane,
        goal=state.contract.goal,
        verify_command=state.contract.verify_command,
        seconds=round(state.spend.seconds, 3),
        tokens=state.spend.usage.tokens,
        tasks=[TaskResult(task.id, task.title, task.status, task.evidence) for task in state.board.tasks],
        files_changed=[change.path for change in checkpoints.changes(state.trees.baseline, state.trees.work)],
        last_message=state.last_reply.message if state.last_reply else "",
        delivered=state.delivered.summary if state.delivered else "",
    )
    return _redacted(result)


def result_of_check(checked: Checked) -> Result:
    result = msgspec.structs.replace(
        _with_gate(result_of_ending(checked.ending), checked.report, checked.verdict),
        criteria=standings(checked.contract, checked.report, checked.verdict),
        goal=checked.contract.goal,
        verify_command=checked.contract.verify_command,
    )
    return _redacted(result)


def _with_gate(result: Result, gate: GateReport | None, verdict: Verdict | None) -> Result:
    if gate is None:
        return result
    return msgspec.structs.replace(
        result, checks=gate.checks, findings=gate.findings, flaky=gate.flaky, verdict=verdict
    )


def _redacted(result: Result) -> Result:
    def clean(value: object) -> object:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        return redact(value) if isinstance(value, str) else value

    return msgspec.convert(clean(msgspec.json.decode(encode(result))), Result)
