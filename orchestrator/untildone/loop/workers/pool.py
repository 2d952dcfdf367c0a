"""The threads and copies behind a run's workers. What each does next is the core's decision."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from msgspec.structs import replace

from untildone.core.events import Event, Relayed, Trees
from untildone.core.state import State
from untildone.core.steps import LoopStep
from untildone.core.workers import view
from untildone.gate import guard
from untildone.loop.copy_preflight import require_programs
from untildone.loop.session import Session
from untildone.modes.mode import Undecided
from untildone.store.folders import WorkerFolder
from untildone.system.process import POLL_SECONDS, Halted
from untildone.workspace import copies
from untildone.workspace.provision import provision, workspace_of

MOST_WORKERS = 64
# More copies at once would be done no sooner, and would hold up the first agents.
_copying = threading.Semaphore(os.cpu_count() or 1)


class Worker(Session):
    """A session on a copy of the tree, whose events are relayed into the run's journal."""

    def __init__(self, lead: Session, name: str) -> None:
        state, project = lead.state, lead.workspace.project
        workspace = workspace_of(project, lead.folder, state.settings, state.start.subdir, name)
        super().__init__(lead.run, workspace, lead.observer, lead.templates)
        self.folder = WorkerFolder(lead.folder, name)
        self.name = name
        self.is_provisioned = False
        self.is_dismissed = False
        self._lead = lead
        self._leads_thread = threading.current_thread()
        self._supposed: Trees | None = None

    @property
    def state(self) -> State:
        state = view(self._lead.state, self.name)
        return replace(state, trees=self._supposed) if self._supposed else state

    @contextlib.contextmanager
    def supposing(self, trees: Trees) -> Iterator[None]:
        """Use `trees` as the worker's own, to try a merge. The copy is stale afterwards."""
        copies.mark_stale(self.workspace)
        self.is_provisioned = False
        self._supposed = trees
        try:
            yield
        finally:
            self._supposed = None

    def record(self, event: Event) -> None:
        self._lead.record(Relayed(self.name, event))

    def listen(self) -> bool:
        # While the lead's thread tries a merge here, nobody else is listening.
        if threading.current_thread() is self._leads_thread:
            self._lead.listen()
        return self.is_dismissed or self._must_halt()

    def provision(self) -> None:
        """Make the worker's copy ready for its next step."""
        settings = self.state.settings
        # A set-up command may be waiting on the network, so it takes no place in the queue.
        with contextlib.nullcontext() if settings.setup else _copying:
            provision(self.workspace, self.state.trees.disk, settings, self.poll)
            require_programs(self.workspace, self.state, settings)
            # The guard must not take stock of a copy as a crashed turn left it.
            if self.state.progress.stage != "turn":
                guard.prepare(self.context())
        self.is_provisioned = True


class WorkerPool:
    """Runs the workers' steps in threads."""

    def __init__(
        self, lead: Session, begin: Callable[[Session, LoopStep], Callable[[], None]]
    ) -> None:
        """`begin` starts a step and returns the rest of it, which then runs in a thread."""
        self._lead = lead
        self._begin = begin
        self._threads = ThreadPoolExecutor(MOST_WORKERS)
        self._workers: dict[str, Worker] = {}
        self._steps: dict[str, Future[None]] = {}
        self._removals: dict[str, Future[None]] = {}

    def busy(self) -> frozenset[str]:
        """Return the workers that have a step under way. Raises what a finished step raised."""
        for name in [name for name, step in self._steps.items() if step.done()]:
            with contextlib.suppress(Halted, Undecided):
                self._steps.pop(name).result()
        return frozenset(self._steps)

    def worker(self, name: str) -> Worker:
        """Return the worker of that name, once the copy of any earlier one is gone."""
        if removal := self._removals.pop(name, None):
            removal.result()
        if name not in self._workers:
            self._workers[name] = Worker(self._lead, name)
        return self._workers[name]

    def delegate(self, name: str, step: LoopStep) -> None:
        """Start `step` for a worker, or first the making of its copy."""
        worker = self.worker(name)
        rest = self._begin(worker, step) if worker.is_provisioned else worker.provision
        self._steps[name] = self._threads.submit(rest)

    def prepare_again(self) -> None:
        """Have each worker's guard take stock before its next step."""
        for worker in self._workers.values():
            worker.is_provisioned = False

    def await_any(self) -> None:
        """Wait until some worker's step has ended."""
        while not wait(self._steps.values(), POLL_SECONDS, FIRST_COMPLETED).done:
            self._lead.listen()

    def dismiss(self, *names: str) -> None:
        """End what these workers are doing. A turn that is cut short is still checkpointed."""
        for name in names:
            self.worker(name).is_dismissed = True
        wait([self._steps.pop(name) for name in names if name in self._steps])

    def release(self, *names: str) -> None:
        """Forget these workers, and delete their copies in the background."""
        for name in names:
            copy = self.worker(name).workspace
            copies.mark_stale(copy)
            self._removals[name] = self._threads.submit(copies.remove, copy)
            del self._workers[name]

    def close(self) -> None:
        """End all workers. A copy with a turn that no checkpoint has stays for the next start."""
        self.dismiss(*self._lead.state.pool.workers)
        workers = self._lead.state.pool.workers
        self.release(*(name for name in workers if workers[name].progress.stage != "turn"))
        self._threads.shutdown()
