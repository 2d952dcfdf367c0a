"""What can happen to a run. Each event is one line of the journal.

Stored runs must open in every later release: add events and defaulted fields, and never rename or reinterpret one.
"""

from typing import Literal

import msgspec

from untildone.contract.model import Contract, Record, Settings
from untildone.core.gate_report import Finding, GateReport
from untildone.core.outcome import Outcome
from untildone.core.replies import Fault, Reply, Usage, Verdict

FORMAT = 1

Role = Literal["task", "attempt", "candidate"]


class Event(msgspec.Struct, frozen=True, kw_only=True, tag=True, rename="camel"):
    at: float = 0.0  # seconds since the epoch, set on recording


class Trees(Record, frozen=True):
    """The checkpoints that place a run."""

    baseline: str  # the user's tree: the start, and their own changes since
    work: str  # the baseline and the agent's changes, without what checks wrote
    settled: str  # the disk when `work` was last brought up to date
    disk: str  # the disk when last seen

    @classmethod
    def at_rest(cls, tree: str) -> "Trees":
        return cls(tree, tree, tree, tree)


class Started(Event, frozen=True):
    format: int
    version: str
    run: str
    root: str
    subdir: str
    contract: Contract
    settings: Settings
    tree: str
    head: str
    supervisor: str
    checkout: str = ""  # tells this clone from a fresh one at the same path
    origin: str = ""  # tells a shallow clone of this repository from one of another


class Opened(Event, frozen=True):
    """A later start took the run up again."""

    supervisor: str
    settings: Settings
    trees: Trees
    head: str
    user_changed_tree: bool = False
    resumed: bool = False  # by a person, with a fresh budget
    checkout: str = ""
    root: str = ""  # where the tree is now


class TurnStarted(Event, frozen=True):
    turn: int
    call: int  # counts every call of an agent, also those that cost no turn
    agent: int = 0  # 0 is the agent; then the fallbacks, then the rivals
    task: str | None = None


class Spent(Event, frozen=True):
    usage: Usage
    by: Literal["agent", "judge"]


class TurnEnded(Event, frozen=True):
    reply: Reply
    tree: str
    changed: int = 0
    paths: tuple[str, ...] = ()  # the first few
    undone: tuple[Finding, ...] = ()


class Gated(Event, frozen=True):
    report: GateReport


class Judged(Event, frozen=True):
    """One try at a verdict: on the whole contract if `final`, else on something that a mode asked about."""

    key: str  # of the tree and the evidence
    judge: str
    verdict: Verdict | None = None
    fault: Fault | None = None
    final: bool = True
    recalled: bool = False
    moved_to: str = ""  # the disk changed meanwhile
    undone: tuple[Finding, ...] = ()


class Reviewed(Event, frozen=True):
    """The mode has drawn its conclusions from the last turn."""


class TreesMoved(Event, frozen=True):
    """The supervisor changed the tree or the baseline: a revert, a tick, a merge."""

    trees: Trees
    byproducts: tuple[str, ...] = ()  # paths newly seen to be written by a mode's own commands


class RolledBack(Event, frozen=True):
    turn: int | None  # None undoes the last rollback
    trees: Trees
    before: Trees
    home: str = (
        ""  # as in `Delivered`, if work that had come back from an isolated tree was rolled back
    )


class WaitStarted(Event, frozen=True):
    until: float
    reason: str


class WaitEnded(Event, frozen=True):
    pass


class Ticked(Event, frozen=True):
    """A sign of life in a long step, so that a crash does not hand back the time spent."""


class Noted(Event, frozen=True):
    text: str


class GaveUp(Event, frozen=True):
    reason: str


class Requested(Event, frozen=True):
    """The agent tried an operation that needs approval, and nobody was there to give it."""

    command: str
    rule: str


class Told(Event, frozen=True):
    text: str


class Answered(Event, frozen=True):
    """The user's decision on requested commands, or on findings by their keys."""

    approved: bool
    subjects: tuple[str, ...]


class BudgetSet(Event, frozen=True):
    turns: int


class HaltAsked(Event, frozen=True):
    how: Literal["pause", "stop", "cancel", "signal"]
    signal: int = 0


class Ending(Record, frozen=True):
    outcome: Outcome
    reason: str
    need: str = ""  # the one thing needed to finish
    signal: int = 0
    awaits: tuple[str, ...] = ()  # what `approve` or `deny` would answer
    quotes_agent: bool = False  # `need` holds the agent's last words
    awaits_first_prompt: bool = False  # a stop hook's run has its baseline, and no turn yet

    @property
    def exit_code(self) -> int:
        return self.outcome.exit_code + self.signal


class Ended(Event, frozen=True):
    ending: Ending
    tree: str
    head: str


class Hired(Event, frozen=True):
    """A worker starts on a copy of the tree: for one task, as one attempt of a race, or to write one candidate."""

    worker: str
    role: Role
    work: str  # what its changes are measured from
    disk: str
    agent: int = 0
    task: str | None = None


class Relayed(Event, frozen=True):
    """An event of one worker."""

    worker: str
    event: Event


class Retired(Event, frozen=True):
    """A worker's part is over. Its work is in `trees` if it was merged, and in the checkpoint `work` in any case."""

    worker: str
    work: str
    trees: Trees | None = None
    rejection: str = ""  # why its task goes round again
    blocked: str = ""  # why its task cannot be done


class Delivered(Event, frozen=True):
    """The work was committed, or brought back from an isolated tree."""

    summary: str
    work: str  # "" if a hook changed it meanwhile
    obstacle: Ending | None = None  # if it could not be
    home: str = ""  # the checkpoint of the user's tree that an isolated one is now level with
    commit: str = ""  # that holds the work, on HEAD or on the branch


class Pulled(Event, frozen=True):
    """An isolated tree took in what the user changed in theirs."""

    trees: Trees
    home: str


class Notice(Event, frozen=True):
    """For whoever is watching; never stored."""

    text: str
    kind: Literal["info", "warning", "activity"] = "info"
