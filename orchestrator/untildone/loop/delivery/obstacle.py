"""What keeps work from being handed over."""

import contextlib
from collections.abc import Iterator, Sequence

from untildone.core import endings
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.phrases import RESUME
from untildone.errors import WriteConflict, WriteFailed


class Obstacle(Exception):
    """Raised where delivery cannot continue. `reason` is a clause in which "it" is the work."""

    def __init__(self, reason: str, need: str, outcome: Outcome = Outcome.BLOCKED) -> None:
        self.reason = reason
        self.need = need
        self.outcome = outcome

    def ending(self, achieved: str = "the work is proved") -> Ending:
        """Return the ending of a run that has `achieved` something, and cannot hand it over."""
        return endings.undeliverable(achieved, self.reason, self.need, self.outcome)


def conflict_with_edits(paths: Sequence[str]) -> Obstacle:
    need = (
        f"`untildone diff` shows the work. Undo or move your edits to those files, then {RESUME}."
    )
    return Obstacle(f"it conflicts with your edits to {', '.join(paths[:5])}", need)


@contextlib.contextmanager
def failed_writes_as_obstacle() -> Iterator[None]:
    """Raise an `Obstacle` if the work cannot be written to the user's tree."""
    try:
        yield
    except WriteConflict as conflict:
        reason = f"none of it was written to your tree, because {conflict.obstacles}"
        need = f"`untildone diff` shows the work. Move away what is in its way, then {RESUME}."
        raise Obstacle(reason, need) from conflict
    except WriteFailed as failure:
        reason = f"it is not in your tree. {failure.cause.removesuffix('.')}"
        raise Obstacle(reason, failure.remedy, Outcome(failure.outcome)) from failure
