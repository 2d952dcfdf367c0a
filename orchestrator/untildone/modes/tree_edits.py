"""Changes that the supervisor itself makes to the tree, recorded so that they are not taken for the agent's."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from untildone.core.events import TreesMoved
from untildone.modes.mode import ModeContext
from untildone.system.paths import write_atomically
from untildone.workspace.checkpoints import Entry


def write_file(session: ModeContext, path: Path, content: bytes) -> None:
    """The baseline stays as it is: what is written is the run's work, to be shown, committed or brought back."""
    mode = path.stat().st_mode if path.is_file() else None
    write_atomically(path, content)
    if mode is not None:
        path.chmod(mode)
    root, checkpoints = session.workspace.root, session.workspace.checkpoints
    if path.is_relative_to(root):
        name = path.relative_to(root).as_posix()
        checkpoints.include([name])
        _record(
            session,
            {name: checkpoints.store(content, "100755" if os.access(path, os.X_OK) else "100644")},
        )


def put_back(session: ModeContext, entries: Mapping[str, Entry | None]) -> str:
    """Undo changes. Returns the checkpoint that keeps them."""
    checkpoints, kept = session.workspace.checkpoints, session.state.trees.disk
    checkpoints.restore(kept, checkpoints.compose(kept, entries))
    _record(session, entries)
    return kept


def _record(session: ModeContext, entries: Mapping[str, Entry | None]) -> None:
    trees, compose = session.state.trees, session.workspace.checkpoints.compose
    moved = {tree: compose(tree, entries) for tree in {trees.work, trees.settled, trees.disk}}
    session.record(
        TreesMoved(
            replace(
                trees, work=moved[trees.work], settled=moved[trees.settled], disk=moved[trees.disk]
            )
        )
    )
