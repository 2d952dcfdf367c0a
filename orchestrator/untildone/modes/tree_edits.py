"""Changes that a mode makes to the tree, recorded so that they are not taken for the agent's."""

import os
from pathlib import Path

from untildone.core.events import TreesMoved
from untildone.core.gate_report import Finding
from untildone.gate.undo import tell_user, undo
from untildone.modes.mode import ModeContext
from untildone.workspace import tracker, writer
from untildone.workspace.objects import EXECUTABLE, FILE, Change, Entries


def write_file(session: ModeContext, path: Path, content: bytes) -> None:
    """Write a file as part of the run's work, to be shown, committed or brought back with it."""
    root, checkpoints = session.workspace.root, session.workspace.checkpoints
    if not path.is_relative_to(root):
        writer.replace_file(path, content)
        return
    name = path.relative_to(root).as_posix()
    checkpoints.include([name])
    before = checkpoints.entries(checkpoints.latest(), name).get(name)
    is_executable = path.is_file() and not path.is_symlink() and os.access(path, os.X_OK)
    after = checkpoints.store(content, EXECUTABLE if is_executable else FILE)
    writer.write(checkpoints, [Change(name, before, after)])
    session.record(TreesMoved(tracker.with_work(checkpoints, session.state.trees, {name: after})))


def undo_changes(session: ModeContext, entries: Entries, cause: str) -> Finding:
    """Undo changes. They may have been the user's, who is told how to restore them."""
    checkpoints, before = session.workspace.checkpoints, session.state.trees
    trees = tracker.with_work(checkpoints, before, entries)
    undone = undo(session.context(), before.disk, trees.disk, cause, sorted(entries))
    session.record(TreesMoved(trees))
    tell_user(session.workspace, undone)
    return undone
