"""Checking a write against the disk, before the first file moves."""

import errno
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from untildone.errors import WriteConflict
from untildone.workspace import letter_case
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import GITLINK, Change, parents_of
from untildone.workspace.writer import disk


class Folder(Struct, frozen=True):
    """A folder as it was, so that it can be made again."""

    path: str
    permissions: int
    owner: int
    group: int


class WritePlan(Struct, frozen=True):
    """What a write will do to a tree."""

    changes: list[Change]  # those that are not on disk yet
    new_folders: list[str]  # outermost first
    emptied_folders: list[Folder]  # outermost first; each goes if nothing else is left in it


def plan_write(checkpoints: Checkpoints, changes: Iterable[Change]) -> WritePlan:
    """Return the plan for `changes`. Raises `WriteConflict` or `WriteFailed` if there is none."""
    planner = _Planner(checkpoints, _outside_gitlinks(list(changes)))
    needed = []
    conflicts: dict[str, str] = {}
    for change in planner.changes:
        with disk.explained(f"change {checkpoints.root / change.path}"):
            if planner.is_made(change):
                continue
            conflicts |= planner.obstacle(change)
            needed.append(change)
    if conflicts:
        raise WriteConflict(checkpoints.root, conflicts)
    for change in needed:
        with disk.explained(
            f"{'write' if change.after else 'remove'} {checkpoints.root / change.path}"
        ):
            _require_writable(nearest_folder(checkpoints.root, change.path))
    with disk.explained(f"read the folders of {checkpoints.root}"):
        return WritePlan(needed, planner.new_folders(needed), planner.emptied_folders(needed))


def nearest_folder(root: Path, path: str) -> Path:
    """Return the innermost folder above `path` that exists, and that no link leads to."""
    nearest = root
    for parent in parents_of(path):
        if not disk.is_folder(root / parent):
            break
        nearest = root / parent
    return nearest


class _Planner:
    def __init__(self, checkpoints: Checkpoints, changes: list[Change]) -> None:
        self.changes = changes
        self._root = checkpoints.root
        self._ignores_case = checkpoints.ignores_case
        self._removed = {change.path for change in changes if change.after is None}
        self._emptied = {parent for path in self._removed for parent in parents_of(path)}
        if self._emptied:
            self._emptied -= checkpoints.inventory().empty_folders

    def is_made(self, change: Change) -> bool:
        """Whether the disk has the result of `change` already."""
        file = self._root / change.path
        is_elsewhere = disk.blocking_parent(self._root, change.path) or self._twin(change.path)
        if is_elsewhere or disk.is_folder(file):
            return change.after is None
        return disk.entry_of(file) == change.after

    def obstacle(self, change: Change) -> dict[str, str]:
        """Return the path that stands in the way of `change`, if any, and why."""
        path, file = change.path, self._root / change.path
        if other := disk.blocking_parent(self._root, path) or self._twin(path):
            if other in self._removed and change.before is None:
                return {}
            return {other: f"stands in the way of {path}"}
        if change.before:
            is_as_expected = disk.same_content(disk.entry_of(file), change.before)
            return {} if is_as_expected else {path: "has changed since its last checkpoint"}
        if disk.is_folder(file):
            kept = self._first_kept_in(path)
            if kept == path:
                return {path: "is a folder that no checkpoint has"}
            return {path: f"is a folder with {kept}, which no checkpoint has"} if kept else {}
        return {path: "is a file that no checkpoint has"} if disk.exists(file) else {}

    def new_folders(self, changes: list[Change]) -> list[str]:
        """Return the folders that the write must make."""
        needed = sorted(_folders_of_new_files(changes))
        return [path for path in needed if not self._is_real_folder(path) or self._twin(path)]

    def emptied_folders(self, changes: list[Change]) -> list[Folder]:
        """Return the folders that the write may leave empty, apart from the user's own."""
        folders = []
        for path in sorted(self._emptied - _folders_of_new_files(changes)):
            if self._is_real_folder(path):
                status = (self._root / path).lstat()
                permissions = stat.S_IMODE(status.st_mode)
                folders.append(Folder(path, permissions, status.st_uid, status.st_gid))
        return folders

    def _is_real_folder(self, path: str) -> bool:
        return not disk.blocking_parent(self._root, path) and disk.is_folder(self._root / path)

    def _twin(self, path: str) -> str | None:
        """Return the file that answers to `path` under another spelling, if there is one."""
        if not (self._ignores_case and disk.exists(self._root / path)):
            return None
        spelling = letter_case.spelling_on_disk(self._root, path)
        return spelling if spelling != path else None

    def _first_kept_in(self, folder: str) -> str | None:
        """Return something in `folder`, or the folder itself, that the write does not remove."""
        for name in sorted(os.listdir(self._root / folder)):
            path = f"{folder}/{name}"
            if name == "__pycache__" or path in self._removed:
                continue
            is_folder = disk.is_folder(self._root / path) and path in self._emptied
            if kept := self._first_kept_in(path) if is_folder else path:
                return kept
        return None if folder in self._emptied else folder


def _folders_of_new_files(changes: list[Change]) -> set[str]:
    return {parent for change in changes if change.after for parent in parents_of(change.path)}


def _outside_gitlinks(changes: list[Change]) -> list[Change]:
    """Drop what concerns a gitlink, which says nothing about the files below it."""
    opaque = {path for path, _, after in changes if after and after.mode == GITLINK}
    return [
        change
        for change in changes
        if not (change.before and change.before.mode == GITLINK)
        and opaque.isdisjoint([change.path, *parents_of(change.path)])
    ]


def _require_writable(folder: Path) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        code = errno.EROFS if os.statvfs(folder).f_flag & os.ST_RDONLY else errno.EACCES
        raise OSError(code, os.strerror(code))
