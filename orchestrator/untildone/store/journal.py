"""An append-only file of lines that survives a torn last line."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from untildone.errors import StorageError

_SYNC_EVERY_SECONDS = 1.0


class Journal:
    """A journal file, and how far it has been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0  # the end of the last whole line read or written
        self._synced = 0.0

    def read(self) -> Iterator[bytes]:
        """Yield the whole lines after `offset`. A line with no end is unfinished, or torn."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self.offset += len(line)
                yield line

    def append(self, line: bytes, *, sync: bool = False) -> None:
        """Add a line. Needs the run's lock, and every line read: the rest is dropped as torn."""
        try:
            with self.path.open("ab") as file:
                if file.tell() > self.offset:
                    file.truncate(self.offset)
                file.write(line + b"\n")
                file.flush()
                if sync or time.monotonic() - self._synced > _SYNC_EVERY_SECONDS:
                    os.fsync(file.fileno())
                    self._synced = time.monotonic()
        except OSError as error:
            raise StorageError(
                f"Cannot write the journal {self.path}: {error.strerror}.",
                "Free some disk space, then run the same command again: the run continues.",
            ) from error
        self.offset += len(line) + 1
