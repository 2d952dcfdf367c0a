"""`--branch`: deliver work as commits on a branch of the run's own, and leave HEAD alone."""

from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import StartingPoint
from untildone.core.events import Delivered, Scope
from untildone.core.phrases import RESUME, listed
from untildone.core.state import State
from untildone.loop.delivery import commit_checks
from untildone.loop.delivery.commit_text import summary_of, what_the_commit_lacks
from untildone.loop.delivery.for_pull_request import commit_for_pull_request
from untildone.loop.delivery.message import NOT_PROVED, SIGNATURE, message
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.delivery.portion import portion_for
from untildone.loop.session import Session
from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.commit_plan import CommitPlan, plan_commit
from untildone.workspace.git_index import ScratchIndex


def branch(session: Session, name: str, scope: Scope, remark: str = "") -> Delivered:
    """Put the work on the branch `name`, or raise `Obstacle`. `remark` ends the summary."""
    state, root = session.state, session.workspace.project.root
    if point := state.settings.starts_from:
        return _branch_of_pull_request(session, point, name, scope)
    with commit_checks.git_errors_as_obstacles():
        commit_checks.require_no_operation(root)
        # A copy may lack the commits since the run's last start.
        head = state.lifecycle.head if state.settings.worktree else git.head(root)
        parent = _parent(state, root, name, head)
        portion = portion_for(session, scope, parent)
        work = portion.work.tree
        if scope == "closed" and not portion.work.changes:
            return Delivered("", work, scope=scope)
        plan = plan_commit(root, portion.work, (parent,), work_tree=session.workspace.root)
        commit_checks.require_committable(session, plan)
        if scope == "all":
            remark = what_the_commit_lacks(session, plan, "branch") + remark
        entries = plan.entries | plan.entangled
        _require_no_newer_commits(state, root, plan, head)
        tip = parent
        if entries or (scope != "unproved" and _is_unproved(state, root, name, parent)):
            index = ScratchIndex(root, session.folder.path / "commit-index")
            index.fill(parent, entries)
            parents = ("-p", parent) if parent else ()
            text = message(state, portion, plan)
            tip = git.read(root, "commit-tree", index.write_tree(), *parents, "-m", text)
        elif not (state.delivery.series or may_add_to(state, root, name)):
            summary = f"nothing to put on a branch, so none was made{remark}"
            return Delivered(summary, work, scope=scope)
        _point_branch_at(state, root, name, tip)
    summary = summary_of(state, portion, f"on the branch {name}")
    if plan.entangled:
        summary += f"; with your uncommitted work in {listed(sorted(plan.entangled))}"
    return Delivered(summary + remark, work, commit=tip, scope=scope)


def _branch_of_pull_request(
    session: Session, point: StartingPoint, name: str, scope: Scope
) -> Delivered:
    """Make a local branch of work that is meant for the remote, as `untildone deliver` does."""
    event = commit_for_pull_request(session, point, scope)
    if event.commit:
        with commit_checks.git_errors_as_obstacles():
            _point_branch_at(session.state, session.workspace.project.root, name, event.commit)
    return replace(event, summary=f"on the local branch {name}")


def may_add_to(state: State, root: Path, name: str | None) -> bool:
    """Whether the branch is this run's. Others may have committed only on that of --branch."""
    tip = repository.tip(root, name) if name else ""
    if not tip:
        return False
    # The message tells, as a crash may have kept the commit out of the journal.
    signature = f"{SIGNATURE}{state.start.run}."
    if name != state.settings.branch:
        return signature in repository.body(root, tip)
    older = (f"^{state.start.head}",) if state.start.head else ()
    signed = ("rev-list", "-1", "--fixed-strings", f"--grep={signature}", tip, *older, "--")
    return repository.holds(root, tip, state.delivery.series) or bool(git.ask(root, *signed))


def branch_is_outdated(state: State, root: Path) -> bool:
    """Whether a finished branch is gone or no longer starts from HEAD, so a new run is needed."""
    if not (state.settings.branch and state.delivery.commit):
        return False
    tip = repository.tip(root, state.settings.branch)
    is_gone = not repository.holds(root, tip, state.delivery.commit)
    return is_gone or git.head(root) != state.lifecycle.head


def _parent(state: State, root: Path, name: str, head: str) -> str:
    """Return the commit to build on. Closed tasks' commits outlast their branch's name."""
    if may_add_to(state, root, name):
        return repository.tip(root, name)
    series = state.delivery.series
    exists = series and git.ask(root, "cat-file", "-t", series) == "commit"
    return series if exists and not repository.holds(root, head, series) else head


def _is_unproved(state: State, root: Path, name: str, tip: str) -> bool:
    """Whether the branch ends in a commit of `untildone deliver`, which a proof must follow."""
    return may_add_to(state, root, name) and NOT_PROVED in repository.body(root, tip)


def _require_no_newer_commits(state: State, root: Path, plan: CommitPlan, head: str) -> None:
    """Refuse a branch that would undo what the user has committed since the run began."""
    if not plan.entangled:
        return
    at_start = repository.listing(root, state.start.head)
    newer = repository.differing(at_start, repository.listing(root, head))
    if clashes := plan.entangled.keys() & newer:
        raise Obstacle(
            f"it conflicts with your newer commits in {listed(sorted(clashes))}",
            "`untildone diff` shows the work. --fresh starts again from HEAD.",
        )


def _point_branch_at(state: State, root: Path, name: str, commit: str) -> None:
    tip = repository.tip(root, name)
    if tip == commit:
        return
    if may_add_to(state, root, name):
        if folder := repository.checked_out_in(root, name):
            need = f"Switch to another branch there, then {RESUME}."
            raise Obstacle(f"the branch {name} is checked out in {folder}", need)
    elif tip and not commit_checks.branch_is_reusable(root, name):
        raise Obstacle(f"the branch {name} exists", f"Rename it, then {RESUME}.")
    git.read(root, "update-ref", f"refs/heads/{name}", commit, tip)
