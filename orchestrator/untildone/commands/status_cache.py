"""Writing the cache that lets `status` answer without a replay."""

import contextlib
import os
import time
from pathlib import Path

from untildone.core.events import Event, Gated, Notice, Relayed, TurnEnded, TurnStarted
from untildone.core.state import State
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.views import sanitize
from untildone.views.status.cache import CACHE_FILE, CachedStatus
from untildone.views.status.line import status_of

_ACTIVITIES_PER_SECOND = 20


class StatusCacheWriter:
    """Observes a run in the supervisor's process, and keeps its cached status up to date."""

    def __init__(self) -> None:
        self.folder: RunFolder | None = None  # of the run that was last observed
        self._status: CachedStatus | None = None
        self._second = 0
        self._activities_this_second = 0

    def observe(self, event: Event, state: State) -> None:
        """Take an event and the state after it."""
        if self.folder is None or self.folder.id != state.start.run:
            project = Project(Path(state.start.root))
            self.folder = RunFolder(project.path / "lanes" / state.settings.lane / state.start.run)
        worker = ""
        if isinstance(event, Relayed):
            worker, event = event.worker, event.event
        if not isinstance(event, Notice):
            self._update(self.folder, worker, event, state)
        elif event.kind == "activity" and self._status and not self._is_too_frequent():
            self._status.activity[worker] = sanitize.line(event.text)
            _save(self._status, self.folder)

    def _update(self, folder: RunFolder, worker: str, event: Event, state: State) -> None:
        with contextlib.suppress(OSError):
            status = status_of(state, folder.journal.stat().st_size)
            if self._status:
                status.activity = self._status.activity
            if isinstance(event, TurnStarted | TurnEnded | Gated):
                status.activity.pop(worker, None)
            self._status = status
            _save(status, folder)

    def _is_too_frequent(self) -> bool:
        second = int(time.monotonic())
        if second == self._second:
            self._activities_this_second += 1
        else:
            self._second = second
            self._activities_this_second = 0
        return self._activities_this_second > _ACTIVITIES_PER_SECOND


def rebuild_status(folder: RunFolder) -> CachedStatus:
    """Compute a run's status by replay, and cache it unless a live supervisor does."""
    size = folder.journal.stat().st_size  # first: if the journal grows, the cache is merely stale
    status = status_of(Run.open(folder).state, size)
    if not folder.is_live():
        _save(status, folder)
    return status


def _save(status: CachedStatus, folder: RunFolder) -> None:
    # Written in place, because a rename costs a disk flush on some file systems.
    with contextlib.suppress(OSError):  # without the cache, `status` is only slower
        descriptor = os.open(folder.path / CACHE_FILE, os.O_WRONLY | os.O_CREAT, 0o600)
        with open(descriptor, "wb", buffering=0) as file:
            file.write(status.to_bytes())
