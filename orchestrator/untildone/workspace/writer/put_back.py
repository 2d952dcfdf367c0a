"""Putting back what a transaction set aside. It is safe to repeat after a crash at any point."""

import contextlib
import os
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from untildone.errors import WriteFailed
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import parents_of
from untildone.workspace.writer import disk
from untildone.workspace.writer.builds import forget_bytecode
from untildone.workspace.writer.notices import SavedFile
from untildone.workspace.writer.plan import Folder
from untildone.workspace.writer.record import Move, TransactionRecord, make_holder

_UNFINISHED = 0o700  # a folder's permissions until it has its own again
_SAVED_OVER_A_STAND_IN = (
    "was written to while another version stood in for it. It is back as its last checkpoint "
    "has it. If that write was yours, this restores it"
)
_PLACE_IS_TAKEN = "was set aside, and something else has taken its place. This restores it"


def put_back(
    checkpoints: Checkpoints,
    folder: Path,
    record: TransactionRecord,
    byproducts: Container[str] = (),
) -> list[SavedFile]:
    """Undo the transaction in `folder`, and return what was saved over its files meanwhile.

    If a file cannot go back, the others still do, and the transaction stays for a later try.
    """
    root, moves = checkpoints.root, list(record.moves(folder))
    saved: list[SavedFile] = []
    failures: dict[str, WriteFailed] = {}

    @contextlib.contextmanager
    def attempt(path: str) -> Iterator[None]:
        consequence = "What was set aside is kept, and the next command puts it back."
        try:
            with disk.explained(f"put {root / path} back as it was", consequence):
                yield
        except WriteFailed as failure:
            failures.setdefault(path, failure)

    with disk.explained(f"put back files in {root}", "Their checkpoint has them."):
        replace_lost_holders(checkpoints, record, moves)
    # New files first: on a disk that ignores case, one may answer to the name of a removed file.
    for move in sorted(moves, key=lambda move: move.after is None):
        with attempt(move.path):
            _take_out(root, move)
    forget_bytecode(root, (move.path for move in moves))
    for path in reversed(record.plan.new_folders):
        with attempt(path):
            _remove_if_empty(root, path)
    for emptied in record.plan.emptied_folders:
        with attempt(emptied.path):
            _make_again(root, emptied)
    # A failure at a path, above it or below it leaves its place taken.
    blocked = {parent for path in failures for parent in parents_of(path)}
    for move in moves:
        if move.path in blocked or not failures.keys().isdisjoint(
            [move.path, *parents_of(move.path)]
        ):
            continue
        with attempt(move.path):
            _bring_back(checkpoints, folder, move)
            if move.path not in byproducts and was_written_to(move):
                saved.append(SavedFile.of(checkpoints, folder, move))
                saved[-1].keep(move.out, _SAVED_OVER_A_STAND_IN)
    if failures:
        raise next(iter(failures.values()))
    with disk.explained(f"write to {folder}", "Your files are back."):
        (folder / "moving").unlink()
    return saved


def was_written_to(move: Move) -> bool:
    """Whether what was taken out of the tree is neither the old file nor the new one."""
    found = disk.entry_of(move.out)
    return not any(disk.same_content(found, known) for known in (None, move.before, move.after))


def replace_lost_holders(
    checkpoints: Checkpoints, record: TransactionRecord, moves: list[Move]
) -> None:
    """Make the old files again from their checkpoint, if `git clean` or the like took them."""
    for holder in record.holders_in_tree():
        if not disk.exists(holder / ".gitignore"):
            holder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with checkpoints.streaming() as copy:
                for move in moves:
                    if move.before and move.old.parent == holder:
                        move.old.unlink(missing_ok=True)
                        disk.make(move.old, move.before, copy, sync=True)
            make_holder(holder)


def _take_out(root: Path, move: Move) -> None:
    """Clear the place of an old file, or of a new file that had none before it."""
    if move.before:
        is_due = disk.exists(move.old)
    else:
        is_due = not disk.exists(move.new) and not disk.exists(move.out)
    if not is_due or disk.blocking_parent(root, move.path):
        return
    # A second write, after a crash, must not replace the first; then the old file is named instead.
    if disk.exists(move.file) and not disk.is_folder(move.file) and not disk.exists(move.out):
        os.rename(move.file, move.out)


def _remove_if_empty(root: Path, path: str) -> None:
    folder = root / path
    if not disk.blocking_parent(root, path) and disk.is_folder(folder) and not os.listdir(folder):
        folder.rmdir()


def _make_again(root: Path, emptied: Folder) -> None:
    folder = root / emptied.path
    if disk.blocking_parent(root, emptied.path):
        return
    if not disk.exists(folder):
        folder.mkdir(mode=_UNFINISHED, parents=True)
    status = folder.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_mode & 0o777 == _UNFINISHED:
        if (status.st_uid, status.st_gid) != (emptied.owner, emptied.group):
            with contextlib.suppress(PermissionError):  # only root may give it away
                os.chown(folder, emptied.owner, emptied.group)
        os.chmod(folder, emptied.permissions)


def _bring_back(checkpoints: Checkpoints, folder: Path, move: Move) -> None:
    if not disk.exists(move.old):
        return
    root = checkpoints.root
    if disk.blocking_parent(root, move.path) or disk.exists(move.file):
        SavedFile.of(checkpoints, folder, move, "set-aside").keep(move.old, _PLACE_IS_TAKEN)
        return
    for parent in parents_of(move.path):
        (root / parent).mkdir(exist_ok=True)
    # Otherwise make would take what it built from the stand-in for up to date.
    with contextlib.suppress(PermissionError):
        os.utime(move.old, follow_symlinks=False)
    os.rename(move.old, move.file)
