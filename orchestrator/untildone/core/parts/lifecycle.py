"""How a run has ended, and what a later start makes of that ending."""

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.events import Ended, Ending, Opened
from untildone.core.outcome import Outcome


class Lifecycle(Record, frozen=True):
    """The current start of a run, and its endings."""

    supervisor: str = ""
    head: str = ""  # git's HEAD at this start
    checkout: str = ""
    ending: Ending | None = None
    kept_ending: Ending | None = None  # an earlier ending that this start has no reason to change
    recheck: Ending | None = None  # an earlier ending that this start tests against the gate
    previous_ending: Ending | None = None  # of the start before this one, until a turn begins
    ended_head: str = ""  # git's HEAD at the last ending

    def opened(self, event: Opened, user_acted: bool) -> "Lifecycle":
        """Apply the table "The same command again" in docs/unattended.md."""
        kept, recheck = self.kept_ending, self.recheck
        if before := self.ending:
            is_halted = before.outcome in (Outcome.PAUSED, Outcome.STOPPED)
            is_unanswered = before.outcome.needs_an_answer and not user_acted
            kept = before if is_halted or is_unanswered else None
            if before.outcome in (Outcome.DONE, Outcome.BUDGET):
                recheck = before
        return Lifecycle(
            supervisor=event.supervisor,
            head=event.head,
            checkout=event.checkout,
            kept_ending=None if event.resumed else kept,
            recheck=recheck,
            previous_ending=self.ending or self.previous_ending,
            ended_head=self.ended_head,
        )

    def turn_started(self) -> "Lifecycle":
        if self.recheck or self.previous_ending:
            return replace(self, recheck=None, previous_ending=None)
        return self

    def rolled_back(self) -> "Lifecycle":
        return replace(self, recheck=None)

    def ended(self, event: Ended) -> "Lifecycle":
        # A repeated ending keeps the first HEAD, so "has the user committed since" has one answer.
        head = self.ended_head if self.recheck else event.head
        return replace(self, ending=event.ending, ended_head=head, kept_ending=None)
