"""Following a run from another process, by reading its journal."""

import time
from collections.abc import Callable, Iterator

from untildone.core.events import Event
from untildone.core.state import begin
from untildone.store.folders import RunFolder
from untildone.store.journal import Journal
from untildone.store.runs import Run

_POLL_SECONDS = 0.2


def from_the_start(folder: RunFolder) -> Run:
    """The run as it began: catching up then goes through all of its events."""
    started = Run.open(
        folder
    ).state.start  # which also refuses a journal that is damaged or too new
    return Run(folder, begin(started), len(next(Journal(folder.journal).read())))


def follow(run: Run, meanwhile: Callable[[], None] = lambda: None) -> Iterator[Event]:
    """Each new event, until the supervisor is gone. `run.state` keeps step."""
    while True:
        is_live = run.folder.is_live()  # first, so that its last events are not missed
        yield from run.catch_up()
        if not is_live:
            return
        meanwhile()
        time.sleep(_POLL_SECONDS)
