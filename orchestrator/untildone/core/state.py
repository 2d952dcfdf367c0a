"""All that is known of a run: the sum of its events. Its size does not grow with the number of turns."""

from typing import Literal

from msgspec.structs import replace

from untildone.contract.model import Contract, Record, Settings, Task
from untildone.core.backoff import Backoff
from untildone.core.events import (
    Delivered,
    Ending,
    HaltAsked,
    Hired,
    Requested,
    Started,
    Trees,
    WaitStarted,
)
from untildone.core.gate_report import Finding, GateReport
from untildone.core.policies.measure.state import MeasureState
from untildone.core.policies.tasks.board import Board
from untildone.core.progress import Progress
from untildone.core.replies import Conversation, Reply, Usage, Verdict


class Spend(Record, frozen=True):
    turns: int = 0
    seconds: float = 0.0  # without waits for limits, and without the time between starts
    usage: Usage = Usage()


class Caps(Record, frozen=True):
    """The totals at which the run stops."""

    turns: int
    seconds: float
    cost: float | None
    tokens: int | None


class Turn(Record, frozen=True):
    number: int
    call: int
    agent: int = 0
    task: str | None = None
    reply: Reply | None = None  # None while it runs
    changed: int = 0
    paths: tuple[str, ...] = ()
    undone: tuple[Finding, ...] = ()
    answers: str = ""  # why the turn before gave up, which the user has since answered
    counts: bool = True  # toward a stall
    result: str = ""  # the gate's answer, in a line; "" until it has run


class Note(Record, frozen=True):
    turn: int
    text: str


class RejectedMerge(Record, frozen=True):
    """Of a task whose worker's result was not merged."""

    base: str
    work: str
    beside: tuple[str, ...]  # the tasks that were merged while it was at work
    times: int  # in a row, with no other task merged between


class State(Record, frozen=True):
    start: Started
    settings: Settings
    trees: Trees
    now: float
    supervisor: str
    head: str
    checkout: str = ""

    # What is owed before the next turn.
    stage: Literal["turn", "gate", "rest"] = "gate"
    review_due: bool = True

    spend: Spend = Spend()
    granted_at: Spend = Spend()  # the spend when the budget was last renewed
    turn_cap: int | None = None  # set by `untildone budget`
    calls: int = 0
    waited: float = 0.0  # since the last start
    wait: WaitStarted | None = None

    history: tuple[Turn, ...] = ()  # the last few
    conversations: dict[int, Conversation] = {}  # noqa: RUF012 (msgspec copies an empty default)
    agent_trouble: dict[int, Backoff] = {}  # noqa: RUF012
    instant_failures: int = 0
    notes: tuple[Note, ...] = ()
    told: tuple[Note, ...] = ()
    undone: tuple[Finding, ...] = ()  # the last few; some may have been the user's own edits

    first_gate: GateReport | None = None
    gate: GateReport | None = None
    earlier_gate: GateReport | None = None  # before the last turn
    byproducts: tuple[str, ...] = ()
    finding_counts: dict[str, int] = {}  # noqa: RUF012
    verdict: Verdict | None = None  # on `gate`
    verdicts: dict[str, Verdict] = {}  # noqa: RUF012
    judge_trouble: Backoff | None = None
    progress: Progress = Progress()
    board: Board = Board()
    lab: MeasureState = MeasureState()

    gave_up: str = ""  # in the last turn, and why
    request: Requested | None = None
    approved: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    answered: bool = False  # the user has acted since the last turn began

    halt: HaltAsked | None = None
    cancelled: bool = False
    ending: Ending | None = None
    standing: Ending | None = None  # an earlier ending that this start gives no reason to change
    recheck: Ending | None = None  # an earlier ending that this start tests against the gate
    ended_head: str = ""
    previous_ending: Ending | None = None  # of the start before this one, until a turn begins
    delivered: Delivered | None = None
    deliveries: int = 0  # since the last start
    commit: str = ""  # the last that held the work
    brought: str = ""  # with --worktree: the work that the user's tree holds
    home: str = ""  # with --worktree: the user's tree as last seen
    pulls: int = 0  # since the last turn or start

    workers: dict[str, "State"] = {}  # noqa: RUF012
    hired: Hired | None = None  # set in a worker's own state
    merged_meanwhile: tuple[
        str, ...
    ] = ()  # the tasks that other workers closed since this one was hired
    setbacks: dict[str, RejectedMerge] = {}  # noqa: RUF012 (by task)

    @property
    def contract(self) -> Contract:
        return self.start.contract

    @property
    def last_turn(self) -> Turn | None:
        return self.history[-1] if self.history else None

    @property
    def last_reply(self) -> Reply | None:
        return self.history[-1].reply if self.history else None

    @property
    def task(self) -> Task | None:
        """The task of the running or last turn."""
        return self.board.get(self.last_turn.task) if self.last_turn else None

    @property
    def green_at_start(self) -> bool:
        return (
            self.contract.kind == "dev"
            and self.first_gate is not None
            and self.first_gate.checks_pass
        )

    @property
    def caps(self) -> Caps:
        base, settings = self.granted_at, self.settings
        return Caps(
            self.turn_cap or base.turns + settings.max_turns,
            base.seconds + settings.max_time,
            settings.max_cost and (base.usage.cost or 0) + settings.max_cost,
            settings.max_tokens and base.usage.tokens + settings.max_tokens,
        )


def begin(event: Started) -> State:
    trees = Trees.at_rest(event.tree)
    board = Board(event.contract.tasks)
    state = State(
        event, event.settings, trees, event.at, event.supervisor, event.head, event.checkout
    )
    return replace(state, board=board, home=event.tree)
