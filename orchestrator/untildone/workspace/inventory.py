"""What is known of a tree that a git tree cannot record."""

import contextlib
import json
import os
import stat
from collections.abc import Iterable
from pathlib import Path

import msgspec

from untildone.system.paths import ensure_content

_UMASK = os.umask(0o077)  # reading it means setting it, which is only safe before any thread runs
os.umask(_UMASK)
DEFAULT_PERMISSIONS = 0o666 & ~_UMASK
_DEFAULT_FOLDER_PERMISSIONS = 0o777 & ~_UMASK


class Inventory(msgspec.Struct):
    """Gathered at each start, and kept from run to run."""

    repositories: set[str] = set()  # the nested ones
    empty_folders: set[str] = set()  # at some start; they stay when a write empties them again
    permissions: dict[str, int] = {}  # of what allows less than it would if new; folders end in /

    @classmethod
    def load(cls, file: Path) -> "Inventory":
        """Read `file`. One that is missing or damaged gives an empty inventory."""
        with contextlib.suppress(OSError, ValueError):
            return msgspec.convert(json.loads(file.read_bytes()), cls)
        return cls()

    def save(self, file: Path) -> None:
        # Through `json`, because a path that is not UTF-8 holds lone surrogates.
        ensure_content(file, json.dumps(msgspec.to_builtins(self, order="sorted")).encode())

    def note_permissions(self, path: str, status: os.stat_result) -> None:
        """Remember the permissions of a file or folder, if a new one would allow more."""
        is_folder = path.endswith("/")
        default = _DEFAULT_FOLDER_PERMISSIONS if is_folder else DEFAULT_PERMISSIONS
        if (is_folder or stat.S_ISREG(status.st_mode)) and default & ~status.st_mode:
            self.permissions[path] = stat.S_IMODE(status.st_mode)

    def note_empty_folders(self, root: Path, tops: Iterable[str], ignored: Iterable[str]) -> None:
        """Remember `tops`, which hold no checkpointed file, and the folders within them."""
        self.empty_folders = {path for path in self.empty_folders if (root / path).is_dir()}
        left_out = {path.rstrip("/") for path in ignored} - {top.rstrip("/") for top in tops}
        for top in tops:
            for folder, names, _ in os.walk(root / top):
                path = os.path.relpath(folder, root)
                self.empty_folders.add(path)
                names[:] = [name for name in names if f"{path}/{name}" not in left_out]
                names[:] = [name for name in names if name != ".git"]
