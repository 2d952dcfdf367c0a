"""What keeps proved work from being handed over."""

import contextlib
from collections.abc import Iterator, Sequence

from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.phrases import listed
from untildone.errors import WriteConflict, WriteFailed


class Obstacle(Exception):
    """Raised where delivery cannot continue. The run ends with its `ending`."""

    def __init__(self, outcome: Outcome, reason: str, need: str) -> None:
        self.ending = Ending(outcome, f"the work is proved, but {reason}", need)


def conflict_with_user(paths: Sequence[str]) -> Obstacle:
    """Return the obstacle for work that does not merge with the user's edits."""
    need = (
        "`untildone diff` shows the work. Undo or move your edits to those files, "
        "then `untildone resume`."
    )
    return Obstacle(Outcome.BLOCKED, f"it conflicts with your edits to {listed(paths)}", need)


@contextlib.contextmanager
def failed_writes_as_obstacle() -> Iterator[None]:
    """Raise an `Obstacle` if the work cannot be written to the user's tree."""
    try:
        yield
    except WriteConflict as conflict:
        reason = f"none of it was written to your tree, because {conflict.obstacles}"
        need = "`untildone diff` shows the work. Move away what is in its way, then `untildone resume`."
        raise Obstacle(Outcome.BLOCKED, reason, need) from conflict
    except WriteFailed as failure:
        reason = f"it is not in your tree. {failure.cause.removesuffix('.')}"
        raise Obstacle(Outcome(failure.outcome), reason, failure.remedy) from failure
