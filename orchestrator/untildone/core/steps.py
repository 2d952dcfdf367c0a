"""What `next_step` can ask the driver to do. Its only other answer is an `Ending`."""

from untildone.contract.model import Record
from untildone.core.events import Ending, Hired


class TakeTurn(Record, frozen=True):
    """Run the agent once."""

    agent: int = 0
    task: str | None = None
    fresh_context: bool = False


class FinishTurn(Record, frozen=True):
    """Record what a turn left, after a crash cut it short."""


class RunGate(Record, frozen=True):
    """Run the checks and the guard on the tree as it is."""


class Revise(Record, frozen=True):
    """Put an amendment into force."""


class CheckBaseline(Record, frozen=True):
    """Run the checks without the run's work, to learn how they stood at the start."""


class Review(Record, frozen=True):
    """Let the mode act on the last turn and gate."""


class AskJudge(Record, frozen=True):
    """Ask the judge for a verdict on the whole contract."""


class Wait(Record, frozen=True):
    """Do nothing until a backoff is over."""

    until: float
    reason: str


class Supersede(Record, frozen=True):
    """End this run, so that the same command starts a new one."""

    reason: str
    ending: Ending  # the one that it keeps


class Deliver(Record, frozen=True):
    """Commit the proved work, or bring it back from a copy."""


class CommitBatch(Record, frozen=True):
    """Commit the work of the first task or gain that has closed."""


class SetEditsAside(Record, frozen=True):
    """Take the edits for a task that was given up out of the tree."""

    title: str


class RestoreEdits(Record, frozen=True):
    """Put the edits that were set aside for a task into the tree again."""

    task: str


# The steps that a worker can perform as well as the run.
LoopStep = TakeTurn | FinishTurn | RunGate | Review | AskJudge | SetEditsAside | RestoreEdits


class Hire(Record, frozen=True):
    """Start a worker."""

    hired: Hired


class Delegate(Record, frozen=True):
    """Have a worker perform a step."""

    worker: str
    step: LoopStep


class Collect(Record, frozen=True):
    """Merge a worker's result, or with `blocked` give its task up."""

    worker: str
    blocked: str = ""


class AwaitWorkers(Record, frozen=True):
    """Wait until some worker has finished its step."""


WorkerStep = Hire | Delegate | Collect | AwaitWorkers
DeliveryStep = Deliver | CommitBatch
Step = LoopStep | WorkerStep | DeliveryStep | Revise | CheckBaseline | Wait | Supersede | Ending
