"""The only code that writes to a work tree.

A write to checkpointed files is a transaction. It is planned and checked first (`plan`), and its
new files are prepared outside the tree. Then each old file is set aside, by renaming it, and the
new one is renamed into its place (`transaction`). A lasting write ends by deleting what was set
aside. A temporary one, a failure and a crash all end the same way: the old files are renamed back
(`put_back`, `recovery`). What somebody saved over a new file meanwhile is merged, or the user is
told of it (`saved_files`).

`single_files` writes what checkpoints do not hold, such as exports. `builds` invalidates caches.
"""

import contextlib
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from untildone.errors import WriteConflict
from untildone.system.watchdog import DeferredSignals
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import Change
from untildone.workspace.writer.builds import backdate, forget_bytecode, remove_bytecode
from untildone.workspace.writer.notices import show_notices
from untildone.workspace.writer.recovery import abandon, contents_in_use, recover
from untildone.workspace.writer.saved_files import SavedFile, merge_or_name, save_version
from untildone.workspace.writer.single_files import Exports, create_file, remove_file, replace_file
from untildone.workspace.writer.transaction import fill, transaction, write_files

__all__ = [
    "Exports",
    "SavedFile",
    "Swap",
    "abandon",
    "backdate",
    "contents_in_use",
    "create_file",
    "fill",
    "forget_bytecode",
    "merge_or_name",
    "recover",
    "remove_bytecode",
    "remove_file",
    "replace_file",
    "save_version",
    "show_notices",
    "swapped",
    "write",
]


@dataclass
class Swap:
    """What happened to the stand-ins of a swap. It is filled in when the swap ends."""

    overwritten: set[str] = field(default_factory=set)  # written to or deleted
    saved: list[SavedFile] = field(default_factory=list)  # what was written, except byproducts


def write(checkpoints: Checkpoints, changes: Iterable[Change]) -> None:
    """Make all of `changes` on disk, or raise `WriteConflict` or `WriteFailed` and make none.

    A change that is on disk already counts as made, so a write can be repeated after a crash.
    """
    changes = list(changes)
    if changes:
        with _rereading_conflicts(checkpoints, changes):
            write_files(checkpoints, changes)
        checkpoints.follow({change.path: change.after for change in changes})


@contextlib.contextmanager
def swapped(
    checkpoints: Checkpoints, changes: Iterable[Change], byproducts: Container[str] = ()
) -> Iterator[Swap]:
    """Make `changes` for the length of the block, then put the very same files back.

    Whatever was saved over a stand-in is reported to the user, unless the caller then merges or
    discards it. If the block raises, it is merged where possible.
    """
    swap, changes = Swap(), list(changes)
    if not changes:
        yield swap
        return
    with _rereading_conflicts(checkpoints, changes), DeferredSignals() as signals:
        try:
            with transaction(checkpoints, changes, byproducts) as current:
                swap.saved = current.saved
                with signals.interruptible():
                    yield swap
                swap.overwritten = current.overwritten()
        except BaseException:
            for saved in swap.saved:
                merge_or_name(saved)
            if signals.received:  # it is about to end the process, with no exit handlers
                show_notices()
            raise
    # A snapshot inside the block may have dropped ignored files that were set aside.
    checkpoints.follow({change.path: change.before for change in changes})


@contextlib.contextmanager
def _rereading_conflicts(checkpoints: Checkpoints, changes: list[Change]) -> Iterator[None]:
    """Have the next snapshot read conflicting files, whose size and time may hide their edit."""
    try:
        yield
    except WriteConflict as conflict:
        checkpoints.follow({c.path: c.before for c in changes if c.path in conflict.reasons})
        raise
