"""What `decide` can ask the driver to do. The other answer that it gives is an `Ending`."""

from untildone.contract.model import Record
from untildone.core.events import Ending, Hired


class TakeTurn(Record, frozen=True):
    agent: int = 0
    task: str | None = None
    fresh_context: bool = False


class FinishTurn(Record, frozen=True):
    """A turn is under way. After a crash, what it left has yet to be recorded."""


class RunGate(Record, frozen=True):
    pass


class Review(Record, frozen=True):
    pass


class AskJudge(Record, frozen=True):
    pass


class Wait(Record, frozen=True):
    until: float
    reason: str


class Supersede(Record, frozen=True):
    """This run is over, and the same command should start a new one."""

    reason: str
    ending: Ending  # the one that it keeps


class Deliver(Record, frozen=True):
    """Commit the proved work, or bring it back from an isolated tree."""


Work = TakeTurn | FinishTurn | RunGate | Review | AskJudge


class Hire(Record, frozen=True):
    hired: Hired


class Delegate(Record, frozen=True):
    worker: str
    step: Work


class Collect(Record, frozen=True):
    """Take in a worker's result, or with `blocked` give its task up."""

    worker: str
    blocked: str = ""


class AwaitWorkers(Record, frozen=True):
    pass


Step = Work | Wait | Deliver | Hire | Delegate | Collect | AwaitWorkers | Supersede | Ending
