"""Everything that is known of a run: the sum of its events. It does not grow with the turns."""

import posixpath

from untildone.contract.model import Contract, Record, Settings, Task
from untildone.core.events import Hired, Started, Trees
from untildone.core.parts.budget import Budget, Caps
from untildone.core.parts.delivery import Delivery
from untildone.core.parts.lifecycle import Lifecycle
from untildone.core.parts.memory import Memory
from untildone.core.parts.pool import Pool
from untildone.core.parts.progress import Progress, Turn
from untildone.core.parts.revisions import Revisions
from untildone.core.parts.steering import Steering
from untildone.core.policy import Policy, initial_policy
from untildone.core.replies import Reply


class State(Record, frozen=True, kw_only=True):
    """The state of a run, or one worker's view of it (see `core.workers.view`)."""

    # Shared by the run and all of its workers.
    start: Started  # with the contract's revision in force
    settings: Settings
    budget: Budget
    steering: Steering = Steering()
    memory: Memory = Memory()

    # The run has these, and each worker has its own.
    trees: Trees
    progress: Progress = Progress()
    policy: Policy  # the mode's own state and rules
    hired: Hired | None = None  # set in a worker's view

    # Only the run has these. They are empty in a worker's view.
    lifecycle: Lifecycle = Lifecycle()
    delivery: Delivery = Delivery()
    pool: Pool = Pool()
    revisions: Revisions = Revisions()

    @property
    def contract(self) -> Contract:
        return self.start.contract

    @property
    def caps(self) -> Caps:
        return self.budget.caps(self.settings)

    @property
    def last_turn(self) -> Turn | None:
        return self.progress.last_turn

    @property
    def last_reply(self) -> Reply | None:
        return self.last_turn.reply if self.last_turn else None

    @property
    def task(self) -> Task | None:
        """The task of the running or last turn."""
        return self.policy.task(self.last_turn.task) if self.last_turn else None

    @property
    def checklist_paths(self) -> tuple[str, ...]:
        """The path of the checklist from the tree's root, if there is one. The run marks it."""
        name = self.contract.checklist
        return (posixpath.normpath(posixpath.join(self.start.subdir, name)),) if name else ()

    @property
    def has_tasks_left(self) -> bool:
        """Whether a plan or checklist has open tasks, or this worker has only one of them."""
        return bool(self.hired and self.hired.task) or self.policy.has_open_tasks()

    @property
    def green_at_start(self) -> bool:
        """Whether the checks passed before any work, and the mode has no evidence of its own."""
        first = self.progress.first_gate
        return not self.policy.has_own_evidence and first is not None and first.checks_pass


def initial_state(event: Started) -> State:
    """Return the state of a run that has just started."""
    return State(
        start=event,
        settings=event.settings,
        budget=Budget(now=event.at),
        trees=Trees.at_rest(event.tree),
        policy=initial_policy(event.contract),
        lifecycle=Lifecycle(event.supervisor, event.head, event.checkout),
        delivery=Delivery(home=event.tree),
    )
