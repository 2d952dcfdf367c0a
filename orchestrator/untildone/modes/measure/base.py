"""What optimize and research share: the measure, its files, the hypothesis and the results."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.measuring import check_measuring
from untildone.contract.model import DEFAULT_GOAL, Contract
from untildone.contract.quantity import show
from untildone.core.events import Gated, TreesMoved
from untildone.core.policies.measure.events import Action, Measured, Scored
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.measure.sampling import median
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.gate import guard
from untildone.gate.run import run_gate
from untildone.modes.measure.results_file import ResultsFile
from untildone.modes.measure.sampler import NoMetric
from untildone.modes.mode import Mode, ModeContext
from untildone.system.secrets import redact
from untildone.system.text import one_line
from untildone.workspace import tracker

_HYPOTHESIS = re.compile(
    r"^[\s>*_#`-]{0,8}hypothesis[*_`]{0,2}:[*_`]{0,2}[ \t]*([^<\s].*)", re.I | re.M
)
_HYPOTHESIS_CHARACTERS = 300


class Measuring(Mode):
    """The effects common to modes that measure each turn."""

    default_goal = ""

    def __init__(self) -> None:
        self._results = ResultsFile()

    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        check_measuring(contract)
        return replace(
            contract,
            goal=self.default_goal if contract.goal == DEFAULT_GOAL else contract.goal,
            direction=contract.direction or ("lower" if contract.measure_time else None),
        )

    def commands(self, state: State) -> tuple[str, ...]:
        return (_measure_command(state.contract),)

    def variables(self, state: State) -> Mapping[str, object]:
        so_far = measurements_of(state)
        best = so_far.best.metric if so_far.best else None
        return {
            "measure": _measure_command(state.contract),
            "metric_name": so_far.gauge.name if so_far.gauge else "",
            "measuring_files": so_far.scripts,
            "start": None if so_far.start is None else show(so_far.start, so_far.unit),
            "best": None if best is None else show(best, so_far.unit),
            "attempts": so_far.attempts,
        }

    def conclude(self, session: ModeContext) -> None:
        self._results.rewrite(session)

    def _log(self, session: ModeContext, score: Scored) -> None:
        session.record(score)
        self._results.add(session, score)


def measuring_files(session: ModeContext) -> tuple[str, ...]:
    """Return the files that the measure runs, which no turn may change."""
    contract = session.state.contract
    command, timed = _measure_command(contract), bool(contract.measure_time)
    return tuple(guard.scripts_of(session.context(), command, timed=timed))


def tampered(session: ModeContext, since: str) -> list[str]:
    """Return the measuring files that have changed since the checkpoint `since`, by any hand."""
    contract = session.state.contract
    command, timed = _measure_command(contract), bool(contract.measure_time)
    return guard.changed_scripts(
        session.context(), command, since, session.state.trees.disk, timed=timed
    )


def restore_measuring_files(session: ModeContext) -> None:
    """Put the user's measuring files back, and run the gate on the result."""
    checkpoints, trees = session.workspace.checkpoints, session.state.trees
    if paths := tampered(session, trees.baseline):
        changes = checkpoints.changes(trees.baseline, trees.disk)
        entries = {change.path: change.before for change in changes if change.path in paths}
        session.record(TreesMoved(tracker.write_unchecked(checkpoints, trees, entries)))
        session.record(Gated(run_gate(session.context())))


@contextlib.contextmanager
def not_as_work(session: ModeContext) -> Iterator[None]:
    """Leave what the block writes on disk, without counting it as the agent's work."""
    try:
        yield
    finally:
        now = session.workspace.checkpoints.snapshot()
        if now != session.state.trees.disk:
            session.record(TreesMoved(tracker.with_byproducts(session.state.trees, now)))


def score_of(state: State, action: Action, measured: Measured | None = None) -> Scored:
    """Return the score of the last turn, or of a starting point, with its samples if any."""
    turn = None if action == "baseline" else state.last_turn
    gate = state.progress.gate
    score = Scored(
        turn=turn.number if turn else state.budget.spend.turns,
        action=action,
        unit=measurements_of(state).unit,
        hypothesis=hypothesis(turn.reply.message) if turn and turn.reply else "",
        checks="pass" if gate and gate.passes_up_to_judge(has_judge=False) else "fail",
        counts=bool(turn and turn.counts and state.settings.stall_after),
        call=turn.call if turn else 0,
        tree=state.trees.work,
        disk=state.trees.disk,
    )
    if measured is None:
        return score
    return replace(
        score,
        metric=median(measured.samples) if measured.samples else None,
        baseline=median(measured.baseline_samples) if measured.baseline_samples else None,
        samples=measured.samples,
        baseline_samples=measured.baseline_samples,
        p=measured.p,
        reason=measured.error,
        output=measured.output,
        gain=measured.better,
        reached=measured.reached,
    )


def hypothesis(message: str) -> str:
    """Return the agent's HYPOTHESIS line, or else the last thing that it said."""
    lines = _HYPOTHESIS.findall(message)
    if not lines:
        said = (line for line in message.splitlines() if line.strip())
        lines = [line for line in said if not line.startswith("CONTRACT_")]
    return one_line(redact(lines[-1]), _HYPOTHESIS_CHARACTERS) if lines else ""


def tampering(paths: list[str]) -> str:
    """Return why a turn that changed these measuring files is not measured."""
    return (
        f"it changed {', '.join(paths[:5])}, which the measure runs "
        "(only the user can allow that, with --allow-edit)"
    )


def unmeasurable(failure: NoMetric) -> Invalid:
    """Return the refusal of a run whose measure fails before any turn."""
    cause = f"On the tree as it is, {failure.problem}."
    if failure.output:
        cause += f" Its output ends `{one_line(redact(failure.output)[-300:], 300)}`."
    remedy = (
        "The command must exit 0 and print a line `METRIC name=value` or a lone number; "
        "--metric, --metric-regex and --metric-path pick one among several."
    )
    return Invalid(cause, remedy)


def _measure_command(contract: Contract) -> str:
    return contract.measure or contract.measure_time or ""
