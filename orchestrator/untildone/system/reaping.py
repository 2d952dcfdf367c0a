"""Finding and ending the processes that we started. The Linux-only part is `adopt_orphans`."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Mapping

MARKER = "UNTILDONE_KEEPER"
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> bool:
    """Have orphaned descendants become our children. Where that fails, `sweep` needs the marker."""
    if sys.platform != "linux" or os.environ.get("UNTILDONE_NO_SUBREAPER"):
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def has_children() -> bool:
    """Collect the dead, and say whether any child still runs."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def is_marked(environment: Mapping[str, str], marker: str) -> bool:
    """Only whole marks count, `SUPERVISOR` or `SUPERVISOR-KEEPER`: a damaged marker must not match a stranger."""
    return any(
        marker in (mark, mark.partition("-")[0]) for mark in environment.get(MARKER, "").split()
    )


def started_by_us(*, descendants: bool, marker: str | None, session: int | None = None) -> set[int]:
    """Live processes below this one, or carrying `marker` in their environment, or in `session`."""
    import psutil

    found = (
        {child.pid for child in psutil.Process().children(recursive=True)} if descendants else set()
    )
    if marker is not None:
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == session or is_marked(process.environ(), marker):
                    found.add(process.pid)
    for pid in list(found):
        with contextlib.suppress(psutil.Error):
            if pid != os.getpid() and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                continue
        found.discard(pid)
    return found


def sweep(
    *, descendants: bool, marker: str | None, session: int | None = None, grace: float = 0
) -> None:
    """SIGTERM, then SIGKILL once `grace` seconds are over, until nothing is left."""
    began = time.monotonic()
    asked: set[int] = set()
    while pids := started_by_us(descendants=descendants, marker=marker, session=session):
        waited = time.monotonic() - began
        if waited > grace + 5:  # another user's, or stuck in the kernel: no signal of ours ends it
            return
        for pid in pids if waited >= grace else pids - asked:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL if waited >= grace else signal.SIGTERM)
        asked |= pids
        time.sleep(0.01)
