"""Ending the transactions of a process that died.

Normally its watchdog does that at once. If the watchdog died too, as in a power cut, the next
command does, and by then the user may have moved on.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from untildone.core.phrases import listed
from untildone.errors import Busy
from untildone.store.locks import try_lock
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import GITLINK, Change, ObjectStore
from untildone.workspace.writer import disk, notices
from untildone.workspace.writer.notices import SavedFile
from untildone.workspace.writer.put_back import put_back, replace_lost_holders, was_written_to
from untildone.workspace.writer.record import TransactionRecord, clean_up, transactions_folder
from untildone.workspace.writer.saved_files import merge_or_name, save_version
from untildone.workspace.writer.transaction import head_of, write_files

_WATCHDOG_WAIT_SECONDS = 60.0
_HEAD_MOVED = (
    "was set aside when untildone was killed. HEAD has moved since, so it was not put back. "
    "This restores it"
)
_CHANGED_SINCE = "was set aside when untildone was killed, and has changed since. This restores it"


def recover(checkpoints: Checkpoints, *, holds_tree: bool = True) -> None:
    """End what a crash left unfinished in this tree, and say what was done.

    Without the tree's lock (`holds_tree`), a transaction that is under way is left to its owner.
    """
    notices.show_at_exit(checkpoints)
    checkpoints.index.with_name(f"{checkpoints.index.name}.lock").unlink(missing_ok=True)
    for folder, record in _unfinished(checkpoints):
        if record.root != str(checkpoints.root):
            continue
        wait_seconds = _WATCHDOG_WAIT_SECONDS if holds_tree else 0
        with (
            contextlib.suppress(FileNotFoundError),
            try_lock(folder / "lock", wait_seconds) as held,
        ):
            if held:
                _recover_later(checkpoints, folder, record)
            elif holds_tree:
                cause = f"Files are still being put back in {checkpoints.root}."
                raise Busy(cause, "Run the same command again in a moment.")
    _recover_format_1(checkpoints)


def recover_at_once(folder: Path) -> None:
    """End the transaction in `folder`, as the watchdog of a process that has just died."""
    notices.leave_for_the_next_command()
    record = TransactionRecord.load(folder)
    if record and disk.exists(folder / "moving"):
        checkpoints = Checkpoints(folder.parents[1], Path(record.root))
        for saved in put_back(checkpoints, folder, record):
            merge_or_name(saved)
    clean_up(folder, record)


def abandon(checkpoints: Checkpoints) -> None:
    """Drop the unfinished transactions of a copy that has been deleted."""
    for folder, record in _unfinished(checkpoints):
        if record.root == str(checkpoints.root):
            with contextlib.suppress(OSError):
                clean_up(folder, record)


def contents_in_use(objects: ObjectStore) -> set[str]:
    """Return the objects that unfinished transactions need, which `gc` must keep."""
    changes = (change for _, record in _unfinished(objects) for change in record.plan.changes)
    blobs = {entry.blob for change in changes for entry in (change.before, change.after) if entry}
    return blobs.union(*(file.read_text().split() for file in objects.git_dir.glob("*.owed")))


def _unfinished(objects: ObjectStore) -> Iterator[tuple[Path, TransactionRecord]]:
    """Yield the transactions that have a record, newest first, as they must be undone."""
    for folder in sorted(transactions_folder(objects).glob("*"), reverse=True):
        if record := TransactionRecord.load(folder):
            yield folder, record


def _recover_later(checkpoints: Checkpoints, folder: Path, record: TransactionRecord) -> None:
    if disk.exists(folder / "moving"):
        if head_of(checkpoints.root) == record.head:
            paths = listed([change.path for change in record.plan.changes])
            for saved in put_back(checkpoints, folder, record):
                merge_or_name(saved)
            text = f"an earlier command was cut short while it moved files. Put back: {paths}"
        else:
            text = _give_up(checkpoints, folder, record)
        if text:
            with contextlib.suppress(OSError):  # the files are back, which matters more
                notices.post(checkpoints, folder.name, text)
    with contextlib.suppress(OSError):
        clean_up(folder, record)


def _give_up(checkpoints: Checkpoints, folder: Path, record: TransactionRecord) -> str:
    """Keep the set-aside files out of a tree that is on another commit now, and name them."""
    moves = list(record.moves(folder))
    with disk.explained(f"keep the files that were set aside in {folder}"):
        replace_lost_holders(checkpoints, record, moves)
        for move in moves:
            if disk.exists(move.old):
                SavedFile.of(checkpoints, folder, move, "set-aside").keep(move.old, _HEAD_MOVED)
            if was_written_to(move):
                SavedFile.of(checkpoints, folder, move).keep(move.out, _HEAD_MOVED)
        (folder / "moving").unlink()
    added = [move.path for move in moves if not move.before and os.path.lexists(move.file)]
    text = f"an earlier command was cut short, and may have left these behind: {listed(added)}"
    return text if added else ""


def _recover_format_1(checkpoints: Checkpoints) -> None:
    """End a swap of version 0.1.0, which recorded only the two checkpoints and not HEAD."""
    file = checkpoints.index.with_name(f"{checkpoints.index.name}.owed")
    if not file.exists():
        return
    standing_in, original = file.read_text().split()
    due = []
    for change in checkpoints.changes(standing_in, original):
        if any(entry and entry.mode == GITLINK for entry in (change.before, change.after)):
            continue
        found = disk.entry_of(checkpoints.root / change.path)
        if disk.same_content(found, change.before):
            due.append(change)
        elif change.after and not disk.same_content(found, change.after):
            save_version(checkpoints, Change(change.path, None, change.after), _CHANGED_SINCE)
    if due:
        write_files(checkpoints, due)
        paths = listed([change.path for change in due])
        text = f"an earlier command was cut short while it moved files. Put back: {paths}"
        notices.post(checkpoints, file.name, text)
    file.unlink()
