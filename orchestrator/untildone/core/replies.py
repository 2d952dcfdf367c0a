"""The results of calling an agent or a judge."""

from typing import Literal

from msgspec.structs import replace

from untildone.contract.model import Record

FaultKind = Literal[
    "login", "credit", "missing", "limit", "transient", "context", "denied", "other"
]
Cut = Literal["timeout", "budget", "halt", "crash"]


class Usage(Record, frozen=True):
    """The cost and tokens of one or more calls."""

    cost: float | None = None  # an estimate in dollars; None where nothing reported one
    tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        is_unknown = self.cost is None and other.cost is None
        cost = None if is_unknown else (self.cost or 0) + (other.cost or 0)
        return Usage(cost, self.tokens + other.tokens)

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(other.cost and -other.cost, -other.tokens)

    def beyond(self, earlier: "Usage") -> "Usage":
        """Return what was used since the total was `earlier`."""
        cost = None if self.cost is None else max(0.0, self.cost - (earlier.cost or 0))
        return Usage(cost, max(0, self.tokens - earlier.tokens))


class Fault(Record, frozen=True):
    """Why a model could not work or could not answer."""

    kind: FaultKind
    message: str
    remedy: str = ""
    resets_at: float | None = None

    @property
    def is_fatal(self) -> bool:
        """Whether only the user can fix it."""
        return self.kind in ("login", "credit", "missing")

    @property
    def passes_with_time(self) -> bool:
        """Whether a later try may succeed."""
        return self.kind in ("limit", "transient")


class Conversation(Record, frozen=True):
    """An agent's session, which a later turn can resume."""

    id: str
    usage: Usage = Usage()  # so far: some CLIs report totals over all resumes


class Reply(Record, frozen=True):
    """One call of an agent. All that it says is a claim."""

    exit_code: int = 0
    seconds: float = 0.0
    message: str = ""
    fault: Fault | None = None
    cut: Cut | None = None
    conversation: Conversation | None = None
    model: str = ""
    blocked: str = ""  # the reason it gave up
    claims_done: bool = False
    denied: tuple[str, ...] = ()  # the last few shell commands that its CLI did not let it run

    @property
    def is_clean(self) -> bool:
        """Whether the agent ended by itself, with no error and without giving up."""
        return not (self.exit_code or self.fault or self.cut or self.blocked)


class Trial(Record, frozen=True):
    """A command of the judge's, and what came of it in a disposable copy of the tree."""

    command: str
    summary: str  # one line: "exit 1", "timed out after 2m", "not run: it needs approval"
    exit_code: int | None = None  # None if it did not run to its end
    output: str = ""  # head and tail, without secrets
    seconds: float = 0.0
    images: tuple[str, ...] = ()  # the paths of those that it wrote, as kept with the run's logs
    service_log: str = ""  # what the services printed meanwhile

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class Ruling(Record, frozen=True):
    """The judge's answer on one criterion."""

    id: str
    passed: bool
    evidence: str = ""
    quote: str = ""
    tried: tuple[int, ...] = ()  # those of `Verdict.tried` that are its evidence, counted from 1


class Verdict(Record, frozen=True):
    """The judge's answer on the whole question."""

    done: bool
    reason: str
    rulings: tuple[Ruling, ...] = ()
    tried: tuple[Trial, ...] = ()  # what the judge had run before it ruled, in order
    counterexample: Trial | None = None  # of a refusal: a command that was seen to fail
    withdraws: bool = False  # it says that an earlier counterexample does not stand
    not_shown: tuple[str, ...] = ()  # changed files whose diff was cut, and not asked for

    def ruling(self, item: str) -> Ruling | None:
        return next((ruling for ruling in self.rulings if ruling.id == item), None)

    def tried_for(self, item: str) -> tuple[Trial, ...]:
        """Return the commands that are the evidence for one criterion."""
        ruling = self.ruling(item)
        return tuple(self.tried[number - 1] for number in ruling.tried) if ruling else ()

    def without_images(self) -> "Verdict":
        """Return the verdict for a record that outlasts the logs, which hold the images."""
        example = self.counterexample and replace(self.counterexample, images=())
        tried = tuple(replace(trial, images=()) for trial in self.tried)
        return replace(self, tried=tried, counterexample=example)
