"""Putting back the files that a transaction set aside. Safe to repeat after a crash at any point."""

import contextlib
import os
from collections.abc import Container, Iterator
from pathlib import Path

from untildone.errors import WriteFailed
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import parents_of
from untildone.workspace.writer import disk
from untildone.workspace.writer.builds import forget_bytecode
from untildone.workspace.writer.notices import SavedFile
from untildone.workspace.writer.record import Move, Record, make_holder

SAVED_OVER_A_STAND_IN = (
    "was written to while another version stood in for it. It is back as its last checkpoint "
    "has it. If that write was yours, this restores it"
)
_PLACE_IS_TAKEN = "was set aside, and something else has taken its place. This restores it"


def put_back(
    checkpoints: Checkpoints, folder: Path, record: Record, byproducts: Container[str] = ()
) -> list[SavedFile]:
    """Undo the transaction in `folder`, and return what was saved over its files meanwhile.

    If a file cannot go back, the others still do, and the transaction stays for a later try.
    """
    root, moves = checkpoints.root, list(record.moves(folder))
    saved: list[SavedFile] = []
    failures: dict[str, WriteFailed] = {}

    @contextlib.contextmanager
    def attempt(move: Move) -> Iterator[None]:
        where = f"It is kept as {move.old}." if move.before else "It is still in the tree."
        try:
            with disk.explained(f"{'put back' if move.before else 'remove'} {move.file}", where):
                yield
        except WriteFailed as failure:
            failures.setdefault(move.path, failure)

    with disk.explained(f"put back files in {root}", "Their checkpoint has them."):
        replace_lost_holders(checkpoints, record, moves)
    # New files first: on a disk that ignores case, one may answer to the name of a removed file.
    for move in sorted(moves, key=lambda move: move.after is None):
        with attempt(move):
            _take_out(root, move)
    forget_bytecode(root, (move.path for move in moves))
    _restore_folders(root, record)
    for move in moves:
        if move.path not in failures:
            with attempt(move):
                _bring_back(checkpoints, folder, move)
                if move.path not in byproducts and was_written_to(move):
                    saved.append(file := SavedFile.of(checkpoints, folder, move))
                    file.keep(move.out, SAVED_OVER_A_STAND_IN)
    if failures:
        raise next(iter(failures.values()))
    with disk.explained(f"write to {folder}", "Your files are back."):
        (folder / "moving").unlink()
    return saved


def was_written_to(move: Move) -> bool:
    """Whether what was taken out of the tree is neither the old file nor the new one."""
    found = disk.entry_of(move.out)
    return not any(disk.same_content(found, known) for known in (None, move.before, move.after))


def replace_lost_holders(checkpoints: Checkpoints, record: Record, moves: list[Move]) -> None:
    """Make the old files again from their checkpoint, if something like `git clean` deleted them."""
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


def _restore_folders(root: Path, record: Record) -> None:
    for path in reversed(record.plan.new_folders):
        with contextlib.suppress(OSError):  # it holds something that is not ours
            if not disk.blocking_parent(root, path):
                (root / path).rmdir()
    for folder in record.plan.emptied_folders:
        with contextlib.suppress(OSError):  # it was never removed; else its files report the cause
            if not disk.blocking_parent(root, folder.path):
                (root / folder.path).mkdir(mode=0o700)
                os.chmod(root / folder.path, folder.permissions)
                os.chown(root / folder.path, folder.owner, folder.group)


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
