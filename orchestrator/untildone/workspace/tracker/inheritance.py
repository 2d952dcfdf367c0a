"""Working out what a new run takes over from an unfinished one."""

from typing import NamedTuple

from untildone.core.events import Trees
from untildone.store.runs import Run
from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.authorship import Authorship, authorship_for_commit
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.tracker.trees import (
    as_users,
    pull,
    settled_at,
    with_home_edits,
    with_user_changes,
    with_work,
)


class Inheritance(NamedTuple):
    """An unfinished run's work, on the user's tree as it is now."""

    trees: Trees
    authorship: Authorship
    in_tree: str  # the checkpoint of as much of the work as the user's tree holds
    conflicts: list[str]  # with the user's edits; if there are any, nothing can be inherited


def inheritance(
    earlier: Run, checkpoints: Checkpoints, now: str, branch_tip: str = ""
) -> Inheritance:
    """Bring a run's trees up to the checkpoint `now` of the user's tree.

    A copy's marks in the checklist are dropped, as the new run writes its own. Work counts as
    committed if `branch_tip` holds it, or else HEAD.
    """
    state, root = earlier.state, checkpoints.root
    head = git.head(root)
    last_seen = settled_at(checkpoints, state.trees, state.trees.disk)
    holds = repository.ancestry(root, branch_tip or head, state.start.head)
    authorship = authorship_for_commit(earlier, checkpoints, holds)
    if state.settings.worktree:
        at_home = state.delivery.brought or last_seen.baseline
        as_they_were = checkpoints.edits(last_seen.work, at_home).items()
        dropped = {path: entry for path, entry in as_they_were if path in state.checklist_paths}
        last_seen = with_work(checkpoints, last_seen, dropped)
        trees, conflicts = pull(checkpoints, last_seen, state.delivery.home, now)
        authorship = authorship.after_edits(checkpoints, last_seen, trees)
        brought = with_home_edits(checkpoints, state.delivery, now)
        return Inheritance(trees, authorship, brought or trees.baseline, conflicts)

    trees = with_user_changes(checkpoints, last_seen, now)
    authorship = authorship.after_edits(checkpoints, last_seen, trees)
    if head != state.lifecycle.ended_head and head:
        trees, authorship = _without_committed_work(checkpoints, trees, authorship)
    return Inheritance(trees, authorship, trees.work, [])


def _without_committed_work(
    checkpoints: Checkpoints, trees: Trees, authorship: Authorship
) -> tuple[Trees, Authorship]:
    """Attribute to the user the files of the work that they have committed."""
    work = checkpoints.edits(trees.baseline, trees.work)
    work |= checkpoints.edits(authorship.users, trees.work)
    committed = {path: work[path] for path in repository.committed_among(checkpoints.root, work)}
    users = checkpoints.compose(authorship.users, committed)
    mixed = authorship.mixed.difference(committed)
    return as_users(checkpoints, trees, committed), Authorship(users, mixed)
