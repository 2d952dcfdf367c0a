"""What `decide` can ask the driver to do. The other answer that it gives is an `Ending`."""

from dataclasses import dataclass

from untildone.core.events import Ending, Hired


@dataclass(frozen=True)
class TakeTurn:
    agent: int = 0
    task: str | None = None
    fresh_context: bool = False


@dataclass(frozen=True)
class FinishTurn:
    """A turn is under way. After a crash, what it left has yet to be recorded."""


@dataclass(frozen=True)
class RunGate:
    pass


@dataclass(frozen=True)
class Review:
    pass


@dataclass(frozen=True)
class AskJudge:
    pass


@dataclass(frozen=True)
class Wait:
    until: float
    reason: str


@dataclass(frozen=True)
class Supersede:
    """This run is over, and the same command should start a new one."""

    reason: str
    ending: Ending  # the one that it keeps


@dataclass(frozen=True)
class Deliver:
    """Commit the proved work, or bring it back from an isolated tree."""


Work = TakeTurn | FinishTurn | RunGate | Review | AskJudge


@dataclass(frozen=True)
class Hire:
    hired: Hired


@dataclass(frozen=True)
class Delegate:
    worker: str
    step: Work


@dataclass(frozen=True)
class Collect:
    """Take in a worker's result, or with `blocked` give its task up."""

    worker: str
    blocked: str = ""


@dataclass(frozen=True)
class AwaitWorkers:
    pass


Step = Work | Wait | Deliver | Hire | Delegate | Collect | AwaitWorkers | Supersede | Ending
