"""A run's workers, and the merges of their work that were rejected."""

from collections.abc import Callable

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.events import Hired, Retired, Trees
from untildone.core.parts.progress import Progress
from untildone.core.policy import Policy


class WorkerState(Record, frozen=True):
    """The parts of `State` that a worker has to itself. `core.workers.view` adds the rest."""

    hired: Hired
    trees: Trees
    progress: Progress
    policy: Policy


class RejectedMerge(Record, frozen=True):
    """A worker's result for a task that was not merged."""

    base: str
    work: str
    beside: tuple[str, ...]  # the tasks that were merged while it was at work
    times: int  # in a row, with no other task merged between


class Pool(Record, frozen=True):
    """The workers by name, and the rejected merges by task."""

    workers: dict[str, WorkerState] = {}  # noqa: RUF012 (msgspec copies an empty default)
    rejected: dict[str, RejectedMerge] = {}  # noqa: RUF012

    def times_rejected(self, task: str) -> int:
        return self.rejected[task].times if task in self.rejected else 0

    def with_worker(self, worker: WorkerState) -> "Pool":
        return replace(self, workers={**self.workers, worker.hired.worker: worker})

    def with_each(self, change: Callable[[WorkerState], WorkerState]) -> "Pool":
        return replace(self, workers={name: change(each) for name, each in self.workers.items()})

    def retired(self, event: Retired) -> "Pool":
        """Remove the worker. The winner of a race takes the other attempts with it."""
        worker = self.workers[event.worker]
        if worker.hired.role == "attempt":
            return replace(self, workers={})
        others = {name: each for name, each in self.workers.items() if name != event.worker}
        task = worker.hired.task
        if not task:
            return replace(self, workers=others)
        if event.trees:
            return replace(self, workers=others)._merged(task)
        times = 0 if event.blocked else self.times_rejected(task) + 1
        beside = worker.progress.merged_meanwhile
        rejection = RejectedMerge(worker.hired.work, event.work, beside, times)
        return Pool(others, {**self.rejected, task: rejection})

    def _merged(self, task: str) -> "Pool":
        pool = self.with_each(lambda each: replace(each, progress=each.progress.task_merged(task)))
        rejected = {
            other: replace(each, times=0) for other, each in self.rejected.items() if other != task
        }
        return replace(pool, rejected=rejected)
