"""One turn and its results, as every view shows them."""

from dataclasses import dataclass, field

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.gate_report import GateReport
from untildone.core.phrases import count, format_duration, gate_summary, money
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.replies import Usage

STATUS_OF_ACTION = {"keep": "kept", "revert": "reverted", "unchanged": "unchanged"}
_CUTS = {
    "timeout": "timed out",
    "budget": "was cut by the budget",
    "halt": "was stopped",
    "crash": "was cut by a crash",
}


@dataclass
class TurnSummary:
    """One call of the agent and its results. With no `call`, a gate that followed no turn."""

    number: int
    at: float
    before: str  # the checkpoint at its start
    call: int = 0
    task: str | None = None
    worker: str = ""
    ended: on.TurnEnded | None = None
    gate: GateReport | None = None
    judged: list[on.Judged] = field(default_factory=list)  # the last ten tries
    score: Scored | None = None
    outcomes: list[str] = field(default_factory=list)  # what the mode decided
    remarks: list[str] = field(default_factory=list)  # the agent's notes
    mode_status: str = ""  # overrides the gate's status
    usage: Usage = field(default_factory=Usage)

    def add(self, event: Event) -> None:
        """Record an event of this turn."""
        match event:
            case on.TurnEnded():
                self.ended = event
            case on.Gated() if self.mode_status != "reverted":
                self.gate = event.report  # a gate after a revert is not about this turn's work
            case on.Judged():
                self.judged = [*self.judged[-9:], event]
            case Scored() if event.action != "baseline" or not self.call:
                self.score = event
                otherwise = "fail" if event.metric is None else ""
                self.mode_status = STATUS_OF_ACTION.get(event.action, otherwise)
            case on.Spent():
                self.usage += event.usage
            case on.Noted():
                self.remarks.append(f"note: {event.text}")
            case on.GaveUp():
                self.remarks.append(f"gave up: {event.reason}")
            case TaskMoved() if event.status != "in_progress":
                self.outcomes.append(f"task {event.task} is {event.status}")
                if event.status == "done":
                    self.mode_status = "closed"
            case on.Retired():
                self.outcomes.append(describe_merge(event))
                if not event.trees:
                    self.mode_status = "fail"

    @property
    def after(self) -> str:
        """The checkpoint as the agent left it, before the guard restored any file."""
        if self.ended is None:
            return self.before
        kept = (finding.kept for finding in self.ended.undone if finding.kept)
        return next(kept, self.ended.tree)

    @property
    def label(self) -> str:
        """For example `[w1] turn 3 (T2)`."""
        if self.call:
            label = f"turn {self.number}"
        else:
            label = "recheck" if self.number else "baseline"
        if self.worker:
            label = f"[{self.worker}] {label}"
        return f"{label} ({self.task})" if self.task else label

    @property
    def status(self) -> str:
        """One of pass, fail, pending, closed, kept, reverted and unchanged."""
        if self.mode_status:
            return self.mode_status
        if self.gate is None:
            return "pending"
        if not self.gate.passes_up_to_judge(bool(self.judged)):
            return "fail"
        if not self.judged:
            return "pass"
        verdict = self.judged[-1].verdict
        if verdict is None:
            return "pending"
        return "pass" if verdict.done else "fail"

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
        """What the mode, the gate and the judge made of the turn."""
        facts = list(self.outcomes)
        # A turn's score already quotes the gate, where the gate decided it.
        if self.gate and not (self.score and self.call):
            facts.append(gate_summary(self.gate))
        if self.score:
            facts.append(self.score.summary)
        if self.judged and self.mode_status != "reverted":
            facts.append(describe_verdict(self.judged[-1]))
        return "; ".join(facts)


def agent_facts(event: on.TurnEnded) -> list[str]:
    """Return phrases for what the agent changed, what it claimed, and what went wrong."""
    facts = [f"{count(event.changed, 'file')} changed in {format_duration(event.reply.seconds)}"]
    if event.reply.claims_done:
        facts.append("claims it is done")
    return facts + agent_problems(event)


def agent_problems(event: on.TurnEnded) -> list[str]:
    """Return a phrase for each thing that went wrong in the agent's call."""
    reply = event.reply
    problems = []
    if reply.cut:
        problems.append(_CUTS[reply.cut])
    elif reply.exit_code:
        problems.append(f"exit {reply.exit_code}")
    if reply.fault:
        problems.append(reply.fault.message)
    elif reply.blocked:
        problems.append("gave up")
    return problems + [finding.message for finding in event.undone]


def describe_verdict(judged: on.Judged) -> str:
    """Say what the judge decided, or why it gave no verdict."""
    if verdict := judged.verdict:
        return f"the judge {'agrees' if verdict.done else 'refuses'}: {verdict.reason}"
    return f"the judge gave no verdict: {judged.fault.message if judged.fault else ''}"


def describe_merge(event: on.Retired) -> str:
    """Say whether a worker's work was merged, and if not, why."""
    if event.trees:
        return "merged"
    return "not merged: " + (event.blocked or event.rejection).partition("\n")[0]
