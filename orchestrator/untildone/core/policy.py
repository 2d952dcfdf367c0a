"""The pure half of a mode: its own state, its own events and its stop rules.

A policy is a frozen record. Its fields are the mode's state, and its methods are all that the
core asks of a mode. The defaults are the dev loop. No method can end a run as done: that is
`core.done`'s decision, and a policy can only withhold it.
"""

import pkgutil
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from untildone.contract.kinds import KINDS
from untildone.contract.model import Contract, Record, Task
from untildone.core.events import Ending, Event, Hired, Retired, Role
from untildone.core.gate_report import Check, Finding
from untildone.core.parts.batches import Closed
from untildone.core.parts.progress import Progress

if TYPE_CHECKING:
    from untildone.core.state import State


class Stop(Record, frozen=True):
    """A mode's reason to end a run that is not done."""

    kind: Literal["blocked", "stalled"]
    reason: str
    need: str  # what the user can do about it


class Policy:
    """Subclass this together with `Record`: `class Mine(Record, Policy, frozen=True)`."""

    __slots__ = ()

    events: ClassVar[tuple[type[Event], ...]] = ()  # those that only this mode records
    has_review: ClassVar[bool] = True  # `Mode.review` runs after each gate
    has_own_evidence: ClassVar[bool] = False  # its review proves the work, as task checks do
    counts_stalls: ClassVar[bool] = True  # the rule in `core.stall` applies
    race_role: ClassVar[Role] = "attempt"  # of the workers under --race

    # The mode's state.

    @classmethod
    def initial(cls, contract: Contract) -> Self:
        return cls()

    def apply(self, event: Event, before: "State") -> Self:
        """Return the mode's state after any event. `before` is the run's state before it."""
        return self

    def user_acted(self) -> Self:
        """Return the mode's state after a hint, an answer, a rollback or an edit by the user."""
        return self

    def inherited_from(self, earlier: "State") -> tuple[Event, ...]:
        """Return the mode's events that take over what an unfinished run has achieved."""
        return ()

    def progress_after(self, event: Event, progress: Progress) -> Progress:
        """Return `progress` after one of the mode's own events, which may reset a stall."""
        return progress

    def closed_by(self, event: Event) -> Closed | None:
        """Return what one of the mode's own events has closed, so that it can be committed."""
        return None

    # The mode's rules.

    def is_complete(self, state: "State") -> bool:
        """Whether the mode has nothing left to do. The run is done only if the gate passes too."""
        return True

    def stop(self, state: "State") -> Stop | None:
        """Return why more turns cannot help, or None. Asked only when the run is not done."""
        return None

    def gap(self, state: "State") -> str:
        """Return what the mode still has to do, as a sentence for an ending, or ""."""
        return ""

    def achievement(self, state: "State") -> str:
        """Return what a done run has shown beyond the gate, as a clause, or ""."""
        return ""

    def evidence_for_judge(self, state: "State") -> tuple[Check, ...]:
        """Return results of the mode's own that the judge should see."""
        return ()

    def has_open_tasks(self) -> bool:
        """Whether later turns have tasks of their own, which may finish what this one began."""
        return False

    def findings(self) -> tuple[Finding, ...]:
        """Return what the guard has refused in gates of the mode's own, and still stands."""
        return ()

    def wants_fresh_context(self) -> bool:
        """Whether the next turn should start a new conversation, even under `--session resume`."""
        return False

    # Tasks and workers.

    def task(self, task_id: str | None) -> Task | None:
        return None

    def ready_tasks(self) -> tuple[Task, ...]:
        """Return the tasks that a turn may take now, in order."""
        return ()

    def for_worker(self, hired: Hired) -> Self:
        """Return the state that a new worker starts with."""
        return self

    def seen_by_worker(self, own: "Policy") -> "Policy":
        """Return the state that a worker acts on: by default its `own`, and not the run's."""
        return own

    def tasks_to_keep_green(self, task_id: str) -> tuple[str, ...] | None:
        """Return the tasks that a worker on this one must not break, if the mode knows of any."""
        return None

    def task_result(self, task_id: str, own: "Policy", retired: Retired) -> Event | None:
        """Return the mode's event for how a worker's task came out. `own` is the worker's state."""
        return None

    def why_task_is_stuck(self, worker: "State", ending: Ending) -> str:
        """Return why a worker that has stalled or is blocked cannot do its task."""
        return ending.reason


def initial_policy(contract: Contract) -> Policy:
    """Return the state in which the contract's mode starts."""
    return policy_class(contract.kind).initial(contract)


def policy_class(kind: str) -> type[Policy]:
    """Return the policy that `KINDS` names for this kind of run."""
    found: type[Policy] = pkgutil.resolve_name(KINDS[kind].policy)
    return found
