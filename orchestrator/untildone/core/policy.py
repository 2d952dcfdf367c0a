"""The pure half of a mode: its own state, its own events and its stop rules.

A policy is a frozen record. Its fields are the mode's state, and its methods are all that the
core asks of a mode. The defaults are the dev loop. No method can end a run as done: that is
`core.done`'s decision, and a policy can only withhold it.
"""

import pkgutil
from typing import TYPE_CHECKING, ClassVar, Self

from untildone.contract.kinds import KINDS
from untildone.contract.model import Contract, Task
from untildone.core.events import Event, Hired, Retired, Role
from untildone.core.parts.progress import Progress

if TYPE_CHECKING:
    from untildone.core.state import State


class Policy:
    """Subclass this together with `Record`: `class Mine(Record, Policy, frozen=True)`."""

    __slots__ = ()

    events: ClassVar[tuple[type[Event], ...]] = ()  # those that only this mode records
    has_review: ClassVar[bool] = True  # `Mode.review` runs after each gate
    has_own_evidence: ClassVar[bool] = False  # its review proves the work, as task checks do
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

    def progress_after(self, event: Event, progress: Progress) -> Progress:
        """Return `progress` after one of the mode's own events, which may reset a stall."""
        return progress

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


def policy_class(kind: str) -> type[Policy]:
    """Return the policy that `KINDS` names for this kind of run."""
    found: type[Policy] = pkgutil.resolve_name(KINDS[kind].policy)
    return found
