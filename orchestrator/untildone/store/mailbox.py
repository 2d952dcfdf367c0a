"""Messages between processes, as files in a folder. Every agent's sandbox allows that channel."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from untildone.system.paths import write_atomically

LARGEST_MESSAGE_BYTES = 256 << 10


def post(folder: Path, message: bytes) -> Path:
    """Put a message in the folder, and return its file."""
    file = folder / f"{time.time_ns()}-{os.getpid()}.msg"
    write_atomically(file, message)
    return file


def collect(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """Like `peek`, but remove each message after the caller handles it, so a crash loses none."""
    for file, message in peek(folder):
        yield file, message
        with contextlib.suppress(OSError):
            file.unlink()


def peek(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield each message's file and content, oldest first. An unreadable message is empty."""
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".msg"))
    except OSError:
        return
    for name in names:
        yield folder / name, _read(folder / name)


def _read(file: Path) -> bytes:
    # An agent can write to the folder, so follow no link and wait on no named pipe.
    try:
        with open(os.open(file, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            return opened.read(LARGEST_MESSAGE_BYTES) or b""
    except OSError:
        return b""


def answer(message_file: Path, reply: bytes) -> None:
    """Write the reply to a message."""
    with contextlib.suppress(OSError):  # the sender may have removed the folder
        write_atomically(message_file.with_suffix(".reply"), reply)


def await_answer(message_file: Path, timeout: float) -> bytes | None:
    """Wait for the reply to a message, remove it and return it. Return None after the timeout."""
    reply = message_file.with_suffix(".reply")
    deadline = time.monotonic() + timeout
    while not reply.exists():
        if time.monotonic() > deadline:
            return None
        time.sleep(0.02)
    try:
        return reply.read_bytes()
    finally:
        reply.unlink()
