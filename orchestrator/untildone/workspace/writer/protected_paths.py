"""Undoing what a sandbox cannot prevent: a new file, a replaced link, or a login with a command."""

import contextlib
import json
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from untildone.system.paths import private_dir
from untildone.workspace.writer import disk
from untildone.workspace.writer.single_files import replace_file

# pi runs a key that starts with `!`, and OpenCode loads settings for a `wellknown` login. copilot
# keeps its login in a file that may also have hooks and plugins.
_RUNS_SOMETHING = re.compile(r"[^=]*=(?:!|wellknown)|(?:command|bash|exec|cache_?path)=", re.I)


@dataclass
class Saved:
    """A folder for what is moved away. Each file has its whole path below it."""

    folder: Path
    paths: list[Path] = field(default_factory=list)

    def take(self, path: Path) -> bool:
        """Move whatever is at `path` here, and return whether there was anything."""
        if not os.path.lexists(path):
            return False
        with disk.explained(f"move {path} away"):
            path.parent.chmod(path.parent.stat().st_mode | stat.S_IRWXU)
            shutil.move(path, private_dir(self.folder / path.parent.relative_to("/")))
        self.paths.append(path)
        return True


@contextlib.contextmanager
def restored(paths: Iterable[Path], logins: Iterable[Path], saved: Saved) -> Iterator[None]:
    """After the block, have the missing paths missing, and the links and logins as they were."""
    links = {path: _target(path) for path in paths if path.is_symlink() or not path.exists()}
    contents = {login: (_target(login), _content(login)) for login in logins}
    try:
        yield
    finally:
        for path, target in links.items():
            if target is None or _target(path) != target:
                _put_back(path, target, saved)
        for login, (target, before) in contents.items():
            gained = _commands(_content(login)) - _commands(before)
            if gained or _target(login) not in (None, target):
                _put_back(login, target, saved)
                if before:
                    replace_file(login.resolve(), before)
                    login.chmod(0o600)


def remove_links(folder: Path) -> None:
    """Remove the links and pipes in a folder of ours that a sandbox could write to."""
    for entry in folder.glob("*"):
        if entry.is_symlink() or not (entry.is_file() or entry.is_dir()):
            entry.unlink()


def _put_back(path: Path, target: str | None, saved: Saved) -> None:
    if not os.path.lexists(path) and target is None:
        return
    # A missing folder on the way may have become a link, and what is behind that must stay.
    made = next((each for each in reversed(path.parents) if each.is_symlink()), path)
    saved.take(made)
    if target is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)


def _target(path: Path) -> str | None:
    return os.readlink(path) if path.is_symlink() else None


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() and os.access(file, os.R_OK) else b""


def _commands(login: bytes) -> set[str]:
    """Return the entries from which a CLI would take something to run."""
    found: set[str] = set()

    def note(pairs: list[tuple[str, object]]) -> None:
        found.update(filter(_RUNS_SOMETHING.match, (f"{key}={value}" for key, value in pairs)))

    try:
        json.loads(re.sub(rb"(?m)^//.*", b"", login), object_pairs_hook=note)
    except (ValueError, RecursionError):  # the CLI may be more lenient than we are
        return {str(login)} if b"{" in login else set()
    return found
