"""A run's events, gathered into turns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.proof import GateReport
from untildone.core.results import Usage
from untildone.core.state import State
from untildone.core.tasks import TaskMoved
from untildone.core.words import count, gate_summary, money, span
from untildone.system.store import RunFolder
from untildone.views.following import from_the_start

CUTS = {
    "timeout": "timed out",
    "budget": "was cut by the budget",
    "halt": "was stopped",
    "crash": "was cut by a crash",
}
_TOLD = (on.TurnStarted, on.TurnEnded, on.Gated, on.Judged, on.Noted, on.GaveUp, on.Ended, TaskMoved)


@dataclass
class Chapter:
    """One call of the agent, and all that came of it. With no `call`, it is a gate that followed no turn."""

    number: int
    at: float
    before: str
    call: int = 0
    task: str | None = None
    worker: str = ""
    ended: on.TurnEnded | None = None
    gate: GateReport | None = None
    judged: list[on.Judged] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)  # what the mode made of it
    remarks: list[str] = field(default_factory=list)  # what the agent left word of
    usage: Usage = field(default_factory=Usage)

    def take(self, event: Event) -> None:
        match event:
            case on.TurnEnded():
                self.ended = event
            case on.Gated():
                self.gate = event.report
            case on.Judged():
                self.judged = [*self.judged[-9:], event]
            case on.Spent():
                self.usage += event.usage
            case on.Noted():
                self.remarks.append(f"note: {event.text}")
            case on.GaveUp():
                self.remarks.append(f"gave up: {event.reason}")
            case TaskMoved() if event.status != "in_progress":
                self.outcomes.append(f"task {event.task} is {event.status}")

    @property
    def after(self) -> str:
        """The tree as the agent left it, before the guard put anything back."""
        if self.ended is None:
            return self.before
        return next((finding.kept for finding in self.ended.undone if finding.kept), self.ended.tree)

    @property
    def label(self) -> str:
        name = f"turn {self.number}" if self.call else "recheck" if self.number else "baseline"
        return " ".join(filter(None, (self.worker and f"[{self.worker}]", name, self.task and f"({self.task})")))

    @property
    def status(self) -> str:
        """pass, fail, or pending where the gate has not spoken."""
        if self.gate is None:
            return "pending"
        verdict = self.judged[-1].verdict if self.judged else None
        if not self.gate.passes_up_to_judge(bool(self.judged)) or (verdict and not verdict.done):
            return "fail"
        return "pending" if self.judged and not verdict else "pass"

    @property
    def effort(self) -> str:
        """What the agent did: `2 files changed in 1m 3s, ~$0.12, claims it is done`."""
        if self.ended is None:
            return "not finished" if self.call else ""
        facts = agent_facts(self.ended)
        if self.usage.cost:
            facts.insert(1, f"~{money(self.usage.cost)}")
        return ", ".join(facts)

    @property
    def result(self) -> str:
        """What came of it."""
        facts = [gate_summary(self.gate)] if self.gate else []
        return "; ".join([*facts, *map(judge_said, self.judged[-1:]), *self.outcomes])


class Timeline:
    """Feed it each event, with the state after it. A chapter is handed back once nothing more can join it."""

    def __init__(self) -> None:
        self._open: dict[str, Chapter] = {}

    @staticmethod
    def tells(event: Event) -> bool:
        """Whether a chapter, or the closing report, says all that this event has to say."""
        return isinstance(event, _TOLD)

    def feed(self, event: Event, state: State) -> Iterator[Chapter]:
        worker, event, state = unwrap(event, state)
        if isinstance(event, on.TurnStarted | on.Ended) and worker in self._open:
            yield self._open.pop(worker)
        if isinstance(event, on.TurnStarted):
            self._open[worker] = Chapter(event.turn, event.at, state.trees.disk, event.call, event.task, worker)
        elif worker not in self._open and (chapter := _taken_up(event, state, worker)):
            self._open[worker] = chapter
        if worker in self._open:
            self._open[worker].take(event)

    def flush(self) -> list[Chapter]:
        chapters, self._open = list(self._open.values()), {}
        return chapters


def unwrap(event: Event, state: State) -> tuple[str, Event, State]:
    """The worker that an event is of ("" for the run itself), the event proper, and the state that goes with it."""
    return "", event, state


def _taken_up(event: Event, state: State, worker: str) -> Chapter | None:
    """For what happens outside a turn that we saw start: the first gate, or the gate of a later start."""
    if isinstance(event, on.TurnEnded) and (turn := state.last_turn):
        return Chapter(turn.number, event.at, event.tree, turn.call, turn.task, worker)
    if isinstance(event, on.Gated):
        return Chapter(state.spend.turns, event.at, state.trees.disk, worker=worker)
    return None


def chapters_of(folder: RunFolder) -> Iterator[Chapter]:
    run, timeline = from_the_start(folder), Timeline()
    for event in run.catch_up():
        yield from timeline.feed(event, run.state)
    yield from timeline.flush()


def agent_facts(event: on.TurnEnded) -> list[str]:
    reply = event.reply
    facts = [f"{count(event.changed, 'file')} changed in {span(reply.seconds)}"]
    facts += [CUTS[reply.cut]] if reply.cut else [f"exit {reply.exit_code}"] if reply.exit_code else []
    facts += [reply.fault.message] if reply.fault else []
    facts += ["claims it is done"] if reply.claims_done else ["gives up"] if reply.blocked else []
    return [*facts, *(finding.message for finding in event.undone)]


def judge_said(judged: on.Judged) -> str:
    if judged.verdict:
        return f"the judge {'agrees' if judged.verdict.done else 'refuses'}: {judged.verdict.reason}"
    return f"the judge gave no verdict: {judged.fault.message if judged.fault else ''}"
