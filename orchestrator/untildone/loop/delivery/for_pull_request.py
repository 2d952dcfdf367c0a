"""`--pr`: deliver work as commits on top of the remote's branch. No local ref is changed."""

import hashlib
from pathlib import Path

from untildone.contract.model import Contract, StartingPoint
from untildone.core.events import Delivered, Scope
from untildone.loop.delivery import commit_checks
from untildone.loop.delivery.commit_text import summary_of
from untildone.loop.delivery.message import NOT_PROVED, message
from untildone.loop.delivery.portion import portion_for
from untildone.loop.session import Session
from untildone.store.runs import Run, select_events
from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.commit_plan import plan_commit
from untildone.workspace.git_index import ScratchIndex

_IDENTITY = ("-c", "user.name=untildone", "-c", "user.email=untildone@localhost")


def commit_for_pull_request(
    session: Session, point: StartingPoint, scope: Scope, remark: str = ""
) -> Delivered:
    """Commit the work after the run's last commit, or raise `Obstacle`."""
    state, root = session.state, session.workspace.project.root
    with commit_checks.git_errors_as_obstacles():
        parent = next(reversed(commits_of(session.run)), point.top)
        portion = portion_for(session, scope, parent)
        work = portion.work.tree
        if scope == "closed" and not portion.work.changes:
            return Delivered("", work, scope=scope)
        plan = plan_commit(root, portion.work, (parent,), work_tree=session.workspace.root)
        commit_checks.require_committable(session, plan)
        entries = plan.entries | plan.entangled
        is_merge = parent == point.merge
        proves_a_draft = scope == "all" and NOT_PROVED in repository.body(root, parent)
        tip = parent
        if entries or is_merge or (proves_a_draft and parent != point.base):
            index = ScratchIndex(root, session.folder.path / "commit-index")
            index.fill(parent, entries)
            # The merge that the run began with may hold conflict markers, so this replaces it.
            parents = (point.tip, point.base) if is_merge else (parent,)
            text = f"{message(state, portion, plan)}\n{goal_trailer(state.contract)}"
            tip = commit_tree(root, index.write_tree(), parents, text)
        elif parent == point.base:
            return Delivered(
                f"nothing has changed, so there is no commit{remark}", work, scope=scope
            )
    summary = summary_of(state, portion, f"committed for the branch {state.settings.branch}")
    return Delivered(summary + remark, work, commit=tip, scope=scope)


def goal_trailer(contract: Contract) -> str:
    """Return the line by which any machine can tell that a commit was made for this goal."""
    return f"Untildone-Goal: {hashlib.sha256(ascii(contract.goal).encode()).hexdigest()[:16]}"


def commits_of(run: Run) -> list[str]:
    """Return the commits that have held the run's work, oldest first, unless git pruned them."""
    root = Path(run.state.start.root)
    made = dict.fromkeys(event.commit for _, event in select_events(run.folder, Delivered))
    return [each for each in made if each and git.ask(root, "cat-file", "-t", each) == "commit"]


def commit_tree(root: Path, tree: str, parents: tuple[str, ...], text: str) -> str:
    """Return a new commit by the user, or by untildone where git knows nobody, as in CI."""
    identity = () if git.ask(root, "var", "GIT_COMMITTER_IDENT") else _IDENTITY
    options = (word for parent in parents for word in ("-p", parent))
    return git.read(root, *identity, "commit-tree", tree, *options, "-m", text)
