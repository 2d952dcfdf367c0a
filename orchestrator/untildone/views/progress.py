"""Progress on stderr."""

import contextlib
import sys
from collections.abc import Iterator

from untildone.core.events import Event
from untildone.core.state import State
from untildone.loop.session import Audience
from untildone.views.headline import GlanceKeeper
from untildone.views.lines import timestamped


@contextlib.contextmanager
def showing_progress(quiet: bool) -> Iterator[Audience]:
    keeper = GlanceKeeper()

    def observe(event: Event, state: State) -> None:
        keeper.observe(event, state)
        if not quiet and (line := timestamped(event, state)):
            with contextlib.suppress(OSError, ValueError):  # a closed stderr must not end the run
                print(line, file=sys.stderr, flush=True)

    yield Audience(observe)
