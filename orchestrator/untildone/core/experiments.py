"""The measurements of an optimize or research loop, and the rules that stand in for the usual stall rules."""

from untildone.contract.model import Contract, Record
from untildone.core.events import Ending, Event


class Lab(Record, frozen=True):
    measured: int = 0

    def goal_met(self, contract: Contract, out_of_budget: bool) -> bool:
        """Whether the measurements allow `done`. The gate must pass as well."""
        return False

    def dead_end(self, contract: Contract) -> Ending | None:
        """The ending, if more turns cannot help."""
        return None

    @property
    def wants_fresh_context(self) -> bool:
        return False

    def restarted(self) -> "Lab":
        """After the user has answered a dead end."""
        return self

    def apply(self, event: Event, contract: Contract) -> "Lab":
        return self
