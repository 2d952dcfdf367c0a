"""Starting a run from the baseline and the work of the lane's unfinished run."""

import posixpath

from untildone.contract.model import Contract, Settings
from untildone.core.events import Inherited, Notice
from untildone.core.outcome import Outcome
from untildone.core.phrases import count, listed
from untildone.gate import guard
from untildone.loop.delivery.branch import may_add_to
from untildone.loop.session import Session
from untildone.modes.mode import mode_of
from untildone.store.folders import Project
from untildone.store.runs import Run
from untildone.workspace import repository, tracker, writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.history import is_of_another_history
from untildone.workspace.home import users_tree
from untildone.workspace.merging import merge
from untildone.workspace.tracker.inheritance import inheritance


def can_inherit(earlier: Run, project: Project, contract: Contract, subdir: str) -> bool:
    """Whether `earlier` is an unfinished run of the same job as `contract`."""
    state = earlier.state
    ending = state.lifecycle.ending
    if state.steering.cancelled or (ending and ending.outcome == Outcome.DONE):
        return False
    if state.settings.starts_from:  # its work is not based on the user's tree
        return False
    if state.start.subdir != subdir or is_of_another_history(state, project.root):
        return False
    if not (mode_of(contract).inherits_work and mode_of(state.contract).inherits_work):
        return False
    known = (state.contract, *state.revisions.commanded)
    return any(_names_of_job(contract) & _names_of_job(each) for each in known)


def bring_into_tree(project: Project, earlier: Run, settings: Settings) -> None:
    """Write the work of a run in a copy into the user's tree, for a new run that works there."""
    if settings.worktree or not earlier.state.settings.worktree:
        return
    with users_tree(project, settings.lane) as home:
        now = home.first_snapshot()
        found = inheritance(earlier, home, now)
        if not found.conflicts:
            entries = merge(home, found.in_tree, now, found.trees.work).entries
            writer.write(home, home.changes(now, home.compose(now, entries)))


def inherit(session: Session, earlier: Run) -> None:
    """Take over the baseline, the work and the closed tasks, in a run that has just begun."""
    state, old = session.state, earlier.state
    project, now = session.workspace.project, state.trees.disk
    checkpoints = Checkpoints(project.shadow, project.root)
    found = inheritance(earlier, checkpoints, now)
    if found.conflicts:
        text = (
            f"nothing is inherited from run {earlier.folder.name}, as its work conflicts with your "
            f"edits to {listed(found.conflicts)}; `untildone diff {earlier.folder.name}` shows it"
        )
        session.record(Notice(text, "warning"))
        return
    trees = found.trees if state.settings.worktree else tracker.with_byproducts(found.trees, now)
    changed = checkpoints.changed_paths(found.authorship.users, trees.work)
    closing = state.policy.inherited_from(old)
    tip = on_branch = ""
    if (name := state.settings.branch) and may_add_to(old, project.root, name):
        tip = repository.tip(project.root, name)
        on_branch = inheritance(earlier, checkpoints, now, tip).authorship.users
    if not (changed or closing or tip):
        return

    guard.inherit_approvals(earlier.folder.path, session.folder.path)
    has_same_checks = old.contract.checks == state.contract.checks and not old.progress.baseline_due
    inherited = Inherited(
        run=earlier.folder.name,
        summary=count(len(changed), "changed file"),
        trees=trees,
        users=found.authorship.users,
        mixed=tuple(sorted(found.authorship.mixed)),
        first_gate=old.progress.first_gate if has_same_checks else None,
        byproducts=old.progress.byproducts,
        approved=old.steering.approved,
        brought=found.in_tree if state.settings.worktree else "",
        batches=old.progress.batches.for_new_run(old.trees.work, old.trees.baseline),
        branch_tip=tip,
        on_branch=on_branch,
    )
    for event in (inherited, *closing):
        session.record(event)


def inherit_from_branch(session: Session) -> None:
    """Count what a pull request's branch holds as the run's work, unless that is recorded."""
    point = session.state.settings.starts_from
    if point is None or point.work == point.base_tree or session.state.delivery.series:
        return
    project = session.workspace.project  # the run's copy may not be made yet
    changed = Checkpoints(project.shadow, project.root).changed_paths(point.base_tree, point.work)
    inherited = Inherited(
        run="",
        summary=count(len(changed), "changed file"),
        trees=tracker.since(point.base_tree, point.work),
        users=point.base_tree,
        branch_tip=point.top,
        on_branch=point.top_tree,
    )
    session.record(inherited)


def _names_of_job(contract: Contract) -> set[tuple[str, str]]:
    files = (contract.source, contract.plan, contract.checklist)
    return {("goal", contract.goal), *(("file", posixpath.normpath(f)) for f in files if f)}
