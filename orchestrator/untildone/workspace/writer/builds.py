"""Invalidating what was compiled from a tree, so that a check runs the source as it is now."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from untildone.workspace.writer import disk


def forget_bytecode(root: Path, sources: Iterable[str]) -> None:
    """Delete the cached bytecode of the Python files among `sources`, where that is possible.

    Python trusts it by size and whole-second time, so a quick edit could run stale code.
    """
    for path in sources:
        source = root / path
        cache = source.parent / "__pycache__"
        with contextlib.suppress(OSError):
            if path.endswith(".py") and _is_inside(root, cache) and disk.is_folder(cache):
                for cached in cache.iterdir():
                    if cached.name.startswith(f"{source.stem}.") and cached.suffix == ".pyc":
                        cached.unlink()
                cache.rmdir()  # if it is empty now


def remove_bytecode(root: Path, cached_files: Iterable[str]) -> None:
    """Delete these cached files, which must not be run. Raises `WriteFailed` if one stays."""
    for path in cached_files:
        file = root / path
        with disk.explained(f"remove {path}", "Python might run it in place of its source."):
            if file.parent.is_symlink():  # the cache lies elsewhere, so only the link is ours
                file.parent.unlink()
            elif _is_inside(root, file):
                file.unlink(missing_ok=True)


def backdate(root: Path, paths: Iterable[str]) -> None:
    """Make these build products older than any source, so that make builds them again."""
    for path in paths:
        with disk.explained(f"set the time of {path}", "make might take it for up to date."):
            if _is_inside(root, root / path):
                os.utime(root / path, (1, 1), follow_symlinks=False)


def _is_inside(root: Path, file: Path) -> bool:
    return Path(os.path.realpath(file.parent)).is_relative_to(root)
