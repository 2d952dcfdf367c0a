"""What `decide` can ask the driver to do. The other answer that it gives is an `Ending`."""

from dataclasses import dataclass

from untildone.core.events import Ending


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


Step = TakeTurn | FinishTurn | RunGate | Review | AskJudge | Wait | Supersede | Ending
