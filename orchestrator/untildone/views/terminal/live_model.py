"""What the live view shows: the state, the current activity, and the lines still to print."""

import time
from collections import deque
from typing import NamedTuple

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.phrases import count, format_duration, money
from untildone.core.policies.measure.events import Scored
from untildone.core.state import State
from untildone.views.terminal.event_lines import describe, describe_gate
from untildone.views.timeline import Timeline, is_summarized, unwrap
from untildone.views.turn_summary import TurnSummary, agent_problems

_TEST_COUNTS_KEPT = 120


class ScrollbackLine(NamedTuple):
    """A line to print above the dashboard. Its texts are not sanitized yet."""

    status: str
    label: str
    text: str
    detail: str = ""  # shown dimmed after the text


class LiveModel:
    """Follows a run's events, and keeps what the live view needs of them."""

    def __init__(self) -> None:
        self.state: State | None = None
        self.activity: dict[str, str] = {}  # by worker; "" is the run itself
        self.step_started: dict[str, float] = {}  # by worker
        self.failing_tests: deque[int] = deque(maxlen=_TEST_COUNTS_KEPT)
        self.indexed: tuple[int, int] | None = None  # a large first checkpoint: files done, in all
        self.unprinted: deque[ScrollbackLine] = deque()
        self._timeline = Timeline()

    def observe(self, event: Event, state: State) -> None:
        """Take an event and the state after it."""
        self.state = state
        worker, inner, own_state = unwrap(event, state)
        if isinstance(inner, on.Notice) and inner.kind == "activity":
            self.activity[worker] = inner.text
            return
        self.unprinted.extend(map(_turn_line, self._timeline.feed(event, state)))
        self._track_step(worker, inner)
        if isinstance(inner, on.Gated) and not worker and inner.report.tests:
            self.failing_tests.append(inner.report.tests.failed)

        if isinstance(inner, on.Gated) and not worker and not own_state.budget.calls:
            self._timeline.flush()  # the baseline gets its line at once, and not from the timeline
            status = "note" if inner.report.checks_pass else "fail"
            text = describe_gate(inner, own_state)
            self.unprinted.append(ScrollbackLine(status, "baseline", text))
        elif isinstance(inner, Scored) and inner.action == "baseline":
            self.unprinted.append(ScrollbackLine("note", "baseline", f"measures {inner.detail}"))
        elif not is_summarized(inner):
            self._add_event_line(inner, describe(event, state), state)

    def flush(self) -> None:
        """Queue the lines of the turns that are still open."""
        self.unprinted.extend(map(_turn_line, self._timeline.flush()))

    def _track_step(self, worker: str, event: Event) -> None:
        if isinstance(event, on.TurnStarted | on.TurnEnded | on.Gated | on.Opened):
            self.activity[worker] = ""
            self.step_started[worker] = event.at or time.time()
        elif isinstance(event, on.Hired):
            self.activity[event.worker] = "copying the tree"
            self.step_started[event.worker] = event.at

    def _add_event_line(self, event: Event, text: str | None, state: State) -> None:
        if not text:
            return
        if not state.pool.workers and isinstance(event, on.WaitStarted | on.Delivered):
            self.flush()  # the turn that led to it comes first
        is_warning = isinstance(event, on.Notice) and event.kind == "warning"
        status = "warning" if is_warning or isinstance(event, on.WaitStarted) else "note"
        self.unprinted.append(ScrollbackLine(status, "", text))


def _turn_line(turn: TurnSummary) -> ScrollbackLine:
    ended = turn.ended
    if ended is None:
        return ScrollbackLine(turn.status, turn.label, turn.result or "not finished")
    facts = [turn.result]
    if problems := ", ".join(agent_problems(ended)):
        facts.append(f"agent: {problems}")
    details = [count(ended.changed, "file"), format_duration(ended.reply.seconds)]
    if turn.usage.cost:
        details.append(f"~{money(turn.usage.cost)}")
    if ended.reply.claims_done:
        details.append("claims done")
    text = "; ".join(filter(None, facts)) or "not checked"
    return ScrollbackLine(turn.status, turn.label, text, ", ".join(details))
