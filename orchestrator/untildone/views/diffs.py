"""What changed between two checkpoints. Only objects are read, so a live run's index is never touched."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from untildone.errors import StorageError
from untildone.system.capture import excerpt
from untildone.system.checkpoints import Checkpoints
from untildone.system.store import RunFolder


def checkpoints_of(folder: RunFolder) -> Checkpoints:
    """For reading alone: it has neither the run's index nor the work tree, which may be gone."""
    shadow = folder.project_dir / "shadow"
    return Checkpoints(shadow, shadow, index="no-index")


@contextlib.contextmanager
def diff_file(folder: RunFolder, before: str, after: str, *options: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="untildone-diff-") as scratch:
        checkpoints_of(folder).write_diff(before, after, target := Path(scratch) / "diff", *options)
        yield target


def diff_excerpt(folder: RunFolder, before: str, after: str, limit: int) -> str:
    if before == after:
        return ""
    try:
        with diff_file(folder, before, after) as file:
            return excerpt(file, limit)
    except StorageError:
        return "[the checkpoints of this change cannot be read]"
