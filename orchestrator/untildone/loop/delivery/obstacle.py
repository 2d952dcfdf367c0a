"""What keeps proved work from being handed over."""

import contextlib
from collections.abc import Iterator

from untildone.core import endings
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.errors import WriteConflict, WriteFailed


class Obstacle(Exception):
    """Raised where delivery cannot continue. The run ends with its `ending`."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


@contextlib.contextmanager
def failed_writes_as_obstacle() -> Iterator[None]:
    """Raise an `Obstacle` if the work cannot be written to the user's tree."""
    try:
        yield
    except WriteConflict as conflict:
        reason = f"none of it was written to your tree, because {conflict.obstacles}"
        need = (
            "`untildone diff` shows the work. Move away what is in its way, "
            "then `untildone resume`."
        )
        raise Obstacle(endings.undeliverable(reason, need)) from conflict
    except WriteFailed as failure:
        reason = f"it is not in your tree. {failure.cause.removesuffix('.')}"
        ending = endings.undeliverable(reason, failure.remedy, Outcome(failure.outcome))
        raise Obstacle(ending) from failure
