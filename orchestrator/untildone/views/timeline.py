"""A run's events, gathered into turns."""

from collections.abc import Iterator

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.state import State
from untildone.core.workers import view
from untildone.store.folders import RunFolder
from untildone.views.chapter import Chapter
from untildone.views.following import from_the_start

_TOLD = (
    on.TurnStarted,
    on.TurnEnded,
    on.Gated,
    on.Judged,
    on.Noted,
    on.GaveUp,
    on.Ended,
    on.Retired,
    TaskMoved,
)


class Timeline:
    """Feed it each event, with the state after it. A chapter is handed back once nothing more can join it."""

    def __init__(self) -> None:
        self._open: dict[str, Chapter] = {}  # by worker; "" is the run itself
        self._roles: dict[str, str] = {}

    @staticmethod
    def tells(event: Event) -> bool:
        """Whether a chapter, or the closing report, says all that this event has to say."""
        return isinstance(event, _TOLD) or (
            isinstance(event, Scored) and event.action != "baseline"
        )

    def feed(self, event: Event, state: State) -> list[Chapter]:
        worker, event, state = unwrap(event, state)
        closed = []
        match event:
            case on.Ended():
                return self.flush()
            case on.Hired():
                self._roles[event.worker] = event.role
                return self._close("")
            case on.Retired():
                return self._retire(event)
            case on.TurnStarted():
                closed = self._close(worker)
                self._open[worker] = Chapter(
                    event.turn, event.at, state.trees.disk, event.call, event.task, worker
                )
            case on.TurnEnded() | on.Gated() if worker not in self._open:
                self._open[worker] = _taken_up(event, state, worker)
            case Scored() if worker not in self._open and event.action != "baseline":
                self._open[worker] = _taken_up(event, state, worker)
        if worker in self._open:
            self._open[worker].take(event)
        return closed

    def flush(self) -> list[Chapter]:
        return self._close(*self._open)

    def _close(self, *workers: str) -> list[Chapter]:
        return [self._open.pop(worker) for worker in workers if worker in self._open]

    def _retire(self, event: on.Retired) -> list[Chapter]:
        role, leaving = self._roles.get(event.worker), self._close(event.worker)
        for chapter in leaving:
            chapter.take(event)
        if role == "task":
            return leaving
        closed = self.flush() if role == "attempt" else self._close("")
        if leaving:
            self._open[""] = leaving[0]  # the run's own gate and measure are still to come
        return closed


def unwrap(event: Event, state: State) -> tuple[str, Event, State]:
    """The worker that an event is of ("" for the run itself), the event proper, and the state that goes with it."""
    if not isinstance(event, on.Relayed):
        return "", event, state
    return (
        event.worker,
        event.event,
        view(state, event.worker) if event.worker in state.pool.workers else state,
    )


def _taken_up(event: Event, state: State, worker: str) -> Chapter:
    """For what happens outside a turn that we saw start: the first gate, or the gate of a later start."""
    if isinstance(event, on.TurnEnded) and (turn := state.last_turn):
        return Chapter(turn.number, event.at, event.tree, turn.call, turn.task, worker)
    return Chapter(state.budget.spend.turns, event.at, state.trees.disk, worker=worker)


def in_order(folder: RunFolder) -> list[Chapter]:
    """By their start: workers' turns end in any order."""
    return sorted(chapters_of(folder), key=lambda chapter: chapter.at)


def chapters_of(folder: RunFolder) -> Iterator[Chapter]:
    run, timeline = from_the_start(folder), Timeline()
    for event in run.catch_up():
        yield from timeline.feed(event, run.state)
    yield from timeline.flush()
