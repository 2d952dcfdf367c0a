"""The policy of modes that work through tasks."""

from typing import ClassVar, Self

from msgspec.structs import replace

from untildone.contract.model import Contract, Record, Task, TaskStatus
from untildone.core.events import Event, Hired, Relayed, Retired, TurnStarted
from untildone.core.parts.pool import WorkerState
from untildone.core.parts.progress import Progress
from untildone.core.policies.tasks import board as on
from untildone.core.policies.tasks.board import Board
from untildone.core.policy import Policy
from untildone.core.state import State

_NO_TASKS = Board()


class TaskPolicy(Record, Policy, frozen=True):
    """One task a turn, until every task is closed."""

    events: ClassVar[tuple[type[Event], ...]] = (
        on.TaskMoved,
        on.TaskClaimed,
        on.TaskAnnotated,
        on.PhaseSet,
        on.Replanned,
        on.Marked,
        on.Reported,
        on.RedSeen,
        on.Unpinned,
    )
    has_own_evidence: ClassVar[bool] = True

    board: Board = _NO_TASKS

    @classmethod
    def initial(cls, contract: Contract) -> Self:
        return cls(Board(contract.tasks))

    def apply(self, event: Event, before: State) -> Self:
        board = self.board.apply(event)
        match event:
            case TurnStarted():
                board = board.begun(before.trees)
            case Hired() if task := board.get(event.task):
                board = board.apply(on.TaskMoved(task.id, "in_progress", task.evidence))
            case Relayed(event=on.TaskAnnotated()):
                board = board.apply(event.event)
        return self if board is self.board else replace(self, board=board)

    def user_acted(self) -> Self:
        return replace(self, board=self.board.unblocked())

    def progress_after(self, event: Event, progress: Progress) -> Progress:
        match event:
            case on.TaskMoved(status="done"):
                return progress.with_stall(progress.stall.closing([f"task {event.task}"]))
            case on.TaskMoved(status="blocked"):  # the loop moves on to another task
                return progress.giving_up("").with_stall(progress.stall.restarted())
            case on.Unpinned():  # the last gate ran with other guarded files
                return progress.with_gate_due()
            case on.Reported():  # a read-only turn changes no file
                return progress.with_stall(progress.stall.not_idle())
        return progress

    def task(self, task_id: str | None) -> Task | None:
        return self.board.get(task_id)

    def ready_tasks(self) -> tuple[Task, ...]:
        return self.board.ready

    def for_worker(self, hired: Hired) -> Self:
        if task := self.board.get(hired.task):
            return replace(self, board=Board((replace(task, dependencies=()),)))
        return self

    def tasks_to_keep_green(self, task_id: str) -> tuple[str, ...] | None:
        if task_id in self.board.closed_in:  # it was reopened, so any other task may have broken it
            return tuple(task.id for task in self.board.proved)
        return None

    def task_result(self, task_id: str, own: Policy, retired: Retired) -> Event:
        assert isinstance(own, TaskPolicy)
        status: TaskStatus = "pending"
        if retired.trees:
            status = "done"
        elif retired.blocked:
            status = "blocked"
        evidence = "; ".join(task.evidence for task in own.board.tasks)
        return on.TaskMoved(task_id, status, retired.blocked or retired.rejection or evidence)


def board_of(state: State | WorkerState) -> Board:
    """Return the tasks of a run or of a worker. The board is empty in a mode that has none."""
    return state.policy.board if isinstance(state.policy, TaskPolicy) else _NO_TASKS
