"""Undoing what an agent writes while it drafts, for agents that have no read-only mode."""

import contextlib
from collections.abc import Iterator

from untildone.commands.console import warn
from untildone.core.phrases import listed
from untildone.loop.recovery import recover_crashed_runs
from untildone.system.paths import private_dir
from untildone.workspace import writer
from untildone.workspace.workspace import Workspace


@contextlib.contextmanager
def undoing_changes(workspace: Workspace) -> Iterator[list[str]]:
    """Undo whatever changes in the tree during the block. The list then holds the paths."""
    undone: list[str] = []
    recover_crashed_runs(workspace.project)
    with workspace.project.exclusive():
        checkpoints = workspace.checkpoints
        checkpoints.prepare()
        writer.recover(checkpoints)
        before = checkpoints.first_snapshot()
        try:
            yield undone
        finally:
            undone += _undo(workspace, before)


def _undo(workspace: Workspace, before: str) -> list[str]:
    """Return the tree to `before`, and name a patch: the change may have been the user's."""
    project, checkpoints = workspace.project, workspace.checkpoints
    now = checkpoints.thorough_snapshot()
    changes = checkpoints.changes(now, before)
    if not changes:
        return []
    patch = private_dir(project.path / "draft" / "undone") / f"{before[:6]}-{now[:12]}.patch"
    checkpoints.write_diff(before, now, patch, "--binary")
    writer.write(checkpoints, changes)
    paths = [change.path for change in changes]
    command = workspace.command_to_apply(patch)
    warn(
        f"Drafting changed {listed(paths, 5)}, and that was undone. "
        f"If the change was yours, this brings it back: {command}",
        width=10_000,
    )
    return paths
