"""File locks that the kernel releases when their holder dies."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def try_lock(path: Path, wait_seconds: float = 0.5) -> Iterator[bool]:
    """Try for `wait_seconds` seconds to take the lock, and yield whether we hold it.

    One try is not enough, because another process's `is_locked` holds the lock for a moment.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + wait_seconds
        held = _acquire(descriptor, fcntl.LOCK_EX)
        while not held and time.monotonic() < deadline:
            time.sleep(0.02)
            held = _acquire(descriptor, fcntl.LOCK_EX)
        yield held
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    """Whether a live process holds the lock."""
    try:
        with path.open("rb") as file:
            return not _acquire(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _acquire(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
