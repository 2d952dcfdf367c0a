"""`--commit`: deliver work as a commit on HEAD."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from untildone.core.events import Scope, TreesMoved
from untildone.core.phrases import RESUME, count, listed
from untildone.loop.delivery import commit_checks
from untildone.loop.delivery.commit_text import summary_of, what_the_commit_lacks
from untildone.loop.delivery.message import message
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.delivery.portion import Portion, portion_for
from untildone.loop.session import Session
from untildone.system import git
from untildone.system.paths import private_dir
from untildone.workspace import tracker, writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.commit_plan import CommitPlan, are_as_on_disk, plan_commit
from untildone.workspace.hooked_commit import HookedCommit
from untildone.workspace.isolation.access import Access
from untildone.workspace.objects import Change
from untildone.workspace.workspace import Workspace

LENT_TREE = "UNTILDONE_COMMITTING"  # tells a hook which tree's lock its parent holds
_HOOK_SECONDS_AFTER_A_HALT = 10.0


class Attempt(NamedTuple):
    """What came of one attempt to commit."""

    summary: str
    disk: str  # the checkpoint of the user's tree afterwards
    work: str = ""  # what counts as delivered; "" if a hook changed it, and it needs a gate
    commit: str = ""
    obstacle: Obstacle | None = None


def commit(session: Session, scope: Scope, users: Checkpoints, disk: str) -> Attempt:
    """Try to commit. `disk` is the user's tree with the work in it, as `users` last saw it."""
    try:
        with commit_checks.git_errors_as_obstacles():
            return _try_commit(session, scope, users, disk)
    except Obstacle as obstacle:
        return Attempt("nothing committed", disk, session.state.trees.work, obstacle=obstacle)


def _try_commit(session: Session, scope: Scope, users: Checkpoints, disk: str) -> Attempt:
    state, root = session.state, session.workspace.project.root
    commit_checks.require_no_operation(root)
    parent = git.head(root)
    portion = portion_for(session, scope, parent)
    if scope == "closed" and not portion.work.changes:
        return Attempt("", disk, portion.work.tree)
    plan = plan_commit(root, portion.work, (state.start.head, parent), work_tree=root)
    commit_checks.require_committable(session, plan)
    for path in state.checklist_paths:  # the marks in an uncommitted list stay uncommitted with it
        plan.entangled.pop(path, None)
    if plan.entangled:
        paths = listed(sorted(plan.entangled))
        reason = f"it cannot be committed without your own uncommitted work in {paths}"
        raise Obstacle(reason, f"Commit that by hand, then {RESUME}.")
    if plan.entries:
        attempt = _commit_through_hooks(session, users, disk, parent, portion, plan)
    else:
        attempt = Attempt("nothing new to commit", disk, portion.work.tree, parent)
    if attempt.obstacle or not attempt.work:
        return attempt
    lacking = what_the_commit_lacks(session, plan, "commit") if scope == "all" else ""
    return attempt._replace(summary=summary_of(state, portion, attempt.summary) + lacking)


def _commit_through_hooks(
    session: Session,
    users: Checkpoints,
    before: str,
    parent: str,
    portion: Portion,
    plan: CommitPlan,
) -> Attempt:
    state, project = session.state, session.workspace.project
    is_halting = session.listen()  # what has closed is committed even so, if the hooks are quick
    scratch = private_dir(session.folder.path / "commit")
    hooked = HookedCommit(
        workspace=_workspace_for_hooks(session, scratch),
        scratch=scratch,
        message=message(state, portion, plan),
        timeout=_HOOK_SECONDS_AFTER_A_HALT if is_halting else state.settings.timeout,
        env={LENT_TREE: str(project.path)},
        poll=(lambda: None) if is_halting else session.poll,
    )
    hooked.make(parent, plan.entries)

    disk = users.snapshot()
    changes = users.changes(before, disk)
    in_the_commit = {*plan.entries, *hooked.restaged}.difference(state.progress.byproducts)
    reworked = in_the_commit.intersection(change.path for change in changes)
    _record_hook_changes(session, changes, reworked)
    if not reworked and hooked.restaged and are_as_on_disk(users, disk, hooked.restaged):
        # A hook only ran `git add` on the user's uncommitted work.
        hooked.make_without_restaging(parent, plan.entries)

    # What else has changed meanwhile is the user's.
    theirs = {change.path: change.after for change in changes if change.path not in reworked}
    work = users.compose(portion.work.tree, theirs)
    if hooked.made:
        summary = f"committed {count(len(plan.entries), 'file')} as {hooked.made[:10]}"
        needs_gate = reworked and not portion.batch  # after a batch, the next commit takes them
        return Attempt(summary, disk, "" if needs_gate else work, hooked.made)
    if reworked:
        summary = f"a hook changed {listed(sorted(reworked))}, so nothing is committed yet"
        return Attempt(summary, disk)
    need = f"{git.fix_for(hooked.refusal)}, then {RESUME}; or commit by hand."
    return Attempt("nothing committed", disk, work, obstacle=Obstacle(hooked.refusal, need))


def _workspace_for_hooks(session: Session, scratch: Path) -> Workspace:
    """Return the user's tree. --isolate confines its hooks, which may run the agent's code."""
    home = Workspace.in_place(session.workspace.project, "")
    if not session.state.settings.isolate:
        return home
    from untildone.workspace.isolation.repositories import has_hooks

    if not has_hooks(home.root):  # so that git can reach a signing key
        return home
    subdir = session.workspace.subdir
    isolated = replace(session.context(), workspace=replace(home, subdir=subdir)).isolated()
    return replace(isolated, subdir="").granting(Access(scratch=(scratch,)))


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
