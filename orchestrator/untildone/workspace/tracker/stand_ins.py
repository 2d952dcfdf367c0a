"""Running a command on stand-in files, and telling its writes to them from a person's."""

import filecmp
from collections.abc import Callable, Container
from typing import Generic, NamedTuple, TypeVar

from untildone.errors import WriteConflict
from untildone.workspace import writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import Entries, Entry

T = TypeVar("T")


class StandInRun(NamedTuple, Generic[T]):
    """What came of a command that ran on stand-ins."""

    result: T
    disk: str  # the checkpoint afterwards
    overwritten: set[str]  # the stand-ins that the command itself changes
    kept: str  # the checkpoint that holds what it wrote there, or ""


def run_with_stand_ins(
    checkpoints: Checkpoints,
    disk: str,
    entries: Entries,
    byproducts: Container[str],
    run: Callable[[], T],
) -> StandInRun[T]:
    """Call `run` while `entries` stand in for the files of the checkpoint `disk`.

    If a stand-in gets written to, it is called once more. A command writes the same again, and that
    is dropped. A person does not, and their edit is merged into the real file or named.
    """

    def run_on(now: str) -> tuple[T, writer.Swap]:
        changes = checkpoints.changes(now, checkpoints.compose(now, entries))
        with writer.swapped(checkpoints, changes, byproducts) as swap:
            return run(), swap

    try:
        result, swap = run_on(disk)
    except WriteConflict:  # somebody may have saved one of the files since `disk`
        disk = checkpoints.snapshot()
        result, swap = run_on(disk)

    by_command: dict[str, Entry] = {}
    if first := swap.saved:
        try:
            result, swap = run_on(checkpoints.snapshot())
        except BaseException:
            _settle(first, [])
            raise
        by_command = _settle(first, swap.saved)
    kept = checkpoints.compose(disk, by_command) if by_command else ""
    return StandInRun(result, checkpoints.snapshot(), swap.overwritten, kept)


def _settle(first: list[writer.SavedFile], second: list[writer.SavedFile]) -> dict[str, Entry]:
    """Merge what was written in one of two runs, and return what was written alike in both."""
    again = {saved.path: saved for saved in second}
    by_command = {}
    for saved in first:
        repeat = again.pop(saved.path, None)
        if repeat is None:
            writer.merge_or_name(saved)
        elif _are_equal(saved, repeat):
            by_command[saved.path] = saved.checkpoints.store(saved.kept_at.read_bytes())
            saved.discard()
            repeat.discard()
    for saved in again.values():
        writer.merge_or_name(saved)
    return by_command


def _are_equal(first: writer.SavedFile, second: writer.SavedFile) -> bool:
    if first.kept_at.is_symlink() or second.kept_at.is_symlink():
        return False
    return filecmp.cmp(first.kept_at, second.kept_at, shallow=False)
