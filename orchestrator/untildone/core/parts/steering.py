"""What the user has told a run: hints, approvals, and requests to halt."""

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.events import Answered, HaltAsked, Opened
from untildone.core.parts.memory import REMEMBERED_NOTES, Note


class Steering(Record, frozen=True):
    """The user's instructions. They hold for every worker."""

    told: tuple[Note, ...] = ()
    approved: tuple[str, ...] = ()  # commands, and keys of findings
    denied: tuple[str, ...] = ()
    halt: HaltAsked | None = None
    cancelled: bool = False

    def opened(self, event: Opened) -> "Steering":
        """Keep a pause or stop that a crash cut short, unless a person resumed the run."""
        if event.resumed or (self.halt and self.halt.how == "signal"):
            return replace(self, halt=None)
        return self

    def with_hint(self, note: Note) -> "Steering":
        return replace(self, told=(*self.told, note)[-REMEMBERED_NOTES:])

    def answered(self, event: Answered) -> "Steering":
        approved = tuple(each for each in self.approved if each not in event.subjects)
        denied = tuple(each for each in self.denied if each not in event.subjects)
        if event.approved:
            return replace(self, approved=approved + event.subjects, denied=denied)
        return replace(self, approved=approved, denied=denied + event.subjects)

    def inheriting(self, approved: tuple[str, ...]) -> "Steering":
        return replace(self, approved=approved)

    def halt_asked(self, event: HaltAsked) -> "Steering":
        if event.how == "pause" and self.halt:  # a pause never weakens an earlier request
            return self
        return replace(self, halt=event, cancelled=self.cancelled or event.how == "cancel")

    def ended(self) -> "Steering":
        return replace(self, halt=None)
