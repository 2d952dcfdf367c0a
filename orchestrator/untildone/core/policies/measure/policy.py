"""What the policies of optimize and research have in common."""

from typing import ClassVar, Self

from msgspec.structs import replace

from untildone.contract.measuring import grid_size
from untildone.contract.model import Contract, Record
from untildone.contract.quantity import show
from untildone.core.events import Event, Role
from untildone.core.gate_report import Check
from untildone.core.phrases import RESUME, count
from untildone.core.policies.measure.events import Measured, Scored, Shelved
from untildone.core.policies.measure.state import MeasureState
from untildone.core.policy import Policy, Stop
from untildone.core.state import State

_NOTHING_MEASURED = MeasureState()


class MeasurePolicy(Record, Policy, frozen=True):
    """Works toward a metric. A dead end in the measurements replaces the usual stall."""

    events: ClassVar[tuple[type[Event], ...]] = (Measured, Scored, Shelved)
    has_own_evidence: ClassVar[bool] = True
    counts_stalls: ClassVar[bool] = False
    race_role: ClassVar[Role] = "candidate"
    nothing_gained: ClassVar[str]  # the gap, where there is neither a target nor a grid

    measurements: MeasureState = _NOTHING_MEASURED

    def apply(self, event: Event, before: State) -> Self:
        if isinstance(event, Measured):
            after = self.measurements.with_samples(event)
        else:
            after = self.measurements_after(event, before.contract)
        return self if after is self.measurements else replace(self, measurements=after)

    def measurements_after(self, event: Event, contract: Contract) -> MeasureState:
        """Return the measurements after any event but `Measured`."""
        raise NotImplementedError

    def user_acted(self) -> Self:
        return replace(self, measurements=self.measurements.restarted())

    def seen_by_worker(self, own: Policy) -> Policy:
        return self  # only the run measures

    def is_complete(self, state: State) -> bool:
        contract, best = state.contract, self.measurements.best
        if contract.target:
            return best is not None and best.reached
        if contract.sweep:
            return len(self.measurements.covered) == grid_size(contract)
        return self.measurements.gained and self.search_is_over(state)

    def search_is_over(self, state: State) -> bool:
        """Whether a run with neither a target nor a grid should stop looking for more."""
        return state.budget.used_up(state.settings) is not None

    def achievement(self, state: State) -> str:
        best = self.measurements.best
        if best is None or best.metric is None:
            return "nothing was measured"
        value = show(best.metric, best.unit)
        if best.reached:
            return f"the metric is {value}, which reaches the target of {state.contract.target}"
        return self.result_without_target(state.contract, value, best.unit)

    def result_without_target(self, contract: Contract, best: str, unit: str) -> str:
        """Return what the measurements showed, as a clause."""
        if contract.sweep:
            return "every point of the grid was measured"
        return "the experiments were measured"

    def gap(self, state: State) -> str:
        gate = state.progress.gate
        if gate and not gate.passes_up_to_judge(state.settings.has_judge):
            return ""  # a failing gate matters more
        return self.what_is_missing(state.contract)

    def what_is_missing(self, contract: Contract) -> str:
        """Return what the measurements lack, as a sentence."""
        best, points = self.measurements.best, grid_size(contract)
        if contract.target and best and best.metric is not None:
            value = show(best.metric, best.unit)
            return f"The metric, {value}, is not proved to reach {contract.target}."
        if left := points - len(self.measurements.covered):
            return f"No metric yet for {count(left, 'point')} of {points:,}."
        return self.nothing_gained

    def evidence_for_judge(self, state: State) -> tuple[Check, ...]:
        if self.measurements.best is None:
            return ()
        contract, attempts = state.contract, self.measurements.attempts
        command = contract.measure or contract.measure_time or ""
        tried = "\n".join(f"turn {each.turn}: {each.summary}" for each in attempts)
        return (Check("measure", "pass", self.achievement(state), command, output=tried),)


def dead_end(reason: str, detail: str) -> Stop:
    """Return the stop for measurements that more turns cannot improve without a hint."""
    need = f"{detail} Give a hint with `untildone tell '…'`, then {RESUME}."
    return Stop("stalled", reason, need)


def measurements_of(state: State) -> MeasureState:
    """Return a run's measurements. They are empty in a mode that takes none."""
    policy = state.policy
    return policy.measurements if isinstance(policy, MeasurePolicy) else _NOTHING_MEASURED
