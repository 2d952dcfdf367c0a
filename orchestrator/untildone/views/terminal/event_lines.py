"""A run as plain lines, one for each event that is worth showing."""

import itertools
import signal
import time
from collections.abc import Iterator

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.phrases import count, format_duration, format_trials, gate_summary, listed
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.tasks.board import PhaseSet, Replanned, TaskMoved
from untildone.core.refused import describe_refusals
from untildone.core.state import State
from untildone.store.folders import RunFolder
from untildone.store.replay import follow, open_at_start
from untildone.views import sanitize
from untildone.views.status.line import describe_halt, task_label
from untildone.views.timeline import unwrap
from untildone.views.turn_summary import agent_facts, describe_merge


def log_lines(folder: RunFolder, follows: bool) -> Iterator[str]:
    """Yield the lines of a whole run, with the date whenever it changes."""
    run = open_at_start(folder)
    later_events = follow(run) if follows else run.catch_up()
    last_day = ""
    for event in itertools.chain([run.state.start], later_events):
        if line := event_line(event, run.state):
            day = time.strftime("%a %Y-%m-%d", time.localtime(event.at))
            if day != last_day:
                yield f"-- {day}"
            last_day = day
            yield line
    if not (run.state.lifecycle.ending or folder.is_live() or folder.is_hook):
        yield "-- crashed: the supervisor ended without closing the run"


def event_line(event: Event, state: State) -> str | None:
    """Return an event's line with its time, or None if it has none."""
    text = describe(event, state)
    return timestamped(text, event.at) if text else None


def timestamped(text: str, at: float = 0.0) -> str:
    """Return one safe line after the time of day, which is now unless `at` is given."""
    return f"{time.strftime('%H:%M:%S', time.localtime(at or None))} {sanitize.line(text, 600)}"


def describe(event: Event, state: State) -> str | None:
    """Say what happened in an event, given the state after it. The text is not sanitized."""
    worker, event, state = unwrap(event, state)
    text = _describe_loop(event, state) or _describe_work(event) or _describe_request(event)
    return f"[{worker}] {text}" if worker and text else text


def describe_gate(event: on.Gated, state: State) -> str:
    """Say what the gate found, and what a green baseline can prove."""
    summary = gate_summary(event.report)
    is_green_baseline = state.budget.calls == 0 and state.green_at_start
    if not (is_green_baseline and state.contract.goes_beyond_checks):
        return summary
    if not event.report.checks:
        return f"{summary}: the judge alone decides{_advice_to_try(state)}"
    summary += ". Checks that are green at the start cannot show that the goal is met"
    if state.settings.has_judge:
        return f"{summary}: the judge decides{_advice_to_try(state)}"
    if state.contract.strict and state.contract.kind == "dev":
        return f"{summary}: new behaviour needs a test that fails without it{_advice_to_try(state)}"
    return f"{summary}: only that nothing broke can be proved{_advice_to_try(state)}"


def _advice_to_try(state: State) -> str:
    if state.settings.judge_may_run or state.contract.kind not in ("dev", "plan", "punchlist"):
        return ""
    if state.settings.has_judge:
        return ". It can only read: add --judge-runs to let it try the work"
    return ". A judge with --judge-runs would try the work"


def _describe_loop(event: Event, state: State) -> str | None:
    """Describe starts, turns, gates, waits and endings."""
    match event:
        case on.Notice(text, kind):
            return {"info": text, "warning": f"warning: {text}"}.get(kind)
        case on.Started() | on.Opened():
            verb = "starts" if isinstance(event, on.Started) else "continues"
            return f"run {state.settings.lane}/{state.start.run} {verb}"
        case on.Inherited(run=""):
            return f"it starts from the work on the pull request's branch ({event.summary})"
        case on.Inherited():
            return (
                f"it inherits the baseline and the work of the unfinished run {event.run} "
                f"({event.summary}); --fresh would inherit nothing"
            )
        case on.Revised():
            revision = state.revisions.applied[-1]
            return f"revision {revision.number} of the contract: {'; '.join(revision.changes)}"
        case on.BaselineChecked():
            return f"without the run's work: {gate_summary(event.report)}"
        case on.TurnStarted():
            turn = f"turn {event.turn}/{state.caps.turns}"
            return f"{turn}, {task_label(state)}" if event.task else turn
        case on.TurnEnded():
            return "agent: " + "; ".join(agent_facts(event))
        case on.Gated():
            return f"gate: {describe_gate(event, state)}"
        case on.Judged(verdict=None, fault=fault) if fault:
            return f"judge: no verdict: {fault.message}"
        case on.Judged(verdict=verdict) if verdict:
            ran = f" (it ran {format_trials(verdict.tried)})" if verdict.tried else ""
            return f"judge: {'agrees' if verdict.done else 'refuses'}: {verdict.reason}{ran}"
        case on.CounterexamplesRun():
            return f"counterexample: {format_trials(event.trials)}"
        case on.WaitStarted():
            length = format_duration(event.until - event.at)
            until = time.strftime("%a %H:%M:%S", time.localtime(event.until))
            return f"waiting {length}, until {until}: {event.reason}"
        case on.Ended():
            return f"{event.ending.outcome}: {event.ending.reason}"
    return None


def _describe_work(event: Event) -> str | None:
    """Describe measurements, tasks, workers and delivery."""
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
            assignment = f"task {event.task}" if event.task else f"its {event.role}"
            return f"[{event.worker}] starts on {assignment}"
        case on.Retired():
            return f"[{event.worker}] {describe_merge(event)}"
        case on.Pulled():
            return "your own changes are taken into the run's copy"
        case on.Delivered(obstacle=obstacle) if obstacle:
            return f"not delivered: {obstacle.reason}"
        case on.Delivered() if event.summary:
            return f"delivered: {event.summary}"
        case on.EditsSetAside():
            return _describe_set_aside(event)
        case on.EditsRestored(conflicts=()):
            return f"task {event.task} has its unfinished edits back"
        case on.EditsRestored():
            clash = f"its unfinished edits conflict with later work in {listed(event.conflicts)}"
            return f"task {event.task} starts afresh: {clash}"
    return None


def _describe_set_aside(event: on.EditsSetAside) -> str:
    parts = [f"are set aside, and kept in {event.patch}"] if event.patch else []
    if event.left_in:
        parts.append(f"stay in {listed(event.left_in)}, where other work builds on them")
    return f"the unfinished edits of task {event.task} {'; some '.join(parts)}" if parts else ""


def _describe_request(event: Event) -> str | None:
    """Describe what the agent or the user said or asked for."""
    match event:
        case on.Noted():
            return f"note: {event.text}"
        case on.GaveUp():
            return f"the agent gives up: {event.reason}"
        case on.Requested():
            return f"the agent needs approval for `{event.command}`"
        case on.SandboxRefused():
            return describe_refusals(event.refusals)
        case on.Told():
            return f"the user says: {event.text}"
        case on.Answered():
            verb = "approves" if event.approved else "denies"
            return f"the user {verb}: {', '.join(event.subjects)}"
        case on.BudgetSet():
            return f"the budget is now {count(event.turns, 'turn')}"
        case on.RolledBack(turn=None):
            return "the last rollback is undone"
        case on.RolledBack():
            return f"rolled back to turn {event.turn}"
        case on.HaltAsked(signal=signal.SIGINT):
            return f"{describe_halt(event)} (Ctrl-C again ends it at once)"
        case on.HaltAsked():
            return describe_halt(event)
    return None
