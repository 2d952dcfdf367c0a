"""Where a run stands, in a few words, and keeping its glance up to date."""

import contextlib
import time
from pathlib import Path

from untildone.core.events import Event, Gated, Notice, Relayed, TurnEnded, TurnStarted
from untildone.core.phrases import count, gate_summary, money
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.views import safe
from untildone.views.glance import SEPARATOR, Glance

_ACTIVITIES_PER_SECOND = 20


def place(state: State) -> str:
    """`turn 3/20 · task T2 (green) · 1/4 tasks closed`."""
    parts = [f"turn {state.budget.spend.turns}/{state.caps.turns}"]
    if not state.lifecycle.ending or board_of(state).open:
        parts.append(
            count(len(state.pool.workers), "worker")
            if state.pool.workers and not state.lifecycle.ending
            else task_label(state)
        )
    if tasks := board_of(state).tasks:
        parts.append(f"{len(tasks) - len(board_of(state).open)}/{len(tasks)} tasks closed")
    if state.budget.spend.usage.cost:
        parts.append(f"~{money(state.budget.spend.usage.cost)}")
    return SEPARATOR.join(filter(None, parts))


def task_label(state: State) -> str:
    """Without a plan, the agent may still name its phase."""
    task, phase = state.task, board_of(state).phase
    if task is None:
        return "" if phase == "none" else f"phase {phase}"
    return safe.line(f"task {task.id}", 60) + ("" if phase == "none" else f" ({phase})")


def news(state: State) -> str:
    """The last thing worth knowing."""
    if state.lifecycle.ending:
        return state.lifecycle.ending.reason
    if state.budget.wait:
        return state.budget.wait.reason
    if state.steering.halt:
        return "pausing after this turn" if state.steering.halt.how == "pause" else "stopping"
    if state.progress.verdict and not state.progress.verdict.done:
        return f"the judge refused: {state.progress.verdict.reason}"
    if measurements_of(state).attempts:
        return f"turn {measurements_of(state).attempts[-1].turn}, {measurements_of(state).attempts[-1].summary}"
    return gate_summary(state.progress.gate) if state.progress.gate else "running the first checks"


def glance_of(state: State, size: int) -> Glance:
    outcome = state.lifecycle.ending.outcome.value if state.lifecycle.ending else ""
    return Glance(
        size,
        outcome,
        place(state),
        safe.line(news(state), 160),
        state.budget.wait.until if state.budget.wait else 0,
        {},
    )


def replayed_glance(folder: RunFolder) -> Glance:
    """Sized before the replay: if the journal grows meanwhile, the glance is merely out of date."""
    size = folder.journal.stat().st_size
    glance = glance_of(Run.open(folder).state, size)
    if not folder.is_live():
        glance.save(folder)
    return glance


class GlanceKeeper:
    """Observes a run in the supervisor's process."""

    def __init__(self) -> None:
        self.folder: RunFolder | None = None
        self._glance: Glance | None = None
        self._second = self._activities = 0

    def observe(self, event: Event, state: State) -> None:
        if self.folder is None or self.folder.id != state.start.run:
            project = Project(Path(state.start.root))
            self.folder = RunFolder(project.path / "lanes" / state.settings.lane / state.start.run)
        worker, event = (event.worker, event.event) if isinstance(event, Relayed) else ("", event)
        if not isinstance(event, Notice):
            with contextlib.suppress(OSError):
                doing = self._glance.activity if self._glance else {}
                self._glance = glance_of(state, self.folder.journal.stat().st_size)
                self._glance.activity = doing
                if isinstance(event, TurnStarted | TurnEnded | Gated):
                    doing.pop(worker, None)
                self._glance.save(self.folder)
        elif event.kind == "activity" and self._glance and not self._is_flooded():
            self._glance.activity[worker] = safe.line(event.text)
            self._glance.save(self.folder)

    def _is_flooded(self) -> bool:
        second = int(time.monotonic())
        self._second, self._activities = (
            second,
            self._activities + 1 if second == self._second else 0,
        )
        return self._activities > _ACTIVITIES_PER_SECOND
