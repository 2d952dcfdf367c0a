"""Hash whole files, and skip those that cannot have changed since they were last hashed."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from untildone.gate.context import GateContext
from untildone.gate.guard import records

UNREADABLE = "unreadable"
SPECIAL = "not a regular file"
# A second write within one tick of a file system's clock leaves the change time as it was.
_COARSEST_CLOCK_NS = 2_000_000_000


class _Cached(NamedTuple):
    size: int
    inode: int
    changed_ns: int
    digest: str


def digests(context: GateContext, paths: Iterable[str]) -> dict[str, str]:
    """Return a digest of each of `paths` that exists, following links."""
    workspace = context.workspace
    if context.is_in_users_tree:
        cache_file = records.of_project(workspace.project, "hashes")
    else:
        cache_file = records.of_run(context, "hashes")
    old_cache = records.load(cache_file, dict[str, _Cached]) or {}
    cache = {}
    found = {}
    for path in paths:
        began_ns = time.time_ns()
        entry = _look_up(workspace.root / path, old_cache.get(path))
        if entry is None:
            continue
        found[path] = entry.digest
        if began_ns - entry.changed_ns > _COARSEST_CLOCK_NS and entry.digest != UNREADABLE:
            cache[path] = entry
    if cache and cache != old_cache:
        records.save(cache_file, cache)
    return found


def _look_up(file: Path, cached: _Cached | None) -> _Cached | None:
    try:
        status = os.stat(file)
    except PermissionError:
        return _Cached(0, 0, 0, UNREADABLE)
    except OSError:
        return None
    identity = (status.st_size, status.st_ino, status.st_ctime_ns)
    if cached and cached[:3] == identity:
        return cached
    return _Cached(*identity, _digest(file, status.st_mode))


def _digest(file: Path, mode: int) -> str:
    if not stat.S_ISREG(mode):  # reading a pipe or a device may never end
        return SPECIAL
    try:
        with file.open("rb") as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return UNREADABLE
    return f"{content} executable" if mode & stat.S_IXUSR else content
