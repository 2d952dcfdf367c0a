"""One turn, as the views tell it."""

from dataclasses import dataclass, field

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.gate_report import GateReport
from untildone.core.phrases import count, format_duration, gate_summary, money
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.replies import Usage

_CUTS = {
    "timeout": "timed out",
    "budget": "was cut by the budget",
    "halt": "was stopped",
    "crash": "was cut by a crash",
}
FATES = {"keep": "kept", "revert": "reverted", "unchanged": "unchanged"}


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
    score: Scored | None = None
    outcomes: list[str] = field(default_factory=list)  # what the mode made of it
    remarks: list[str] = field(default_factory=list)  # what the agent left word of
    fate: str = ""  # where the mode's word on the turn counts for more than the gate's
    usage: Usage = field(default_factory=Usage)

    def take(self, event: Event) -> None:
        match event:
            case on.TurnEnded():
                self.ended = event
            case on.Gated() if (
                self.fate != "reverted"
            ):  # the gate after a revert is the incumbent's
                self.gate = event.report
            case on.Judged():
                self.judged = [*self.judged[-9:], event]
            case Scored() if event.action != "baseline" or not self.call:
                self.score, self.fate = (
                    event,
                    FATES.get(event.action, "fail" if event.metric is None else ""),
                )
            case on.Spent():
                self.usage += event.usage
            case on.Noted():
                self.remarks.append(f"note: {event.text}")
            case on.GaveUp():
                self.remarks.append(f"gave up: {event.reason}")
            case TaskMoved() if event.status != "in_progress":
                self.outcomes.append(f"task {event.task} is {event.status}")
                self.fate = "closed" if event.status == "done" else self.fate
            case on.Retired():
                self.outcomes.append(retirement(event))
                self.fate = self.fate if event.trees else "fail"

    @property
    def after(self) -> str:
        """The tree as the agent left it, before the guard put anything back."""
        if self.ended is None:
            return self.before
        return next(
            (finding.kept for finding in self.ended.undone if finding.kept), self.ended.tree
        )

    @property
    def label(self) -> str:
        name = f"turn {self.number}" if self.call else "recheck" if self.number else "baseline"
        return " ".join(
            filter(None, (self.worker and f"[{self.worker}]", name, self.task and f"({self.task})"))
        )

    @property
    def status(self) -> str:
        """pass, fail, pending where the gate has not spoken, or its fate: closed, kept, reverted or unchanged."""
        if self.fate or self.gate is None:
            return self.fate or "pending"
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
        if self.score:  # a turn's score gives the gate's word, where that decided
            facts = [self.score.summary] if self.call else [*facts, self.score.summary]
        judged = [] if self.fate == "reverted" else self.judged[-1:]
        return "; ".join([*self.outcomes, *facts, *map(judge_said, judged)])


def agent_facts(event: on.TurnEnded) -> list[str]:
    work = f"{count(event.changed, 'file')} changed in {format_duration(event.reply.seconds)}"
    return [work, *(["claims it is done"] if event.reply.claims_done else []), *mishaps(event)]


def mishaps(event: on.TurnEnded) -> list[str]:
    reply = event.reply
    facts = (
        [_CUTS[reply.cut]] if reply.cut else [f"exit {reply.exit_code}"] if reply.exit_code else []
    )
    facts += [reply.fault.message] if reply.fault else ["gave up"] if reply.blocked else []
    return [*facts, *(finding.message for finding in event.undone)]


def judge_said(judged: on.Judged) -> str:
    if judged.verdict:
        return (
            f"the judge {'agrees' if judged.verdict.done else 'refuses'}: {judged.verdict.reason}"
        )
    return f"the judge gave no verdict: {judged.fault.message if judged.fault else ''}"


def retirement(event: on.Retired) -> str:
    if event.trees:
        return "merged"
    return "not merged: " + (event.blocked or event.rejection).partition("\n")[0]
