"""The user's own tree, as a run that works in a copy sees it."""

import contextlib
import shutil
from collections.abc import Iterator

from untildone.store.folders import Project
from untildone.workspace import writer
from untildone.workspace.checkpoints import Checkpoints


@contextlib.contextmanager
def users_tree(project: Project, lane: str) -> Iterator[Checkpoints]:
    """Yield checkpoints of the user's tree, with a separate index as another run may hold it."""
    checkpoints = Checkpoints(project.shadow, project.root, f"index-home-{lane}")
    checkpoints.prepare()
    writer.recover(checkpoints, holds_tree=False)
    with contextlib.suppress(FileNotFoundError):
        shutil.copy2(project.shadow / "index", checkpoints.index)
    try:
        yield checkpoints
    finally:
        checkpoints.discard()
