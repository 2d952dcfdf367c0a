"""The policy of research: one experiment a turn, each measured and none reverted."""

from typing import ClassVar

from msgspec.structs import replace

from untildone.contract.model import Contract
from untildone.core.events import Event
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.measure.policy import MeasurePolicy, dead_end
from untildone.core.policies.measure.state import MeasureState
from untildone.core.policy import Stop
from untildone.core.state import State

FRUITLESS_EXPERIMENTS = 3


class ResearchPolicy(MeasurePolicy, frozen=True):
    """Ends at the target, with the grid, or when experiments stop giving anything new."""

    nothing_gained: ClassVar[str] = "No experiment was measured."

    def measurements_after(self, event: Event, contract: Contract) -> MeasureState:
        if isinstance(event, Scored):
            return _after_experiment(self.measurements, event, contract)
        return self.measurements

    def stop(self, state: State) -> Stop | None:
        contract, so_far = state.contract, self.measurements
        if so_far.failures >= FRUITLESS_EXPERIMENTS:
            last = f"The last: {so_far.attempts[-1].summary}." if so_far.attempts else ""
            return dead_end(f"{so_far.failures} experiments in a row gave nothing new", last)
        if contract.sweep and so_far.next_point(contract) is None and not self.is_complete(state):
            return dead_end("the grid is used up", self.what_is_missing(contract))
        return None


def _after_experiment(old: MeasureState, event: Scored, contract: Contract) -> MeasureState:
    start = event.metric if old.start is None else old.start
    if event.action == "baseline":
        return replace(old, start=start)
    failures = old.failures + 1 if event.counts else 0
    new = replace(old.with_attempt(event), start=start, failures=failures)
    if event.metric is None:
        return new if event.index is None else replace(new, missed=(*old.missed, event.index))
    covered = old.covered if event.index is None else old.covered | {event.index}
    best = event if _outranks(event, old.best, contract) else old.best
    return replace(new, covered=covered, best=best, gained=True)


def _outranks(new: Scored, best: Scored | None, contract: Contract) -> bool:
    """Whether `new` is the better experiment. With no direction, the later one wins a tie."""
    if best is None:
        return True
    sign = {"higher": 1, "lower": -1, None: 0}[contract.direction]

    def rank(each: Scored) -> tuple[bool, bool, float]:
        return each.checks == "pass", each.reached, sign * (each.metric or 0)

    return rank(new) > rank(best) or (not contract.direction and rank(new) == rank(best))
