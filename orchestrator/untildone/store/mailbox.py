"""Messages between processes as files in a folder: the one channel that every agent's sandbox allows."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from untildone.system.paths import write_atomically

LARGEST_MESSAGE_BYTES = 256 << 10


def post(folder: Path, message: bytes) -> Path:
    letter = folder / f"{time.time_ns()}-{os.getpid()}.msg"
    write_atomically(letter, message)
    return letter


def collect(folder: Path) -> Iterator[tuple[Path, bytes]]:
    """Each message, oldest first. It is removed once the caller has dealt with it, so a crash loses none."""
    for letter, message in peek(folder):
        yield letter, message
        with contextlib.suppress(OSError):
            letter.unlink()


def peek(folder: Path) -> Iterator[tuple[Path, bytes]]:
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".msg"))
    except OSError:
        return
    for letter in (folder / name for name in names):
        message = b""
        with (
            contextlib.suppress(OSError),
            open(os.open(letter, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file,
        ):
            message = file.read(LARGEST_MESSAGE_BYTES) or b""
        yield letter, message


def answer(letter: Path, reply: bytes) -> None:
    with contextlib.suppress(OSError):  # the sender may have removed the folder
        write_atomically(letter.with_suffix(".reply"), reply)


def await_answer(letter: Path, timeout: float) -> bytes | None:
    reply = letter.with_suffix(".reply")
    deadline = time.monotonic() + timeout
    while not reply.exists():
        if time.monotonic() > deadline:
            return None
        time.sleep(0.02)
    try:
        return reply.read_bytes()
    finally:
        reply.unlink()
