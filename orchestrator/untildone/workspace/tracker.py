"""Whose changes are these? The user's join the baseline, and the agent's stay the run's work."""

from pathlib import Path

from untildone.core.events import Trees
from untildone.core.state import State
from untildone.system import git
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.merging import merge


def with_user_changes(checkpoints: Checkpoints, trees: Trees, now: str) -> Trees:
    """For a time in which no agent was at work in the tree."""
    theirs = {change.path: change.after for change in checkpoints.changes(trees.disk, now)}
    baseline, work, settled = (
        checkpoints.compose(t, theirs) for t in (trees.baseline, trees.work, trees.settled)
    )
    return Trees(baseline, work, settled, now)


def is_of_another_history(state: State, root: Path) -> bool:
    """Whether the repository at `root` has been replaced by one that the run knows nothing of."""
    if not state.start.head or git.checkout_id(root) in ("", state.lifecycle.checkout):
        return False
    if any(
        git.ask(root, "cat-file", "-t", head) == "commit"
        for head in {state.start.head, state.lifecycle.head}
    ):
        return False
    is_shallow = (
        git.ask(root, "rev-parse", "--is-shallow-repository") == "true"
    )  # as in CI: it has no older commit
    return not (is_shallow and state.start.origin == git.origin_id(root))


def restored_work(checkpoints: Checkpoints, state: State, now: str) -> Trees | None:
    """Put the run's work into a fresh checkout. None if there is none, or if the checkout has some of it already."""
    baseline, saved = (
        state.trees.baseline,
        state.trees.disk if state.lifecycle.ending else state.trees.work,
    )
    work = {change.path for change in checkpoints.changes(baseline, saved)}.difference(
        state.progress.byproducts
    )
    entries, conflicts = merge(
        checkpoints, baseline, now, saved, leave_out=state.progress.byproducts
    )
    if not entries or work != {*entries, *conflicts}:
        return None
    checkpoints.restore(now, checkpoints.compose(now, entries))
    return Trees(now, now, now, checkpoints.snapshot())
