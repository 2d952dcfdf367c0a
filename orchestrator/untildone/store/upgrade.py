"""Fills in fields that older releases did not write, from the sentences that they wrote instead.

This is the only code that reads meaning from a stored sentence. The sentences here are those of
the old releases: they stay as they are when today's messages are reworded.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from untildone.core.events import Ended, Event, Gated, Started
from untildone.core.gate_report import Check
from untildone.core.outcome import Outcome
from untildone.core.policies.tasks.board import TaskMoved

_USERS_MARKS = (("done", "ticked by the user"), ("blocked", "marked [!] in the checklist"))
_HOOK_WAITS = "the stop hook waits for your first prompt"
_AGENT_ASKED = "The agent asked: "
_TIMED_OUT = "timed out after "

E = TypeVar("E", bound=Event)


def upgrade(event: E) -> E:
    """Return the event as this release would have recorded it."""
    step = _STEPS.get(type(event))
    return step(event) if step else event


def _started(event: Started) -> Started:
    if not event.contract.checklist:
        return event
    tasks = tuple(
        replace(task, marked_by_user=True) if (task.status, task.evidence) in _USERS_MARKS else task
        for task in event.contract.tasks
    )
    return replace(event, contract=replace(event.contract, tasks=tasks))


def _task_moved(event: TaskMoved) -> TaskMoved:
    if (event.status, event.evidence) in _USERS_MARKS:
        return replace(event, marked_by_user=True)
    return event


def _ended(event: Ended) -> Ended:
    ending = event.ending
    if ending.outcome == Outcome.PAUSED and ending.reason == _HOOK_WAITS:
        return replace(event, ending=replace(ending, awaits_first_prompt=True))
    if ending.outcome == Outcome.STALLED and ending.need.startswith(_AGENT_ASKED):
        return replace(event, ending=replace(ending, quotes_agent=True))
    return event


def _gated(event: Gated) -> Gated:
    if not any(map(_timed_out, event.report.checks)):
        return event
    checks = tuple(
        replace(check, timed_out=True) if _timed_out(check) else check
        for check in event.report.checks
    )
    return replace(event, report=replace(event.report, checks=checks))


def _timed_out(check: Check) -> bool:
    return check.summary.startswith(_TIMED_OUT)


_STEPS: dict[type[Event], Callable[[Any], Any]] = {
    Started: _started,
    TaskMoved: _task_moved,
    Ended: _ended,
    Gated: _gated,
}
