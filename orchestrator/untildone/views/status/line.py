"""The parts of the status line, computed from a run's state."""

from untildone.core.events import HaltAsked
from untildone.core.phrases import count, gate_summary, money
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.views import sanitize
from untildone.views.status.cache import SEPARATOR, CachedStatus


def status_of(state: State, journal_size: int) -> CachedStatus:
    """Return the status of a run whose journal has this size."""
    ending, wait = state.lifecycle.ending, state.budget.wait
    return CachedStatus(
        size=journal_size,
        outcome=ending.outcome.value if ending else "",
        place=position(state),
        news=sanitize.line(_latest_result(state), 160),
        until=wait.until if wait else 0,
        activity={},
    )


def position(state: State) -> str:
    """Return where a run is: `turn 3/20 · task T2 (green) · 1/4 tasks closed`."""
    spend = state.budget.spend
    board = board_of(state)
    has_ended = bool(state.lifecycle.ending)
    parts = [f"turn {spend.turns}/{state.caps.turns}"]
    if state.pool.workers and not has_ended:
        parts.append(count(len(state.pool.workers), "worker"))
    elif board.open or not has_ended:
        parts.append(task_label(state))
    if board.tasks:
        parts.append(f"{len(board.tasks) - len(board.open)}/{len(board.tasks)} tasks closed")
    if spend.usage.cost:
        parts.append(f"~{money(spend.usage.cost)}")
    return SEPARATOR.join(filter(None, parts))


def task_label(state: State) -> str:
    """Return the current task and its phase. Without a plan there may still be a phase."""
    phase = board_of(state).phase
    if state.task is None:
        return "" if phase == "none" else f"phase {phase}"
    label = sanitize.line(f"task {state.task.id}", 60)
    return label if phase == "none" else f"{label} ({phase})"


def describe_halt(halt: HaltAsked) -> str:
    """Say what a run does that was asked to pause or stop."""
    return "pausing after this turn" if halt.how == "pause" else "stopping"


def _latest_result(state: State) -> str:
    progress = state.progress
    if state.lifecycle.ending:
        return state.lifecycle.ending.reason
    if state.budget.wait:
        return state.budget.wait.reason
    if state.steering.halt:
        return describe_halt(state.steering.halt)
    if progress.verdict and not progress.verdict.done:
        return f"the judge refused: {progress.verdict.reason}"
    if attempts := measurements_of(state).attempts:
        return f"turn {attempts[-1].turn}, {attempts[-1].summary}"
    return gate_summary(progress.gate) if progress.gate else "running the first checks"
