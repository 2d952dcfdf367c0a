"""Grouping a run's events into turns."""

from collections.abc import Iterator

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.state import State
from untildone.core.workers import view
from untildone.store.folders import RunFolder
from untildone.store.replay import open_at_start
from untildone.views.turn_summary import TurnSummary

_SUMMARIZED = (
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
    """Collects events into turn summaries, and returns each one once it is complete."""

    def __init__(self) -> None:
        self._open: dict[str, TurnSummary] = {}  # by worker; "" is the run itself
        self._roles: dict[str, str] = {}

    def feed(self, event: Event, state: State) -> list[TurnSummary]:
        """Take an event and the state after it, and return the turns that it completes."""
        worker, event, state = unwrap(event, state)
        completed = []
        match event:
            case on.Ended():
                return self.flush()
            case on.Hired():
                self._roles[event.worker] = event.role
                return self._close("")
            case on.Retired():
                return self._retire(event)
            case on.TurnStarted():
                completed = self._close(worker)
                self._open[worker] = TurnSummary(
                    event.turn, event.at, state.trees.disk, event.call, event.task, worker
                )
            case on.TurnEnded() | on.Gated() if worker not in self._open:
                self._open[worker] = _summary_without_start(event, state, worker)
            case Scored() if worker not in self._open and event.action != "baseline":
                self._open[worker] = _summary_without_start(event, state, worker)
        if worker in self._open:
            self._open[worker].add(event)
        return completed

    def flush(self) -> list[TurnSummary]:
        """Return every turn that is still open, as complete."""
        return self._close(*self._open)

    def _close(self, *workers: str) -> list[TurnSummary]:
        return [self._open.pop(worker) for worker in workers if worker in self._open]

    def _retire(self, event: on.Retired) -> list[TurnSummary]:
        role = self._roles.get(event.worker)
        last_turns = self._close(event.worker)
        for turn in last_turns:
            turn.add(event)
        if role == "task":
            return last_turns
        completed = self.flush() if role == "attempt" else self._close("")
        if last_turns:
            self._open[""] = last_turns[0]  # the run's own gate and measure are still to come
        return completed


def is_summarized(event: Event) -> bool:
    """Whether a turn's summary or the final report shows everything in this event."""
    if isinstance(event, Scored):
        return event.action != "baseline"
    return isinstance(event, _SUMMARIZED)


def unwrap(event: Event, state: State) -> tuple[str, Event, State]:
    """Return an event's worker ("" for the run), the event itself, and that worker's state."""
    if not isinstance(event, on.Relayed):
        return "", event, state
    if event.worker in state.pool.workers:
        state = view(state, event.worker)
    return event.worker, event.event, state


def turns_of(folder: RunFolder) -> Iterator[TurnSummary]:
    """Yield a run's turns as they complete."""
    run = open_at_start(folder)
    timeline = Timeline()
    for event in run.catch_up():
        yield from timeline.feed(event, run.state)
    yield from timeline.flush()


def turns_by_start(folder: RunFolder) -> list[TurnSummary]:
    """Return a run's turns in the order of their start. Workers' turns complete in any order."""
    return sorted(turns_of(folder), key=lambda turn: turn.at)


def _summary_without_start(event: Event, state: State, worker: str) -> TurnSummary:
    """Begin a summary outside any open turn: at the first gate, or after a restart."""
    turn = state.last_turn
    if isinstance(event, on.TurnEnded) and turn:
        return TurnSummary(turn.number, event.at, event.tree, turn.call, turn.task, worker)
    return TurnSummary(state.budget.spend.turns, event.at, state.trees.disk, worker=worker)
