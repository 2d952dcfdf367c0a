"""What can happen to a run. Each event is one line of the journal.

Stored runs must open in every later release: add events and defaulted fields, and never
rename or reinterpret one.
"""

from typing import Any, Literal

import msgspec

from untildone.contract.model import Contract, Record, Settings
from untildone.core.gate_report import Finding, GateReport
from untildone.core.outcome import Outcome
from untildone.core.parts.batches import Batches, Span
from untildone.core.refused import Refused
from untildone.core.replies import Fault, Reply, Trial, Usage, Verdict

FORMAT = 1

Role = Literal["task", "attempt", "candidate"]
# What a delivery takes: the proved work, the first closed batch, or whatever the run has.
Scope = Literal["all", "closed", "unproved"]


class Event(msgspec.Struct, frozen=True, kw_only=True, tag=True, rename="camel"):
    """The base of every event. The class's name is its tag in the journal."""

    at: float = 0.0  # seconds since the epoch, set on recording


class Trees(Record, frozen=True):
    """The checkpoints that say whose changes are whose."""

    baseline: str  # the user's tree: the start, and their own changes since
    work: str  # the baseline and the agent's changes, without what checks wrote
    settled: str  # the disk when `work` was last brought up to date
    disk: str  # the disk when last seen

    @classmethod
    def at_rest(cls, tree: str) -> "Trees":
        return cls(tree, tree, tree, tree)


class Started(Event, frozen=True):
    """A run was created. This is the first line of its journal."""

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
    options: dict[str, Any] | None = None  # as typed, so that `amend` can read the files again


class Inherited(Event, frozen=True):
    """A new run took over the baseline and the work of an unfinished one."""

    run: str
    summary: str
    trees: Trees
    users: str  # the checkpoint of the tree without the work
    mixed: tuple[str, ...] = ()  # files in which the user has edited the agent's own lines
    first_gate: GateReport | None = None  # if the checks are the same
    byproducts: tuple[str, ...] = ()
    approved: tuple[str, ...] = ()
    brought: str = ""  # with --worktree: the work that the user's tree holds
    batches: Batches = msgspec.field(default_factory=Batches)
    branch_tip: str = ""  # if the new run continues the earlier one's branch
    on_branch: str = ""  # as `users`, with the work that the branch holds


class Amended(Event, frozen=True):
    """The user asked for a new revision of the contract. It waits until no turn is open."""

    contract: Contract
    contract_hash: str
    settings: dict[str, Any] = {}
    skip: tuple[str, ...] = ()
    unskip: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()  # each in a line, which the agent and the judge are shown
    setting_changes: tuple[str, ...] = ()
    reread: Contract | None = None  # what the run's command means now, if its files were read


class Revised(Event, frozen=True):
    """The first amendment that was waiting came into force."""


class BaselineChecked(Event, frozen=True):
    """Checks that the first gate did not run were run on the baseline."""

    report: GateReport
    trees: Trees


class Opened(Event, frozen=True):
    """The run was started again."""

    supervisor: str
    settings: Settings
    trees: Trees
    head: str
    user_changed_tree: bool = False
    resumed: bool = False  # by a person, with a fresh budget
    checkout: str = ""
    root: str = ""  # where the tree is now


class TurnStarted(Event, frozen=True):
    """The agent was started."""

    turn: int
    call: int  # counts every call of an agent, also those that cost no turn
    agent: int = 0  # 0 is the agent; then the fallbacks, then the rivals
    task: str | None = None


class Spent(Event, frozen=True):
    """A model reported usage."""

    usage: Usage
    by: Literal["agent", "judge"]


class TurnEnded(Event, frozen=True):
    """The agent has exited, and the tree was checkpointed."""

    reply: Reply
    tree: str
    changed: int = 0
    paths: tuple[str, ...] = ()  # the first few
    undone: tuple[Finding, ...] = ()


class Gated(Event, frozen=True):
    """The checks and the guard have run."""

    report: GateReport


class Judged(Event, frozen=True):
    """One try at a verdict: on the whole contract if `final`, else on a mode's own question."""

    key: str  # of the tree and the evidence
    judge: str
    verdict: Verdict | None = None
    fault: Fault | None = None
    final: bool = True
    recalled: bool = False
    moved_to: str = ""  # the disk changed meanwhile
    undone: tuple[Finding, ...] = ()
    task: str | None = None  # if the question was whether this task is done


class CounterexamplesRun(Event, frozen=True):
    """The judge's counterexamples were run again, on the checkpoint `work`."""

    trials: tuple[Trial, ...]
    work: str
    moved_to: str = ""  # the disk changed meanwhile
    undone: tuple[Finding, ...] = ()


class Reviewed(Event, frozen=True):
    """The mode has drawn its conclusions from the last turn."""


class TreesMoved(Event, frozen=True):
    """The supervisor changed the tree or the baseline: a revert, a tick, a merge."""

    trees: Trees
    byproducts: tuple[str, ...] = ()  # paths newly seen to be written by a mode's own commands


class RolledBack(Event, frozen=True):
    """The user took the tree back to an earlier turn."""

    turn: int | None  # None undoes the last rollback
    trees: Trees
    before: Trees
    home: str = ""  # as in `Delivered`, if the work had been brought back from a copy


class WaitStarted(Event, frozen=True):
    """A backoff began."""

    until: float
    reason: str


class WaitEnded(Event, frozen=True):
    """The backoff is over, or was cut short."""


class Ticked(Event, frozen=True):
    """Recorded now and then in a long step, so that a crash does not refund the time spent."""


class TimeRanOut(Event, frozen=True):
    """A check or a judge was cut short, because the time budget and its grace are used up."""


class Noted(Event, frozen=True):
    """The agent left a note for later turns."""

    text: str


class GaveUp(Event, frozen=True):
    """The agent said that it cannot continue."""

    reason: str


class Requested(Event, frozen=True):
    """The agent tried an operation that needs approval, and nobody was there to give it."""

    command: str
    rule: str


class SandboxRefused(Event, frozen=True):
    """The sandbox of `--isolate` kept a command from doing these things."""

    refusals: tuple[Refused, ...]


class Told(Event, frozen=True):
    """The user gave a hint."""

    text: str


class Answered(Event, frozen=True):
    """The user's decision on requested commands, or on findings by their keys."""

    approved: bool
    subjects: tuple[str, ...]


class BudgetSet(Event, frozen=True):
    """The user set the total number of turns."""

    turns: int


class HaltAsked(Event, frozen=True):
    """The user, or a signal, asked the run to end."""

    how: Literal["pause", "stop", "cancel", "signal"]
    signal: int = 0


class Ending(Record, frozen=True):
    """How a run or a command ended. `core.endings` makes every one."""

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
    """This start of the run is over."""

    ending: Ending
    tree: str
    head: str


class Hired(Event, frozen=True):
    """A worker starts on a copy of the tree: for a task, an attempt in a race, or a candidate."""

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
    """A worker is finished. Its work is in the checkpoint `work`, and in `trees` if merged."""

    worker: str
    work: str
    trees: Trees | None = None
    rejection: str = ""  # why its task is tried again
    blocked: str = ""  # why its task cannot be done


class Delivered(Event, frozen=True):
    """The work was committed, or brought back from a copy."""

    summary: str
    work: str  # "" if a hook changed it meanwhile
    obstacle: Ending | None = None  # if it could not be
    home: str = ""  # the checkpoint of the user's tree that the copy now matches
    commit: str = ""  # that holds the work, on HEAD or on the branch
    scope: Scope = "all"
    brought: str = ""  # with `home`: the work that the user's tree holds, if not all of it


class EditsSetAside(Event, frozen=True):
    """The edits for a task that was given up were taken out of the tree."""

    task: str
    title: str
    span: Span  # from the work without them to the work with them
    trees: Trees
    patch: str = ""  # the file that holds them, if there were any
    left_in: tuple[str, ...] = ()  # paths in which other work builds on them


class EditsRestored(Event, frozen=True):
    """A task is taken up again, with the edits that were set aside unless they conflict."""

    task: str
    trees: Trees
    conflicts: tuple[str, ...] = ()


class Pulled(Event, frozen=True):
    """The run's copy took in what the user changed in their tree."""

    trees: Trees
    home: str
    brought: str = ""  # the work that the user's tree holds, with those changes


class Notice(Event, frozen=True):
    """A message for whoever is watching. It is never stored."""

    text: str
    kind: Literal["info", "warning", "activity"] = "info"
