"""A run as it goes, one plain line for each event worth telling."""

import time

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.state import State
from untildone.core.tasks import TaskMoved
from untildone.core.words import count, gate_summary, span
from untildone.system.secrets import redact
from untildone.system.text import one_line

_CUTS = {
    "timeout": "timed out",
    "budget": "was cut by the budget",
    "halt": "was stopped",
    "crash": "was cut by a crash",
}


def timestamped(event: Event, state: State) -> str | None:
    if not (text := describe(event, state)):
        return None
    return f"{time.strftime('%H:%M:%S', time.localtime(event.at or None))} {one_line(redact(text), 600)}"


def describe(event: Event, state: State) -> str | None:
    """`state` is the one after the event."""
    match event:
        case on.Notice(text, kind):
            return {"info": text, "warning": f"warning: {text}"}.get(kind)
        case on.Started() | on.Opened():
            return f"run {state.settings.lane}/{state.start.run} {'starts' if event is state.start else 'goes on'}"
        case on.TurnStarted():
            return f"turn {event.turn}/{state.caps.turns}" + (f", task {event.task}" if event.task else "")
        case on.TurnEnded():
            return _turn_ended(event)
        case on.Gated():
            return _gated(event, state)
        case on.Judged(verdict=None, fault=fault) if fault:
            return f"judge: no verdict: {fault.message}"
        case on.Judged(verdict=verdict) if verdict:
            return f"judge: {'agrees' if verdict.done else 'refuses'}: {verdict.reason}"
        case on.WaitStarted():
            until = time.strftime("%a %H:%M:%S", time.localtime(event.until))
            return f"waiting {span(event.until - event.at)}, until {until}: {event.reason}"
        case TaskMoved():
            return f"task {event.task}: {event.status}. {event.evidence}"
        case on.Noted():
            return f"note: {event.text}"
        case on.Told():
            return f"the user says: {event.text}"
        case on.HaltAsked():
            return "pausing after this turn" if event.how == "pause" else "stopping (Ctrl-C again ends it at once)"
        case on.Ended():
            return f"{event.ending.outcome}: {event.ending.reason}"
    return None


def _turn_ended(event: on.TurnEnded) -> str:
    reply = event.reply
    facts = [f"{count(event.changed, 'file')} changed in {span(reply.seconds)}"]
    facts += [_CUTS[reply.cut]] if reply.cut else [f"exit {reply.exit_code}"] if reply.exit_code else []
    facts += [reply.fault.message] if reply.fault else []
    facts += ["claims it is done"] if reply.claims_done else []
    return "agent: " + "; ".join([*facts, *(finding.message for finding in event.undone)])


def _gated(event: on.Gated, state: State) -> str:
    summary = gate_summary(event.report)
    if state.calls == 0 and state.green_at_start and state.contract.goes_beyond_checks:
        decider = "the judge decides" if state.settings.has_judge else "only that nothing broke can be proved"
        summary += f". Checks that are green at the start cannot show that the goal is met: {decider}"
    return f"gate: {summary}"
