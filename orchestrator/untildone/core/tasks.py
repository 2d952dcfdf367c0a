"""The tasks of a plan or checklist as they stand, and the events that move them."""

from msgspec.structs import replace

from untildone.contract.model import Record, Task, TaskStatus
from untildone.core.events import Event, TurnStarted


class TaskMoved(Event, frozen=True):
    task: str
    status: TaskStatus
    evidence: str = ""


class Board(Record, frozen=True):
    tasks: tuple[Task, ...] = ()
    replan_asks: int = 0  # turns given since every task was closed

    def get(self, task_id: str | None) -> Task | None:
        return next((task for task in self.tasks if task.id == task_id), None)

    @property
    def open(self) -> tuple[Task, ...]:
        return tuple(task for task in self.tasks if task.status not in ("done", "skipped"))

    @property
    def ready(self) -> tuple[Task, ...]:
        """Open tasks that wait for nothing, in the order in which to take them."""
        waiting = {task.id for task in self.open}
        return tuple(task for task in self.open if task.status != "blocked" and waiting.isdisjoint(task.dependencies))

    def unblocked(self) -> "Board":
        """After the user has answered, what was given up gets another go."""
        tasks = tuple(replace(task, status="pending") if task.status == "blocked" else task for task in self.tasks)
        return replace(self, tasks=tasks, replan_asks=0)

    def apply(self, event: Event) -> "Board":
        match event:
            case TaskMoved():
                moved = {"status": event.status, "evidence": event.evidence}
                return replace(self, tasks=tuple(replace(t, **moved) if t.id == event.task else t for t in self.tasks))
            case TurnStarted(task=None) if self.tasks:
                return replace(self, replan_asks=self.replan_asks + 1)
        return self
