"""The policy of modes that measure."""

from typing import ClassVar, Self

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.events import Event, Role
from untildone.core.policies.measure.events import Measured, Scored, Shelved
from untildone.core.policies.measure.state import MeasureState
from untildone.core.policy import Policy
from untildone.core.state import State

_NOTHING_MEASURED = MeasureState()


class MeasurePolicy(Record, Policy, frozen=True):
    """What optimize and research have in common."""

    events: ClassVar[tuple[type[Event], ...]] = (Measured, Scored, Shelved)
    has_own_evidence: ClassVar[bool] = True
    race_role: ClassVar[Role] = "candidate"

    measurements: MeasureState = _NOTHING_MEASURED

    def apply(self, event: Event, before: State) -> Self:
        after = self.measurements.apply(event, before.contract)
        return self if after is self.measurements else replace(self, measurements=after)

    def user_acted(self) -> Self:
        return replace(self, measurements=self.measurements.restarted())

    def seen_by_worker(self, own: Policy) -> Policy:
        return self  # only the run measures


def measurements_of(state: State) -> MeasureState:
    """Return a run's measurements. They are empty in a mode that takes none."""
    policy = state.policy
    return policy.measurements if isinstance(policy, MeasurePolicy) else _NOTHING_MEASURED
