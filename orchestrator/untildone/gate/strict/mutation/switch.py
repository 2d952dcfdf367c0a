"""The folder without which a mutant behaves as the real code, and in which it leaves its marks."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from untildone.system.paths import private_dir
from untildone.system.watchdog import if_killed


class Marks(NamedTuple):
    """What a mutant has reported. The runtimes name a file after each field."""

    loaded: bool = False  # its file was, in a language that can tell
    entered: bool = False  # the function was called
    reached: bool = False  # one of the mutated places was
    changed: bool = False  # a value or an effect there was really other than it should be
    spent: bool = False  # it made so many faults that it stopped making them

    @classmethod
    def in_folder(cls, folder: Path) -> "Marks":
        return cls(*(os.path.lexists(folder / name) for name in cls._fields))


@contextlib.contextmanager
def switched_on(parent: Path) -> Iterator[Path]:
    """Yield a new folder, which is gone after the block even if this process is killed."""
    # Never the same name twice: go would repeat a cached result, without the marks.
    folder = private_dir(parent / os.urandom(8).hex())
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with if_killed(["rm", "-rf", "--", str(folder)], descriptor):
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.close(descriptor)
