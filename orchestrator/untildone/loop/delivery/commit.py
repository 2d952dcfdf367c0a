"""`--commit`: deliver proved work as a commit on HEAD."""

from collections.abc import Collection
from typing import NamedTuple

from untildone.core.events import Delivered, Ending, TreesMoved
from untildone.core.phrases import count, listed
from untildone.loop.delivery import commit_checks
from untildone.loop.delivery.commit_text import message, what_the_commit_lacks
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.session import Session
from untildone.system import git
from untildone.workspace import repository, tracker, writer
from untildone.workspace.authorship import authorship_for_commit
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.commit_plan import CommitPlan, RunChanges, are_as_on_disk, plan_commit
from untildone.workspace.hooked_commit import HookedCommit
from untildone.workspace.objects import Change

LENT_TREE = "UNTILDONE_COMMITTING"  # tells a hook which tree's lock its parent holds


class _Result(NamedTuple):
    """What came of one attempt to commit."""

    summary: str
    disk: str  # the checkpoint of the user's tree afterwards
    commit: str = ""
    obstacle: Ending | None = None
    needs_gate: bool = False  # a hook changed the work, so it does not count as delivered yet


def commit(session: Session, users: Checkpoints, disk: str, so_far: str = "") -> None:
    """Commit the work and record the result.

    `disk` is the user's tree with the work in it, as `users` last saw it. `so_far` summarises the
    earlier steps of this delivery.
    """
    try:
        with commit_checks.git_errors_as_obstacles():
            result = _try_commit(session, users, disk)
    except Obstacle as obstacle:
        result = _Result("nothing committed", disk, obstacle=obstacle.ending)
    state = session.state
    summary = f"{so_far}; {result.summary}" if so_far else result.summary
    work = "" if result.needs_gate else state.trees.work
    home = result.disk if state.settings.worktree else ""
    session.record(Delivered(summary, work, result.obstacle, home, result.commit))


def _try_commit(session: Session, users: Checkpoints, disk: str) -> _Result:
    state, root = session.state, session.workspace.project.root
    commit_checks.require_no_operation(root)
    parent = git.head(root)
    work = own_work(session, parent, since_last_commit=True)
    plan = plan_commit(root, work, (state.start.head, parent), work_tree=root)
    commit_checks.require_committable(session, plan)
    if plan.entangled:
        paths = listed(sorted(plan.entangled))
        reason = f"it cannot be committed without your own uncommitted work in {paths}"
        raise commit_checks.blocked(reason, "Commit that by hand, then `untildone resume`.")
    if plan.entries:
        result = _commit_through_hooks(session, users, disk, parent, plan)
    else:
        result = _Result("nothing new to commit", disk, parent)
    if result.obstacle or result.needs_gate:
        return result
    return result._replace(summary=result.summary + what_the_commit_lacks(session, plan, "commit"))


def _commit_through_hooks(
    session: Session, users: Checkpoints, before: str, parent: str, plan: CommitPlan
) -> _Result:
    state, project = session.state, session.workspace.project
    attempt = HookedCommit(
        root=project.root,
        scratch=session.folder.path,
        message=message(state),
        timeout=state.settings.timeout,
        env={LENT_TREE: str(project.path)},
        poll=session.poll,
    )
    attempt.make(parent, plan.entries)

    disk = users.snapshot()
    changes = users.changes(before, disk)
    in_the_commit = {*plan.entries, *attempt.restaged}.difference(state.progress.byproducts)
    reworked = in_the_commit.intersection(change.path for change in changes)
    _record_hook_changes(session, changes, reworked)
    if not reworked and attempt.restaged and are_as_on_disk(users, disk, attempt.restaged):
        # A hook only ran `git add` on the user's uncommitted work.
        attempt.make_without_restaging(parent, plan.entries)

    if attempt.made:
        summary = f"committed {count(len(plan.entries), 'file')} as {attempt.made[:10]}"
        return _Result(summary, disk, attempt.made, needs_gate=bool(reworked))
    if reworked:
        summary = f"a hook changed {listed(sorted(reworked))}, so nothing is committed yet"
        return _Result(summary, disk, needs_gate=True)
    need = f"{git.fix_for(attempt.refusal)}, then `untildone resume`; or commit by hand."
    obstacle = commit_checks.blocked(attempt.refusal, need)
    return _Result("nothing committed", disk, obstacle=obstacle.ending)


def _record_hook_changes(
    session: Session, changes: list[Change], reworked: Collection[str]
) -> None:
    """Record what changed in the user's tree during the commit, and repeat it in a copy."""
    if not changes:
        return
    checkpoints, before = session.workspace.checkpoints, session.state.trees
    entries = {change.path: change.after for change in changes}
    trees = tracker.with_hook_changes(checkpoints, before, entries, reworked)
    if session.workspace.is_copy:
        writer.write(checkpoints, checkpoints.changes(before.disk, trees.disk))
    writer.forget_bytecode(session.workspace.root, entries)
    session.record(TreesMoved(trees))


def own_work(session: Session, parent: str, *, since_last_commit: bool) -> RunChanges:
    """Return the run's own changes: all of them, or those after its last commit in `parent`."""
    checkpoints, root = session.workspace.checkpoints, session.workspace.project.root

    def is_already_in_parent(commit: str) -> bool:
        return since_last_commit and repository.holds(root, parent, commit)

    authorship = authorship_for_commit(session.run, checkpoints, is_already_in_parent)
    work = session.state.trees.work
    return RunChanges(
        checkpoints, work, checkpoints.changes(authorship.users, work), authorship.mixed
    )
