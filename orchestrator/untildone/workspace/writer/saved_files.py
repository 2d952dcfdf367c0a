"""Bringing an edit that somebody made during one of our writes back into the tree."""

import contextlib
import os
import time

from untildone.errors import Refusal
from untildone.system.paths import private_dir
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.merging import merge_text
from untildone.workspace.objects import EXECUTABLE, FILE, Change, Entry
from untildone.workspace.writer import disk
from untildone.workspace.writer.notices import SavedFile, saved_folder
from untildone.workspace.writer.transaction import write_files

__all__ = ["SavedFile", "merge_or_name", "save_version"]


def save_version(checkpoints: Checkpoints, edit: Change, what_happened: str) -> SavedFile:
    """Keep the file that `edit` led to outside the tree, and leave a notice that names it."""
    assert edit.after
    folder = saved_folder(checkpoints) / f"{time.time_ns()}-{os.urandom(4).hex()}"
    saved = SavedFile(checkpoints, edit.path, edit.before, folder / edit.path)
    with disk.explained(f"keep a copy of {edit.path}"), checkpoints.streaming() as copy:
        draft = private_dir(folder).with_suffix(".draft")
        disk.make(draft, edit.after, copy, sync=True)
        saved.keep(draft, what_happened)
    return saved


def merge_or_name(saved: SavedFile) -> None:
    """Merge a saved version into the tree's. If that cannot be done, its notice stands."""
    with contextlib.suppress(Refusal, OSError):
        if change := _merged(saved):
            write_files(saved.checkpoints, [change])
            saved.tell(
                f"{saved.path} was saved while untildone was moving it. That edit is merged into "
                f"it, and the file as it was saved is {saved.kept_at}"
            )


def _merged(saved: SavedFile) -> Change | None:
    checkpoints = saved.checkpoints
    file = checkpoints.root / saved.path
    if disk.blocking_parent(checkpoints.root, saved.path):
        return None
    present = disk.entry_of(file)
    if not (saved.base and present):
        return None
    if not all(map(_is_plain, (saved.base, present, disk.entry_of(saved.kept_at)))):
        return None
    ours = file.read_bytes()
    text = merge_text(checkpoints.read(saved.base), ours, saved.kept_at.read_bytes())
    if text is None:
        return None
    before, after = (checkpoints.store(content, present.mode) for content in (ours, text))
    return Change(saved.path, before, after)


def _is_plain(entry: Entry | None) -> bool:
    return entry is not None and entry.mode in (FILE, EXECUTABLE)
