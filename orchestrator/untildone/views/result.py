"""The result of a command: the `--json` object, and what the Python API returns. Keys are only ever added."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar

import msgspec

from untildone.commands.check import Checked
from untildone.contract.model import Contract, Record
from untildone.core.criteria import CriterionStatus, criterion_statuses
from untildone.core.events import Ending
from untildone.core.gate_report import PROOF, Check, Finding, GateReport
from untildone.core.outcome import Outcome
from untildone.core.parts.pool import WorkerState
from untildone.core.policies.tasks.policy import board_of
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.modes.measure.results_file import Row
from untildone.store.codec import encode
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.system.secrets import redact
from untildone.views import safe
from untildone.views.diffs import checkpoints_of, unmerged_spans, work_span
from untildone.views.glance import AWAITS_THE_AGENT
from untildone.views.results_table import Metric, metric_of, rows_of

SCHEMA = 1
T = TypeVar("T")


class TaskResult(Record, frozen=True):
    id: str
    title: str
    status: str
    evidence: str


class WorkerResult(Record, frozen=True):
    name: str
    task: str | None
    phase: str
    turn: int | None


class AcceptedEdit(Record, frozen=True):
    """A change to the proof itself that was let through."""

    by: Literal["judge", "user"]
    message: str
    paths: Sequence[str] = ()
    reason: str = ""
    diff: str = ""


class Snapshot(Record, frozen=True, kw_only=True):
    """A run as it stands. One that is live or has crashed has no outcome yet."""

    schema: int = SCHEMA
    run: str | None = None
    outcome: Outcome | None
    exit_code: int | None
    reason: str
    iterations: int = 0
    cost_usd: float | None = None  # an estimate, from the CLIs' own reports
    criteria: Sequence[CriterionStatus] = ()
    accepted_edits: Sequence[AcceptedEdit] = ()
    need: str = ""  # the one thing needed to finish
    need_quotes_agent: bool = False  # it holds the agent's last words
    state: Literal["running", "waiting", "crashed", "ended"] = "ended"
    waiting_until: float | None = None  # seconds since the epoch
    lane: str | None = None
    goal: str | None = None
    verify_command: str | None = None
    max_iterations: int | None = None
    task: str | None = None
    phase: str | None = None
    seconds: float = 0.0
    tokens: int = 0
    checks: Sequence[Check] = ()
    findings: Sequence[Finding] = ()
    undone: Sequence[Finding] = ()
    verdict: Verdict | None = None
    flaky: bool = False
    tasks: Sequence[TaskResult] = ()
    files_changed: Sequence[str] = ()
    last_message: str = ""
    delivered: str = ""
    withheld: str = ""  # says so, where work lies in checkpoints alone
    workers: Sequence[WorkerResult] = ()
    metric: Metric | None = None
    results: Sequence[Row] = ()

    @property
    def condition(self) -> str:
        return self.outcome or self.state

    def to_json(self) -> str:
        return safe.inert_json(encode(self).decode())


class Result(Snapshot, frozen=True, kw_only=True):
    outcome: Outcome
    exit_code: int


def result_of_ending(ending: Ending, run: str | None = None) -> Result:
    return redacted(Result(run=run, **_ending(ending)))


def result_of_run(run: Run) -> Result:
    assert run.state.lifecycle.ending
    return redacted(Result(**_ending(run.state.lifecycle.ending), **_run(run)))


def result_of_check(checked: Checked) -> Result:
    return redacted(
        Result(
            **_ending(checked.ending), **_gate(checked.contract, checked.report, checked.verdict)
        )
    )


def look_at(folder: RunFolder) -> tuple[Run, Snapshot]:
    was_live = folder.is_live()  # first, so that a run that just ends is not called crashed
    run = Run.open(folder)
    if run.state.lifecycle.ending:
        return run, result_of_run(run)
    return run, redacted(
        Snapshot(outcome=None, exit_code=None, **_open(run, was_live), **_run(run))
    )


def redacted(record: T) -> T:
    def clean(value: object) -> object:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        return redact(value) if isinstance(value, str) else value

    return msgspec.convert(clean(msgspec.json.decode(encode(record))), type(record))


def _ending(ending: Ending) -> dict[str, Any]:
    return {
        "outcome": ending.outcome,
        "exit_code": ending.exit_code,
        "reason": ending.reason,
        "need": ending.need,
        "need_quotes_agent": ending.quotes_agent,
    }


def _open(run: Run, was_live: bool) -> dict[str, Any]:
    if not (was_live or run.folder.is_live()):
        if run.folder.is_hook:
            return {"state": "waiting", "reason": AWAITS_THE_AGENT}
        need = "Run the same command again, or `untildone resume`."
        return {
            "state": "crashed",
            "reason": "the supervisor ended without closing the run",
            "need": need,
        }
    if wait := run.state.budget.wait:
        return {"state": "waiting", "reason": wait.reason, "waiting_until": wait.until}
    return {"state": "running", "reason": "nothing is proved yet"}


def _run(run: Run) -> dict[str, Any]:
    state, cost = run.state, run.state.budget.spend.usage.cost
    return {
        **_gate(
            state.contract, state.progress.gate, state.progress.verdict, state.steering.approved
        ),
        "run": run.folder.id,
        "lane": run.folder.lane,
        "iterations": state.budget.spend.turns,
        "max_iterations": state.caps.turns,
        "task": state.task and state.task.id,
        "phase": board_of(state).phase if state.task or board_of(state).phase != "none" else None,
        "cost_usd": cost and round(cost, 6),
        "seconds": round(state.budget.spend.seconds, 3),
        "tokens": state.budget.spend.usage.tokens,
        "tasks": [
            TaskResult(task.id, task.title, task.status, task.evidence)
            for task in board_of(state).tasks
        ],
        "files_changed": [
            change.path for change in checkpoints_of(run.folder).changes(*work_span(state))
        ],
        "last_message": state.last_reply.message if state.last_reply else "",
        "undone": state.progress.undone,
        "delivered": state.delivery.last.summary if state.delivery.last else "",
        "withheld": _withheld(state, run.folder),
        "workers": [_worker(name, each) for name, each in state.pool.workers.items()],
        "metric": metric_of(state),
        "results": rows_of(run.folder) if state.contract.measures else (),
    }


def _worker(name: str, own: WorkerState) -> WorkerResult:
    turn = own.progress.last_turn
    return WorkerResult(name, own.hired.task, board_of(own).phase, turn.number if turn else None)


def _withheld(state: State, folder: RunFolder) -> str:
    diff = "untildone diff" if folder.lane == "main" else f"untildone diff {folder.lane}"
    is_delivered = (
        state.delivery.last
        and not state.delivery.last.obstacle
        and state.delivery.last.work == state.trees.work
    )
    is_home = is_delivered or state.delivery.brought == state.trees.work
    if state.settings.worktree and not is_home and len(set(work_span(state))) > 1:
        return f"the work was done in an isolated copy. `{diff}` shows it."
    if workers := unmerged_spans(state):
        return f"the work of {', '.join(workers)} is not merged. `{diff}` shows it."
    return ""


def _gate(
    contract: Contract,
    gate: GateReport | None,
    verdict: Verdict | None,
    approved: Sequence[str] = (),
) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "goal": contract.goal,
        "verify_command": contract.verify_command,
        "criteria": criterion_statuses(contract, gate, verdict),
    }
    if gate:
        facts |= {
            "checks": gate.checks,
            "findings": gate.findings,
            "flaky": gate.flaky,
            "verdict": verdict,
        }
        facts["accepted_edits"] = list(_accepted(gate, verdict, approved))
    return facts


def _accepted(
    gate: GateReport, verdict: Verdict | None, approved: Sequence[str]
) -> Iterator[AcceptedEdit]:
    ruling = verdict and verdict.ruling(PROOF)
    for finding in gate.findings:
        if finding.key and finding.key in approved:
            yield AcceptedEdit("user", finding.message, finding.paths, "", finding.diff)
        elif finding.weight == "judgeable" and ruling and ruling.passed:
            yield AcceptedEdit(
                "judge", finding.message, finding.paths, ruling.evidence, finding.diff
            )
