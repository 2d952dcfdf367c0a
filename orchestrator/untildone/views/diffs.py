"""What changed between two checkpoints. Only objects are read, so a live run's index is never touched."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from untildone.core.state import State
from untildone.core.workers import view
from untildone.errors import StorageError
from untildone.store.folders import RunFolder
from untildone.system.capture import excerpt
from untildone.workspace.checkpoints import Checkpoints


def work_span(state: State) -> tuple[str, str]:
    """The checkpoints between which the run's work lies. What the gate has not seen yet counts too."""
    trees = state.trees
    is_ungated = state.budget.calls and trees.disk != trees.settled and trees.work == trees.settled
    return trees.baseline, trees.disk if is_ungated else trees.work


def unmerged_spans(state: State) -> dict[str, tuple[str, str]]:
    """The same for each worker that has changed its copy, and by its id for each task that was set aside."""
    spans = {
        name: (each.hired.work, work_span(view(state, name))[1])
        for name, each in state.pool.workers.items()
    }
    held = {each.hired.task for each in state.pool.workers.values()}
    spans |= {
        f"task {task}": (each.base, each.work)
        for task, each in state.pool.rejected.items()
        if task not in held
    }
    return {name: (before, after) for name, (before, after) in spans.items() if before != after}


def checkpoints_of(folder: RunFolder) -> Checkpoints:
    """For reading alone: it has neither the run's index nor the work tree, which may be gone."""
    shadow = folder.project_dir / "shadow"
    return Checkpoints(shadow, shadow, index="no-index")


@contextlib.contextmanager
def diff_file(folder: RunFolder, before: str, after: str, *options: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="untildone-diff-") as scratch:
        checkpoints_of(folder).write_diff(before, after, target := Path(scratch) / "diff", *options)
        yield target


def diff_excerpt(folder: RunFolder, before: str, after: str, limit: int) -> str:
    if before == after:
        return ""
    try:
        with diff_file(folder, before, after) as file:
            return excerpt(file, limit)
    except StorageError:
        return "[the checkpoints of this change cannot be read]"
