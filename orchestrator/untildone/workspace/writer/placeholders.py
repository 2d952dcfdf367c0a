"""Placeholders for missing paths, because a sandbox on Linux can only protect what exists.

In the tree each is an empty folder, which git does not see. Elsewhere a file's placeholder is a
file that says nothing. A placeholder is known by its modification time, so one that somebody writes
to becomes theirs, and one that a crash has left is removed next time. Sandboxes share them: each
holds a lock, and the last one removes it.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_MARK_SECONDS = 86400
_EMPTY_FILES = {".json": b"{}\n", ".jsonc": b"{}\n", ".toml": b"", ".md": b"", ".env": b""}


@contextlib.contextmanager
def standing(paths: Iterable[Path], root: Path) -> Iterator[None]:
    """Make each path exist for the length of the block, if its folder does."""
    with contextlib.ExitStack() as stack:
        for path in paths:
            with contextlib.suppress(OSError):  # then it is moved away afterwards instead
                stack.enter_context(_held(path, _content(path, root)))
        yield


def _content(path: Path, root: Path) -> bytes | None:
    """Return the content of a path's placeholder, or None for a folder."""
    if path.name == "commondir":  # git would stop at a folder
        return b".\n"
    return None if path.is_relative_to(root) else _EMPTY_FILES.get(path.suffix or path.name)


@contextlib.contextmanager
def _held(path: Path, content: bytes | None) -> Iterator[None]:
    folder = os.open(path.parent, os.O_RDONLY)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder)
        with _locked(folder):
            if not os.path.lexists(path):
                _make(path, content)
            held = os.open(path, os.O_RDONLY) if is_placeholder(path) else None
            if held is not None:
                fcntl.flock(held, fcntl.LOCK_SH)
                stack.callback(_release, path, held, folder)
        yield


def _make(path: Path, content: bytes | None) -> None:
    if content is None:
        path.mkdir()
    else:
        with path.open("xb") as file:
            file.write(content)
    os.utime(path, (_MARK_SECONDS, _MARK_SECONDS))


def is_placeholder(path: Path) -> bool:
    return path.lstat().st_mtime == _MARK_SECONDS and not path.is_symlink()


def _release(path: Path, held: int, folder: int) -> None:
    with _locked(folder):
        with contextlib.suppress(OSError):  # another sandbox holds it
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if is_placeholder(path):
                path.rmdir() if path.is_dir() else path.unlink()
        os.close(held)


@contextlib.contextmanager
def _locked(folder: int) -> Iterator[None]:
    fcntl.flock(folder, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(folder, fcntl.LOCK_UN)
