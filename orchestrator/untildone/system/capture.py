"""Keeping a child's output on disk and in memory, in bounded space however much it prints."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path

from untildone.system.text import plain

LOG_HEAD_BYTES = 16 << 20
LOG_TAIL_BYTES = 1 << 20
LONGEST_LINE_BYTES = 2 << 20


class Tail:
    """A buffer that keeps the last `size` bytes written to it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._chunks: deque[bytes] = deque()
        self._held = 0
        self.seen = 0  # all bytes written, kept or not

    def write(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._held += len(chunk)
        self.seen += len(chunk)
        while self._held - len(self._chunks[0]) >= self._size:
            self._held -= len(self._chunks.popleft())

    def value(self) -> bytes:
        return b"".join(self._chunks)[-self._size :]


class CappedLog:
    """A log file that gets the head of the output as it comes, and the tail when it is closed."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._room = LOG_HEAD_BYTES
        self._tail = Tail(LOG_TAIL_BYTES)

    def write(self, chunk: bytes) -> None:
        head = chunk[: self._room]
        rest = chunk[self._room :]
        if head:
            self._file.write(head)
            self._room -= len(head)
        if rest:
            self._tail.write(rest)

    def close(self) -> None:
        with self._file:
            tail = self._tail.value()
            if cut := self._tail.seen - len(tail):
                self._file.write(f"\n[… {cut:,} bytes cut …]\n".encode())
            self._file.write(tail)


class Lines:
    """Calls `on_line` with each line written to it, and drops lines that are too long to keep.

    Only `\\n` ends a line, because CLIs print a raw U+2028 inside JSON.
    """

    def __init__(self, on_line: Callable[[bytes], None]) -> None:
        self._on_line = on_line
        self._partial = bytearray()
        self._too_long = False

    def write(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            if not self._too_long and (self._partial or piece):
                self._on_line(bytes(self._partial) + piece)
            self._partial.clear()
            self._too_long = False
        self._partial += rest
        if len(self._partial) > LONGEST_LINE_BYTES:
            self._partial.clear()
            self._too_long = True

    def close(self) -> None:
        self.write(b"\n")


def excerpt(path: Path, limit: int) -> str:
    """Return the head and tail of a file in about `limit` bytes, with the cut marked."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(limit)
        file.seek(max(0, size - limit))
        return head_and_tail(head, file.read(limit), size, limit)


def head_and_tail(start: bytes, end: bytes, size: int, limit: int) -> str:
    """Return about `limit` of `size` bytes, given at least that many of their start and end."""
    if size <= limit:
        return plain(start).rstrip()
    head, tail = start[: limit * 2 // 5], end[-(limit * 3 // 5) :]
    # Whole lines read better, and half a secret would escape redaction.
    head = head.rpartition(b"\n")[0] or head
    tail = tail.partition(b"\n")[2] or tail
    cut = size - len(head) - len(tail)
    return f"{plain(head)}\n[… {cut:,} bytes cut …]\n{plain(tail)}".rstrip()
