"""A run as it goes, one plain line for each event worth telling."""

import itertools
import signal
import time
from collections.abc import Iterator

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.phrases import count, format_duration, gate_summary
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.tasks.board import PhaseSet, Replanned, TaskMoved
from untildone.core.state import State
from untildone.store.folders import RunFolder
from untildone.views import safe
from untildone.views.chapter import agent_facts, retirement
from untildone.views.following import follow, from_the_start
from untildone.views.headline import task_label
from untildone.views.timeline import unwrap


def journal_lines(folder: RunFolder, follows: bool) -> Iterator[str]:
    """The whole run, with the date whenever it changes."""
    run, day = from_the_start(folder), ""
    for event in itertools.chain([run.state.start], follow(run) if follows else run.catch_up()):
        if line := timestamped(event, run.state):
            if day != (day := time.strftime("%a %Y-%m-%d", time.localtime(event.at))):
                yield f"-- {day}"
            yield line
    if not (run.state.lifecycle.ending or folder.is_live() or folder.is_hook):
        yield "-- crashed: the supervisor ended without closing the run"


def timestamped(event: Event, state: State) -> str | None:
    return stamped(text, event.at) if (text := describe(event, state)) else None


def stamped(text: str, at: float = 0.0) -> str:
    return f"{time.strftime('%H:%M:%S', time.localtime(at or None))} {safe.line(text, 600)}"


def describe(event: Event, state: State) -> str | None:
    """`state` is the one after the event."""
    worker, event, state = unwrap(event, state)
    text = _loop(event, state) or _work(event) or _talk(event)
    return text and (f"[{worker}] {text}" if worker else text)


def _loop(event: Event, state: State) -> str | None:
    match event:
        case on.Notice(text, kind):
            return {"info": text, "warning": f"warning: {text}"}.get(kind)
        case on.Started() | on.Opened():
            verb = "starts" if isinstance(event, on.Started) else "goes on"
            return f"run {state.settings.lane}/{state.start.run} {verb}"
        case on.TurnStarted():
            return f"turn {event.turn}/{state.caps.turns}" + (
                f", {task_label(state)}" if event.task else ""
            )
        case on.TurnEnded():
            return "agent: " + "; ".join(agent_facts(event))
        case on.Gated():
            return f"gate: {gate_result(event, state)}"
        case on.Judged(verdict=None, fault=fault) if fault:
            return f"judge: no verdict: {fault.message}"
        case on.Judged(verdict=verdict) if verdict:
            return f"judge: {'agrees' if verdict.done else 'refuses'}: {verdict.reason}"
        case on.WaitStarted():
            until = time.strftime("%a %H:%M:%S", time.localtime(event.until))
            return (
                f"waiting {format_duration(event.until - event.at)}, until {until}: {event.reason}"
            )
        case on.Ended():
            return f"{event.ending.outcome}: {event.ending.reason}"
    return None


def _work(event: Event) -> str | None:
    """Measurements, tasks, workers, and where the work goes."""
    match event:
        case Scored():
            return event.summary
        case TaskMoved():
            return f"task {event.task}: {event.status}. {event.evidence}"
        case Replanned():
            return f"the plan changes: {event.reason} ({'; '.join(event.operations)})"
        case PhaseSet():
            return f"phase: {event.phase}"
        case on.Hired():
            return f"[{event.worker}] starts on " + (
                f"task {event.task}" if event.task else f"its {event.role}"
            )
        case on.Retired():
            return f"[{event.worker}] {retirement(event)}"
        case on.Pulled():
            return "your own changes are taken into the isolated tree"
        case on.Delivered():
            return (
                f"not delivered: {event.obstacle.reason}"
                if event.obstacle
                else f"delivered: {event.summary}"
            )
    return None


def _talk(event: Event) -> str | None:
    """What the agent and the user ask for, and what comes of it."""
    match event:
        case on.Noted():
            return f"note: {event.text}"
        case on.GaveUp():
            return f"the agent gives up: {event.reason}"
        case on.Requested():
            return f"the agent needs approval for `{event.command}`"
        case on.Told():
            return f"the user says: {event.text}"
        case on.Answered():
            return f"the user {'approves' if event.approved else 'denies'}: {', '.join(event.subjects)}"
        case on.BudgetSet():
            return f"the budget is now {count(event.turns, 'turn')}"
        case on.RolledBack():
            return (
                "the last rollback is undone"
                if event.turn is None
                else f"rolled back to turn {event.turn}"
            )
        case on.HaltAsked("pause"):
            return "pausing after this turn"
        case on.HaltAsked():
            return "stopping" + (
                " (Ctrl-C again ends it at once)" if event.signal == signal.SIGINT else ""
            )
    return None


def gate_result(event: on.Gated, state: State) -> str:
    """Return what the gate found, and what a green baseline can prove."""
    summary = gate_summary(event.report)
    if state.budget.calls == 0 and state.green_at_start and state.contract.goes_beyond_checks:
        decider = (
            "the judge decides"
            if state.settings.has_judge
            else "only that nothing broke can be proved"
        )
        summary += (
            f". Checks that are green at the start cannot show that the goal is met: {decider}"
        )
    return summary
