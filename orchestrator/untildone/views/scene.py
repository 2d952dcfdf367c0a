"""What the live view knows: the state, what is going on now, and the lines owed to the scrollback."""

import time
from collections import deque
from typing import NamedTuple

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.phrases import count, format_duration, money
from untildone.core.policies.measure.events import Scored
from untildone.core.state import State
from untildone.views.chapter import Chapter, mishaps
from untildone.views.lines import describe, gate_result
from untildone.views.timeline import Timeline, unwrap

TEST_COUNTS_KEPT = 120


class Line(NamedTuple):
    """Not yet safe to print."""

    status: str
    label: str
    text: str
    aside: str = ""


class Scene:
    def __init__(self) -> None:
        self.state: State | None = None
        self.activity: dict[str, str] = {}  # by worker; "" is the run itself
        self.since: dict[str, float] = {}
        self.failing: deque[int] = deque(maxlen=TEST_COUNTS_KEPT)
        self.indexed: tuple[int, int] | None = (
            None  # files so far, and in all, during a large first checkpoint
        )
        self.owed: deque[Line] = deque()
        self._timeline = Timeline()

    def observe(self, event: Event, state: State) -> None:
        self.state = state
        worker, inner, own = unwrap(event, state)
        if isinstance(inner, on.Notice) and inner.kind == "activity":
            self.activity[worker] = inner.text
            return
        self.owed.extend(map(_line_of, self._timeline.feed(event, state)))
        if isinstance(inner, on.TurnStarted | on.TurnEnded | on.Gated | on.Opened):
            self.activity[worker], self.since[worker] = "", inner.at or time.time()
        if isinstance(inner, on.Hired):
            self.activity[inner.worker], self.since[inner.worker] = "copying the tree", inner.at
        if isinstance(inner, on.Gated) and not worker and (tests := inner.report.tests):
            self.failing.append(tests.failed)
        # The baseline is told at once, and with what a green one can prove.
        if isinstance(inner, on.Gated) and not (worker or own.budget.calls):
            self._timeline.flush()
            text = gate_result(inner, own)
            self.owed.append(Line("note" if inner.report.checks_pass else "fail", "baseline", text))
        elif isinstance(inner, Scored) and inner.action == "baseline":
            self.owed.append(Line("note", "baseline", f"measures {inner.detail}"))
        elif not Timeline.tells(inner) and (text := describe(event, state) or ""):
            if not state.pool.workers and isinstance(inner, on.WaitStarted | on.Delivered):
                self.finish()
            is_warning = isinstance(inner, on.WaitStarted) or (
                isinstance(inner, on.Notice) and inner.kind == "warning"
            )
            self.owed.append(Line("warning" if is_warning else "note", "", text))

    def finish(self) -> None:
        self.owed.extend(map(_line_of, self._timeline.flush()))


def _line_of(chapter: Chapter) -> Line:
    if (ended := chapter.ended) is None:
        return Line(chapter.status, chapter.label, chapter.result or "not finished")
    trouble = ", ".join(mishaps(ended))
    text = (
        "; ".join(filter(None, (chapter.result, trouble and f"agent: {trouble}"))) or "not checked"
    )
    aside = [count(ended.changed, "file"), format_duration(ended.reply.seconds)]
    aside += [f"~{money(chapter.usage.cost)}"] if chapter.usage.cost else []
    aside += ["claims done"] if ended.reply.claims_done else []
    return Line(chapter.status, chapter.label, text, ", ".join(aside))
