"""The result of a command: the `--json` object, which the Python API also returns.

Keys are only ever added.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from untildone.contract.model import Contract, Record
from untildone.core import refutation
from untildone.core.accepted_edits import AcceptedEdit, accepted_edits
from untildone.core.criteria import CriterionStatus, criterion_statuses
from untildone.core.decide import unaccepted_findings
from untildone.core.events import Ending
from untildone.core.gate_report import Check, Finding, GateReport
from untildone.core.outcome import Outcome
from untildone.core.parts.counterexamples import Counterexample
from untildone.core.parts.pool import WorkerState
from untildone.core.parts.revisions import Revision
from untildone.core.policies.tasks.policy import board_of
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.core.workers import view
from untildone.modes.measure.results_file import Row
from untildone.store.codec import encode
from untildone.store.folders import RunFolder
from untildone.store.publication import PullRequestLink, publication_of
from untildone.store.runs import Run
from untildone.system.secrets import redact
from untildone.views import sanitize
from untildone.views.measurements import MetricSummary, measurement_rows, metric_summary
from untildone.views.proof import Strength, Work, strength_of, strength_of_gate
from untildone.views.status.cache import WAITING_FOR_THE_AGENT
from untildone.views.work_spans import unmerged_spans, work_span
from untildone.workspace.diffs import changed_paths

SCHEMA = 1
_RUN_COMMAND = re.compile(r"`untildone (?:amend|approve|deliver|deny|diff|resume|tell)\b")
T = TypeVar("T")


class TaskResult(Record, frozen=True):
    """A task or checklist item, and why it has its status."""

    id: str
    title: str
    status: str
    evidence: str


class WorkerResult(Record, frozen=True):
    """A worker that has not finished, and where it is."""

    name: str
    task: str | None
    phase: str
    turn: int | None


class SandboxRefusal(Record, frozen=True):
    """What the sandbox refused, and the option that allows it, if one does."""

    action: str
    option: str


class RunSummary(Record, frozen=True, kw_only=True):
    """A run as it is now. One that is live or has crashed has no outcome yet."""

    schema: int = SCHEMA
    run: str | None = None
    outcome: Outcome | None
    exit_code: int | None
    reason: str
    iterations: int = 0
    cost_usd: float | None = None  # an estimate
    criteria: Sequence[CriterionStatus] = ()
    accepted_edits: Sequence[AcceptedEdit] = ()
    need: str = ""  # the one thing needed to finish
    need_quotes_agent: bool = False  # `need` holds the agent's last message
    state: Literal["running", "waiting", "crashed", "ended"] = "ended"
    waiting_until: float | None = None  # seconds since the epoch
    lane: str | None = None
    goal: str | None = None
    verify_command: str | None = None
    verify_note: str = ""  # what it takes to repeat the verify command by hand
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
    withheld: str = ""  # a sentence, if some work is only in checkpoints
    workers: Sequence[WorkerResult] = ()
    metric: MetricSummary | None = None
    results: Sequence[Row] = ()
    revisions: Sequence[Revision] = ()
    rolled_back_to: int | None = None  # the turn, if no turn has been taken since
    known_failures: Sequence[str] = ()  # the ids of the tests that failed and were excused
    sandbox_refused: Sequence[SandboxRefusal] = ()
    pull_request: PullRequestLink | None = None
    counterexamples: Sequence[Counterexample] = ()
    proof: Strength | None = None  # only if it is done

    @property
    def condition(self) -> str:
        """The outcome if there is one, else the state."""
        return self.outcome or self.state

    def to_json(self) -> str:
        """Return the object that `--json` prints."""
        return to_json(self)


class Result(RunSummary, frozen=True, kw_only=True):
    """The summary of a command that has ended."""

    outcome: Outcome
    exit_code: int


def to_json(value: object) -> str:
    """Return records or plain data as JSON that is safe in a CI log."""
    return sanitize.escape_json(encode(value).decode())


def result_of_ending(ending: Ending, run: str | None = None) -> Result:
    """Return the result of an ending that has no journal to go with it."""
    return redacted(Result(run=run, **_ending_fields(ending)))


def result_of_run(run: Run) -> Result:
    """Return the result of a run that has ended."""
    ending = publication_of(run.folder).obstacle or run.state.lifecycle.ending
    assert ending
    if run.folder.lane != "main":  # otherwise the commands could reach another lane's run
        ending = replace(ending, need=_RUN_COMMAND.sub(rf"\g<0> {run.folder.lane}", ending.need))
    proof = strength_of(run.state) if ending.outcome == Outcome.DONE else None
    return redacted(Result(**_ending_fields(ending), **_run_fields(run), proof=proof))


def result_of_gate(
    ending: Ending,
    contract: Contract,
    report: GateReport,
    verdict: Verdict | None,
    work: Work | None = None,
    judge_may_run: bool = False,
) -> Result:
    """Return the result of a gate that ran with no agent. `work` adds the proof's strength."""
    fields = _ending_fields(ending) | _gate_fields(contract, report, verdict)
    if work and ending.outcome == Outcome.DONE:
        fields["proof"] = strength_of_gate(
            contract, report, verdict, work, judge_may_run=judge_may_run
        )
    return redacted(Result(**fields))


def summarize(folder: RunFolder) -> tuple[Run, RunSummary]:
    """Open a run, whether live, crashed or ended, and return it with its summary."""
    was_live = folder.is_live()  # before reading, so that a run that just ends is not "crashed"
    run = Run.open(folder)
    if run.state.lifecycle.ending:
        return run, result_of_run(run)
    fields = _unfinished_fields(run, was_live) | _run_fields(run)
    return run, redacted(RunSummary(outcome=None, exit_code=None, **fields))


def redacted(record: T) -> T:
    """Return a copy of a record with the secrets removed from every string."""
    data = msgspec.json.decode(encode(record))
    return msgspec.convert(_redact_all(data), type(record))


def _redact_all(value: object) -> object:
    if isinstance(value, dict):
        return {key: _redact_all(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact_all(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _ending_fields(ending: Ending) -> dict[str, Any]:
    return {
        "outcome": ending.outcome,
        "exit_code": ending.exit_code,
        "reason": ending.reason,
        "need": ending.need,
        "need_quotes_agent": ending.quotes_agent,
    }


def _unfinished_fields(run: Run, was_live: bool) -> dict[str, Any]:
    if was_live or run.folder.is_live():
        if wait := run.state.budget.wait:
            return {"state": "waiting", "reason": wait.reason, "waiting_until": wait.until}
        return {"state": "running", "reason": "nothing is proved yet"}
    if run.folder.is_hook:
        return {"state": "waiting", "reason": WAITING_FOR_THE_AGENT}
    return {
        "state": "crashed",
        "reason": "the supervisor ended without closing the run",
        "need": "Run the same command again, or `untildone resume`.",
    }


def _run_fields(run: Run) -> dict[str, Any]:
    state = run.state
    spend = state.budget.spend
    progress = state.progress
    board = board_of(state)
    loops = (progress, *(worker.progress for worker in state.pool.workers.values()))
    findings = [*(progress.gate.findings if progress.gate else ()), *unaccepted_findings(state)]
    refused = state.memory.still_refused(state.settings)
    for name in state.pool.workers:
        findings += unaccepted_findings(view(state, name))
    return {
        **_gate_fields(state.contract, progress.gate, progress.verdict, state.steering.approved),
        "run": run.folder.id,
        "lane": run.folder.lane,
        "iterations": spend.turns,
        "max_iterations": state.caps.turns,
        "task": state.task and state.task.id,
        "phase": board.phase if state.task or board.phase != "none" else None,
        "cost_usd": spend.usage.cost and round(spend.usage.cost, 6),
        "seconds": round(spend.seconds, 3),
        "tokens": spend.usage.tokens,
        "tasks": [TaskResult(t.id, t.title, t.status, t.evidence) for t in board.tasks],
        "files_changed": changed_paths(run.folder, *work_span(state)),
        "last_message": state.last_reply.message if state.last_reply else "",
        "undone": progress.undone,
        "delivered": state.delivery.last.summary if state.delivery.last else "",
        "withheld": _undelivered_work(state, run.folder),
        "workers": [_worker_result(name, each) for name, each in state.pool.workers.items()],
        "metric": metric_summary(state),
        "verify_note": " ".join(_verify_notes(state)),
        "pull_request": publication_of(run.folder).pull_request,
        "revisions": state.revisions.applied,
        "rolled_back_to": progress.rolled_back_to,
        "flaky": any(each.flaky for each in loops),
        "known_failures": _known_failures(state),
        "counterexamples": refutation.in_force(state),
        "sandbox_refused": [SandboxRefusal(each.action, each.option) for each in refused],
        "findings": list({each.key or each.message: each for each in findings}.values()),
        "results": measurement_rows(run.folder) if state.contract.measures else (),
    }


def _known_failures(state: State) -> list[str]:
    """Return the tests that were excused in the last gate, or as a task closed."""
    gate = state.progress.gate
    of_tasks = (test for tests in board_of(state).known_failures.values() for test in tests)
    return list(dict.fromkeys([*(gate.known_failures if gate else ()), *of_tasks]))


def _verify_notes(state: State) -> Iterator[str]:
    """Yield a sentence for each way in which the gate's run differs from one by hand."""
    settings, gate = state.settings, state.progress.gate
    if settings.branch and state.delivery.commit:
        yield f"Run it on the branch {settings.branch}."
    for service in state.contract.services:
        yield f"First export UNTILDONE_PORT, a free port, and start `{service.run}`."
    if gate and gate.known_failures:
        yield "By hand, the known failures make it fail."


def _worker_result(name: str, worker: WorkerState) -> WorkerResult:
    turn = worker.progress.last_turn
    number = turn.number if turn else None
    return WorkerResult(name, worker.hired.task, board_of(worker).phase, number)


def _undelivered_work(state: State, folder: RunFolder) -> str:
    """Return a sentence on work that is not in the user's tree, or "" if there is none."""
    lane = "" if folder.lane == "main" else f" {folder.lane}"
    shows_it = f"`untildone diff{lane}` shows it"
    span = work_span(state)
    if state.settings.worktree and span.before != span.after and not _is_delivered(state):
        brings_it = "puts it on the branch" if state.settings.branch else "brings it to your tree"
        return (
            f"the work was done in a separate copy. {shows_it}, "
            f"and `untildone deliver{lane}` {brings_it}, unproved."
        )
    if workers := unmerged_spans(state):
        return f"the work of {', '.join(workers)} is not merged. {shows_it}."
    return ""


def _is_delivered(state: State) -> bool:
    last = state.delivery.last
    if last and not last.obstacle and last.work == state.trees.work:
        return True
    return state.delivery.brought == state.trees.work


def _gate_fields(
    contract: Contract,
    gate: GateReport | None,
    verdict: Verdict | None,
    approved: Sequence[str] = (),
) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "goal": contract.goal,
        "verify_command": contract.verify_command,
        "criteria": criterion_statuses(contract, gate, verdict),
    }
    if gate:
        fields |= {
            "checks": gate.checks,
            "findings": gate.findings,
            "flaky": gate.flaky,
            "known_failures": gate.known_failures,
            "verdict": verdict,
            "accepted_edits": list(accepted_edits(gate, verdict, approved)),
        }
    return fields
