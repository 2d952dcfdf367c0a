"""Carrying out a plan: prepare the new files, set the old ones aside, and check the result."""

import contextlib
import errno
import fcntl
import os
import stat
import time
from collections.abc import Container, Iterator
from pathlib import Path

from untildone.errors import WriteConflict
from untildone.system import git, process
from untildone.system.paths import private_dir
from untildone.system.watchdog import DeferredSignals, if_killed
from untildone.workspace import letter_case
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.inventory import Inventory
from untildone.workspace.objects import EXECUTABLE, SYMLINK, Change
from untildone.workspace.writer import disk
from untildone.workspace.writer.builds import forget_bytecode
from untildone.workspace.writer.notices import SavedFile
from untildone.workspace.writer.plan import WritePlan, nearest_folder, plan_write
from untildone.workspace.writer.put_back import put_back
from untildone.workspace.writer.record import (
    Move,
    TransactionRecord,
    clean_up,
    make_holder,
    transactions_folder,
)


class Transaction:
    """One write, from its plan until it is committed or rolled back."""

    def __init__(self, checkpoints: Checkpoints, plan: WritePlan, folder: Path) -> None:
        self.saved: list[SavedFile] = []  # found on rolling back
        self._checkpoints = checkpoints
        self._root = checkpoints.root
        self._folder = folder
        self._record = TransactionRecord.of(self._root, head_of(self._root), plan, folder)
        self._moves = list(self._record.moves(folder))

    def prepare(self, sync: bool) -> None:
        """Make every new file, outside the tree. A full disk shows here, with nothing moved."""
        with disk.explained(f"write to {self._folder}"):
            self._record.save(self._folder)
        for holder in self._record.holders_in_tree():
            with disk.explained(f"write to {holder.parent}"):
                make_holder(holder)
        inventory = self._checkpoints.inventory()
        with self._checkpoints.streaming() as copy:
            for move in self._moves:
                if move.after:
                    with disk.explained(f"write {move.file}"):
                        disk.make(move.new, move.after, copy, sync)
                        self._set_attributes(move, inventory)
                        if not disk.same_content(disk.entry_of(move.new), move.after):
                            raise OSError(errno.EIO, "it reads back differently")

    def move_files(self) -> None:
        """Set the old files aside and put the new ones in, removals first to make room."""
        plan = self._record.plan
        with disk.explained(f"write to {self._folder}"):
            (self._folder / "moving").touch()
        forget_bytecode(self._root, (move.path for move in self._moves))
        for move in self._moves:
            if not move.after:
                with disk.explained(f"remove {move.file}"):
                    self._set_aside(move)
        for folder in reversed(plan.emptied_folders):
            with contextlib.suppress(OSError):  # it still holds something
                (self._root / folder.path).rmdir()
        known = self._checkpoints.inventory().permissions if plan.new_folders else {}
        for path in plan.new_folders:
            with disk.explained(f"make the folder {path}"):
                self._require_no_link_above(path)
                permissions = known.get(f"{path}/", 0o777) | stat.S_IRWXU
                (self._root / path).mkdir(permissions, exist_ok=True)
        for move in self._moves:
            if move.after:
                with disk.explained(f"write {move.file}"):
                    self._put_in(move)

    def overwritten(self) -> set[str]:
        """Return the paths that no longer hold what this transaction put there."""
        with disk.explained(f"read the files of {self._root}"):
            return {move.path for move in self._moves if not self._is_in_place(move)}

    def commit(self) -> None:
        """Make the write last. From here on a crash does not take it back."""
        with disk.explained(f"write to {self._folder}"):
            for move in self._moves:
                # An editor that had the file open has saved into it since it was checked.
                if move.before and not disk.same_content(disk.entry_of(move.old), move.before):
                    raise WriteConflict(
                        self._root, {move.path: "has changed since its last checkpoint"}
                    )
            (self._folder / "moving").unlink()

    def end(self, byproducts: Container[str]) -> None:
        """Put the old files back unless the write was committed, then clean up."""
        if disk.exists(self._folder / "moving"):
            self.saved += put_back(self._checkpoints, self._folder, self._record, byproducts)
        with contextlib.suppress(OSError):  # the tree is settled, and the next start tries again
            clean_up(self._folder, self._record)

    def _is_in_place(self, move: Move) -> bool:
        is_hidden = disk.blocking_parent(self._root, move.path) or disk.is_folder(move.file)
        found = None if is_hidden else disk.entry_of(move.file)
        if found and not move.after and self._checkpoints.ignores_case:
            return letter_case.spelling_on_disk(self._root, move.path) != move.path
        return disk.same_content(found, move.after)

    def _set_attributes(self, move: Move, inventory: Inventory) -> None:
        assert move.after
        if move.after.mode == SYMLINK:
            return
        parent = nearest_folder(self._root, move.path).stat()
        if parent.st_mode & stat.S_ISGID:  # as if it had been made there
            with contextlib.suppress(PermissionError):
                os.chown(move.new, -1, parent.st_gid)
        if move.before:
            disk.copy_attributes(move.file, move.new)
        permissions = stat.S_IMODE(move.new.stat().st_mode)
        # The agent may have deleted a private file, or replaced it by one that all can read.
        permissions &= inventory.permissions.get(move.path, 0o777) | 0o7000
        disk.set_permissions(move.new, permissions, move.after.mode == EXECUTABLE)

    def _set_aside(self, move: Move) -> None:
        self._require_no_link_above(move.path)
        os.rename(move.file, move.old)

    def _put_in(self, move: Move) -> None:
        self._require_no_link_above(move.path)
        if move.before:
            os.rename(move.file, move.old)
        if disk.exists(move.file):
            raise WriteConflict(self._root, {move.path: "was made by something else meanwhile"})
        os.rename(move.new, move.file)
        if not disk.same_content(disk.entry_of(move.file), move.after):
            raise WriteConflict(
                self._root, {move.path: "was changed by something else as it was written"}
            )

    def _require_no_link_above(self, path: str) -> None:
        if parent := disk.blocking_parent(self._root, path):
            raise WriteConflict(self._root, {parent: f"stands in the way of {path}"})


@contextlib.contextmanager
def transaction(
    checkpoints: Checkpoints,
    changes: list[Change],
    byproducts: Container[str] = (),
    *,
    sync: bool = False,
) -> Iterator[Transaction]:
    """Make `changes`, and take them back on leaving the block unless they were committed."""
    plan = plan_write(checkpoints, changes)
    with contextlib.ExitStack() as stack:
        with disk.explained(f"write to {checkpoints.git_dir}"):
            name = f"{time.time_ns()}-{os.urandom(4).hex()}"  # so that they sort by age
            folder = private_dir(transactions_folder(checkpoints) / name)
            lock = stack.enter_context((folder / "lock").open("wb"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            recovery = process.own_module("untildone.workspace.writer", str(folder))
            stack.enter_context(if_killed(recovery, lock.fileno()))
            current = Transaction(checkpoints, plan, folder)
        stack.callback(current.end, byproducts)
        current.prepare(sync)
        current.move_files()
        yield current


def write_files(checkpoints: Checkpoints, changes: list[Change]) -> None:
    """Make `changes` for good, without telling the index."""
    with DeferredSignals(), transaction(checkpoints, changes, sync=True) as current:
        current.commit()


def fill(checkpoints: Checkpoints, tree: str) -> None:
    """Write the checkpoint `tree` into a new copy, which holds nothing that could be lost."""
    checkpoints.index.unlink(missing_ok=True)
    checkpoints.git("read-tree", "-m", "-u", tree)


def head_of(root: Path) -> str:
    """Return the commit and the branch that the tree is on, or "" where it has none."""
    return git.ask(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
