"""Comparing a run's checkpoints. No index or work tree is used, so a live run is not disturbed."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from untildone.errors import StorageError
from untildone.store.folders import RunFolder
from untildone.system.capture import excerpt
from untildone.workspace.objects import ObjectStore

_CHUNK_BYTES = 1 << 20


def stored_checkpoints(folder: RunFolder) -> ObjectStore:
    """Open a run's checkpoints without its index or its work tree, which may be gone."""
    return ObjectStore(folder.project_dir / "shadow")


def changed_paths(folder: RunFolder, before: str, after: str) -> list[str]:
    """Return the paths that differ between two checkpoints."""
    return [change.path for change in stored_checkpoints(folder).changes(before, after)]


def diff_chunks(folder: RunFolder, before: str, after: str, *options: str) -> Iterator[bytes]:
    """Yield a diff of any size in pieces, which end at a line's end where possible."""
    with _diff_file(folder, before, after, *options) as path, path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
            yield chunk


def diff_excerpt(folder: RunFolder, before: str, after: str, limit: int) -> str:
    """Return the head and tail of a diff, in about `limit` characters."""
    if before == after:
        return ""
    try:
        with _diff_file(folder, before, after) as path:
            return excerpt(path, limit)
    except StorageError:
        return "[the checkpoints of this change cannot be read]"


@contextlib.contextmanager
def _diff_file(folder: RunFolder, before: str, after: str, *options: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="untildone-diff-") as scratch:
        path = Path(scratch, "diff")
        stored_checkpoints(folder).write_diff(before, after, path, *options)
        yield path
