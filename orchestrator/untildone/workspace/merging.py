"""Three-way merges of checkpoints. The disk is not touched, and no conflict marker is ever written."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from untildone.system import git
from untildone.workspace.checkpoints import Change, Checkpoints, Entry


class Merge(NamedTuple):
    entries: dict[str, Entry | None]  # what to put into ours
    conflicts: dict[str, Entry | None]  # their side of each path that does not merge


def merge(
    checkpoints: Checkpoints, base: str, ours: str, theirs: str, leave_out: Collection[str] = ()
) -> Merge:
    mine = {change.path: change.after for change in checkpoints.changes(base, ours)}
    files = {path for path, entry in mine.items() if entry}
    folders = {parent for path in files for parent in _parents(path)}
    merged = Merge({}, {})
    for change in checkpoints.changes(base, theirs):
        if change.path in leave_out or mine.get(change.path, change.before) == change.after:
            continue
        if change.after and (change.path in folders or files.intersection(_parents(change.path))):
            merged.conflicts[change.path] = change.after
        elif change.path not in mine:
            merged.entries[change.path] = change.after
        elif entry := _merge_entries(checkpoints, change, mine[change.path]):
            merged.entries[change.path] = entry
        else:
            merged.conflicts[change.path] = change.after
    return merged


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("base", base), ("ours", ours), ("theirs", theirs)):
            Path(folder, name).write_bytes(content)
        done = git.call(
            "merge-file", "--stdout", "ours", "base", "theirs", cwd=Path(folder), isolated=True
        )
    return None if done.returncode else done.stdout


def _merge_entries(checkpoints: Checkpoints, change: Change, ours: Entry | None) -> Entry | None:
    base, theirs = change.before, change.after
    if not (base and ours and theirs) or not all(
        entry.mode.startswith("100") for entry in (base, ours, theirs)
    ):
        return None
    text = merge_text(*map(checkpoints.read, (base, ours, theirs)))
    return (
        None
        if text is None
        else checkpoints.store(text, theirs.mode if ours.mode == base.mode else ours.mode)
    )


def _parents(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]
