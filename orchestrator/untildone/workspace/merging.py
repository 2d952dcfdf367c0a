"""Three-way merges of checkpoints. The disk is not touched, and no conflict marker is written."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from untildone.system import git
from untildone.workspace.objects import EXECUTABLE, FILE, Change, Entry, ObjectStore, parents_of


class Merge(NamedTuple):
    """The outcome of a merge."""

    entries: dict[str, Entry | None]  # what to put into ours
    conflicts: dict[str, Entry | None]  # their side of each path that does not merge


def merge(
    objects: ObjectStore, base: str, ours: str, theirs: str, leave_out: Collection[str] = ()
) -> Merge:
    """Work out how the changes from `base` to `theirs` apply to `ours`."""
    our_edits = objects.edits(base, ours)
    our_files = {path for path, entry in our_edits.items() if entry}
    our_folders = {parent for path in our_files for parent in parents_of(path)}
    merged = Merge({}, {})
    for change in objects.changes(base, theirs):
        path = change.path
        if path in leave_out or our_edits.get(path, change.before) == change.after:
            continue
        if change.after and (path in our_folders or our_files.intersection(parents_of(path))):
            merged.conflicts[path] = change.after
        elif path not in our_edits:
            merged.entries[path] = change.after
        elif entry := _merge_entries(objects, change, our_edits[path]):
            merged.entries[path] = entry
        else:
            merged.conflicts[path] = change.after
    return merged


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge two edits of one text line by line. None if they conflict."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("base", base), ("ours", ours), ("theirs", theirs)):
            Path(folder, name).write_bytes(content)
        arguments = ("merge-file", "--stdout", "ours", "base", "theirs")
        done = git.call(*arguments, cwd=Path(folder), isolated=True)
    return None if done.returncode else done.stdout


def _merge_entries(objects: ObjectStore, change: Change, ours: Entry | None) -> Entry | None:
    base, theirs = change.before, change.after
    if not (base and ours and theirs):
        return None
    if not {base.mode, ours.mode, theirs.mode} <= {FILE, EXECUTABLE}:
        return None
    text = merge_text(objects.read(base), objects.read(ours), objects.read(theirs))
    if text is None:
        return None
    return objects.store(text, theirs.mode if ours.mode == base.mode else ours.mode)
