"""Writing a file that no checkpoint holds: an export, a setting or a file outside the tree."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from untildone.errors import WriteConflict
from untildone.system.paths import EXPORTS
from untildone.workspace.writer import disk


def replace_file(path: Path, content: bytes, *, sync: bool = True) -> None:
    """Give `path` this content whole or not at all, keeping its owner and permissions.

    A link at `path` is replaced and not followed. Raises `WriteFailed`.
    """
    with disk.explained(f"write {path}"), _draft(path, content, sync) as draft:
        disk.copy_attributes(path, draft)
        os.rename(draft, path)


def create_file(path: Path, content: bytes) -> None:
    """Make a file whole or not at all. Raises `WriteConflict` if anything has its name."""
    with disk.explained(f"write {path}"), _draft(path, content, sync=True) as draft:
        if disk.exists(path):
            raise WriteConflict(path.parent, {path.name: "is there already"})
        os.rename(draft, path)


def remove_file(path: Path, empty_folders_below: Path | None = None) -> None:
    """Delete a file that we made, and the folders below the given one that this empties.

    Raises `WriteFailed`.
    """
    with disk.explained(f"remove {path}"):
        path.unlink(missing_ok=True)
    if empty_folders_below:
        with contextlib.suppress(OSError):  # it still holds something
            for folder in path.relative_to(empty_folders_below).parents[:-1]:
                (empty_folders_below / folder).rmdir()


class Exports:
    """A lane's files in `.until-done/`, a folder that ignores itself and is never read back.

    Each method raises `WriteFailed` or `WriteConflict`, the latter if the folder is a link.
    """

    def __init__(self, workdir: Path, lane: str) -> None:
        self._top = workdir / EXPORTS
        self.folder = self._top if lane == "main" else self._top / lane

    def write(self, name: str, content: bytes) -> None:
        replace_file(self._prepared() / name, content, sync=False)

    def append(self, name: str, content: bytes, expected_size: int) -> bool:
        """Add to a file if it is still as we left it, and return whether it was."""
        file = self._prepared() / name
        with disk.explained(f"write {file}"):
            status = disk.status_of(file)
            is_ours = status and status.st_size == expected_size and status.st_nlink == 1
            if not is_ours or file.is_symlink() or not file.is_file():
                return False
            with file.open("ab") as stream:
                stream.write(content)
        return True

    def remove(self, name: str) -> None:
        remove_file(self._prepared() / name)

    def _prepared(self) -> Path:
        with disk.explained(f"write to {self.folder}"):
            for folder in dict.fromkeys((self._top, self.folder)):
                if not disk.is_folder(folder):
                    if disk.exists(folder):
                        raise WriteConflict(
                            folder.parent, {folder.name: "is a link or a file, and no folder"}
                        )
                    folder.mkdir(exist_ok=True)
            if not disk.exists(self._top / ".gitignore"):
                replace_file(self._top / ".gitignore", b"*\n", sync=False)
        return self.folder


@contextlib.contextmanager
def _draft(path: Path, content: bytes, sync: bool) -> Iterator[Path]:
    """Yield a checked file beside `path` that holds `content`. It is deleted unless moved."""
    draft = path.with_name(f".untildone-{os.urandom(4).hex()}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        if draft.read_bytes() != content:
            raise OSError(errno.EIO, "it reads back differently")
        yield draft
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
