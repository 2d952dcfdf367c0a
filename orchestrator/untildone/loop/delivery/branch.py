"""`--branch`: deliver proved work as one commit on a new branch, and leave HEAD alone."""

from pathlib import Path

from untildone.core.events import Delivered
from untildone.core.phrases import listed
from untildone.core.state import State
from untildone.loop.delivery import commit_checks
from untildone.loop.delivery.commit import own_work
from untildone.loop.delivery.commit_text import message, what_the_commit_lacks
from untildone.loop.session import Session
from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.commit_plan import CommitPlan, plan_commit
from untildone.workspace.git_index import ScratchIndex


def branch(session: Session, name: str, remark: str) -> Delivered:
    """Put the work on the branch `name`, or raise `Obstacle`. `remark` ends the summary."""
    state, root = session.state, session.workspace.project.root
    head = state.lifecycle.head
    with commit_checks.git_errors_as_obstacles():
        commit_checks.require_no_operation(root)
        work = own_work(session, head, since_last_commit=False)
        # The head at the start is left out: the copy may lack the commits since.
        plan = plan_commit(root, work, (head,), work_tree=session.workspace.root)
        commit_checks.require_committable(session, plan)
        lacking = what_the_commit_lacks(session, plan, "branch")
        entries = plan.entries | plan.entangled
        if not entries:
            summary = f"nothing to put on a branch, so none was made{lacking}{remark}"
            return Delivered(summary, state.trees.work)
        _require_no_newer_commits(state, root, plan)
        index = ScratchIndex(root, session.folder.path / "commit-index")
        index.fill(head, entries)
        made = _point_branch_at(state, root, name, index.write_tree())
    summary = f"on the branch {name}"
    if plan.entangled:
        summary += f"; with your uncommitted work in {listed(sorted(plan.entangled))}"
    return Delivered(summary + lacking + remark, state.trees.work, commit=made)


def branch_is_outdated(state: State, root: Path) -> bool:
    """Whether this run's branch is gone or no longer starts from HEAD, so a new run is needed."""
    if not (state.settings.branch and state.delivery.commit):
        return False
    tip = repository.tip(root, state.settings.branch)
    is_gone = not repository.holds(root, tip, state.delivery.commit)
    return is_gone or git.head(root) != state.lifecycle.head


def _require_no_newer_commits(state: State, root: Path, plan: CommitPlan) -> None:
    """Refuse a branch that would undo what the user has committed since the run began."""
    at_start = repository.listing(root, state.start.head)
    newer = repository.differing(at_start, repository.listing(root, state.lifecycle.head))
    if clashes := plan.entangled.keys() & newer:
        raise commit_checks.blocked(
            f"it conflicts with your newer commits in {listed(sorted(clashes))}",
            "`untildone diff` shows the work. --fresh starts again from HEAD.",
        )


def _point_branch_at(state: State, root: Path, name: str, tree: str) -> str:
    """Return the branch's commit of `tree` on HEAD. An earlier start may have made it already."""
    head, tip = state.lifecycle.head, repository.tip(root, name)
    earlier = state.delivery.commit if repository.holds(root, tip, state.delivery.commit) else tip
    if earlier:
        tree_and_parents = git.read(root, "rev-parse", f"{earlier}^{{tree}}", f"{earlier}^@")
        if tree_and_parents.split() == f"{tree} {head}".split():
            return earlier
    if tip and not commit_checks.branch_is_reusable(root, name):
        need = "Rename it, then `untildone resume`."
        raise commit_checks.blocked(f"the branch {name} exists", need)
    parents = ("-p", head) if head else ()
    made = git.read(root, "commit-tree", tree, *parents, "-m", message(state))
    git.read(root, "update-ref", f"refs/heads/{name}", made, tip)
    return made
