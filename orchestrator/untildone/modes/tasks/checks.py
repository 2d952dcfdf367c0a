"""Runs a task's own commands, through the same gate and guard as the contract's."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from untildone.contract.model import Criterion, Task
from untildone.core.criteria import evidence_of
from untildone.core.events import TreesMoved
from untildone.core.gate_report import Check, Finding, GateReport
from untildone.core.policies.tasks.board import CommandsDoubted, users_commands
from untildone.core.policies.tasks.policy import board_of
from untildone.gate.context import GateContext
from untildone.gate.run import run_gate
from untildone.gate.sandboxing import sandbox_prefix
from untildone.modes.mode import ModeContext
from untildone.system import process
from untildone.system.progress_output import clip_output
from untildone.workspace import tracker

_OUTPUT_CHARACTERS = 6000


class TaskCheck(Struct, frozen=True):
    """The result of checking one task."""

    checks: tuple[Check, ...] = ()
    failure: str | None = None
    evidence: str = ""  # of a pass
    findings: tuple[Finding, ...] = ()  # those that are part of the failure

    @property
    def cannot_run(self) -> bool:
        return any(check.status == "error" for check in self.checks)


def try_commands(session: ModeContext, task: Task) -> TaskCheck:
    """Run a task's commands as a gate of their own."""
    if not task.ci_commands:
        return TaskCheck()
    context = session.context()
    typed = {
        runnable(context, command, command in task.agent_commands): command
        for command in task.ci_commands
    }
    report = run_extra_gate(session, context_for(session, task, tuple(typed)))
    _note_doubts(session, task, report)
    checks = tuple(
        replace(check, command=typed.get(check.command, check.command)) for check in report.checks
    )
    has_judge = session.state.settings.has_judge
    failure = failure_of(replace(report, checks=checks), has_judge)
    evidence = "; ".join(map(evidence_of, checks))
    return TaskCheck(checks, failure, evidence, report.unliftable(has_judge))


def _note_doubts(session: ModeContext, task: Task, report: GateReport) -> None:
    """The judge rules on the findings of the run's own gate, so have that find these too."""
    state, gate = session.state, session.state.progress.gate
    known = {finding.key for finding in gate.findings} if gate else set()
    is_news = any(finding.key not in known for finding in report.weighing("judgeable"))
    commands = frozenset(users_commands(task)) - board_of(state).doubted
    if state.settings.has_judge and is_news and commands:
        session.record(CommandsDoubted(commands))


def run_extra_gate(session: ModeContext, context: GateContext) -> GateReport:
    """Run a gate other than the run's own. What it writes is not the next turn's work."""
    report = run_gate(context, continues=True)
    trees = tracker.after_gate(context.trees, report)
    if trees != context.trees or report.byproducts:
        session.record(TreesMoved(trees, report.byproducts))
    return report


def failures_among(session: ModeContext, tasks: Sequence[Task]) -> Iterator[tuple[Task, str]]:
    """Yield each of these tasks whose commands fail, with the failure.

    Tasks often share a command, so they first run together, and singly only after a failure.
    """
    if not tasks:
        return
    commands = tuple(dict.fromkeys(command for task in tasks for command in task.ci_commands))
    by_agent = tuple(command for task in tasks for command in task.agent_commands)
    combined = replace(tasks[0], ci_commands=commands, agent_commands=by_agent)
    together = try_commands(session, combined).failure
    if not together:
        return
    alone = []
    for task in tasks:
        if failure := try_commands(session, task).failure:
            alone.append((task, failure))
    yield from alone or [(tasks[0], together)]


def context_for(session: ModeContext, task: Task, commands: Sequence[str]) -> GateContext:
    """Return a gate context in which these commands are the only checks."""
    context = session.context()
    criteria = as_criteria(task, commands)
    contract = replace(context.contract, criteria=criteria, verify_command=None, hidden_verify=None)
    return replace(
        context, contract=contract, previous=None, red=(), may_be_last=False, has_tasks_left=True
    )


def as_criteria(task: Task, commands: Sequence[str]) -> tuple[Criterion, ...]:
    """Return a check for each of these commands, named after the task."""
    return tuple(
        Criterion(f"{task.id}.{number}", task.title, each)
        for number, each in enumerate(commands, 1)
    )


def runnable(context: GateContext, command: str, by_agent: bool) -> str:
    """Return the command to run. One that a replan added gets the agent's own sandbox."""
    if by_agent and context.settings.sandbox and not context.settings.isolate:
        return shlex.join([*sandbox_prefix(context), *process.shell(command)])
    return command


def failure_of(report: GateReport, has_judge: bool) -> str | None:
    """Return what fails in a report, with its output, for the agent. None if nothing does."""
    failed = [check for check in report.checks if check.status != "pass"]
    parts = [
        f"{evidence_of(check)}\n{clip_output(check.output, _OUTPUT_CHARACTERS // len(failed))}"
        for check in failed
    ]
    parts += [finding.message for finding in report.unliftable(has_judge)]
    return "\n".join(part.strip() for part in parts) or None
