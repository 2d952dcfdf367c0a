"""Finding and ending the processes that we started. Only `adopt_orphans` needs Linux."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Mapping

# A variable that every process we start inherits. It holds marks, separated by spaces.
MARKER = "UNTILDONE_KEEPER"
_PR_SET_CHILD_SUBREAPER = 36
_LONGEST_KILL_SECONDS = 5


def adopt_orphans() -> bool:
    """Make orphaned descendants our children. If this returns False, `sweep` needs the marker."""
    if sys.platform != "linux" or os.environ.get("UNTILDONE_NO_SUBREAPER"):
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def has_children() -> bool:
    """Reap the children that have exited, and return whether any still runs."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def is_marked(environment: Mapping[str, str], marker: str) -> bool:
    """Whether the environment has the marker, which is `SUPERVISOR` or `SUPERVISOR-KEEPER`.

    Only whole ids match, so that a damaged marker cannot match someone else's process.
    """
    marks = environment.get(MARKER, "").split()
    return any(marker in (mark, mark.partition("-")[0]) for mark in marks)


def started_by_us(*, descendants: bool, marker: str | None, session: int | None = None) -> set[int]:
    """Return the live processes that descend from this one, have `marker`, or are in `session`."""
    import psutil

    found: set[int] = set()
    if descendants:
        found.update(child.pid for child in psutil.Process().children(recursive=True))
    if marker is not None:
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == session or is_marked(process.environ(), marker):
                    found.add(process.pid)
    return {pid for pid in found if pid != os.getpid() and _is_alive(pid)}


def _is_alive(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def sweep(
    *, descendants: bool, marker: str | None, session: int | None = None, grace: float = 0
) -> None:
    """End the processes that `started_by_us` finds: SIGTERM, then SIGKILL after `grace` seconds."""
    began = time.monotonic()
    signalled: set[int] = set()
    while pids := started_by_us(descendants=descendants, marker=marker, session=session):
        waited = time.monotonic() - began
        if waited > grace + _LONGEST_KILL_SECONDS:
            return  # what remains is another user's, or is stuck in the kernel
        if waited >= grace:
            _signal_each(pids, signal.SIGKILL)
        else:
            _signal_each(pids - signalled, signal.SIGTERM)
        signalled |= pids
        time.sleep(0.01)


def _signal_each(pids: set[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)
