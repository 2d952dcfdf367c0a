"""Proved work as a commit, on HEAD or on a new branch."""

from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import Settings
from untildone.core.events import Delivered, TreesMoved
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.core.words import count
from untildone.errors import Invalid
from untildone.loop.obstacle import Obstacle
from untildone.loop.session import Session
from untildone.system import commits, git, process
from untildone.system.capture import excerpt
from untildone.system.text import one_line


def require_deliverable(settings: Settings, root: Path, continues: bool) -> None:
    if not (settings.commit or settings.branch):
        return
    if not git.ask(root, "rev-parse", "--git-dir"):
        raise Invalid("--commit and --branch need a git repository.", "Run `git init`, or leave the option out.")
    if not git.ask(root, "var", "GIT_COMMITTER_IDENT"):
        raise Invalid("git does not know who would commit.", "Set user.name and user.email with `git config`.")
    if (name := settings.branch) and not git.ask(root, "check-ref-format", "--branch", name):
        raise Invalid(f"{name!r} cannot be a branch's name.", "Choose another for --branch.")
    if name and not continues and git.ask(root, "rev-parse", "--verify", "--quiet", f"refs/heads/{name}"):
        raise Invalid(f"The branch {name} exists already.", "Choose another name for --branch, or delete it.")


def commit_in_place(session: Session) -> None:
    state = session.state
    session.record(Delivered(commit(session), state.trees.work))
    if (now := session.workspace.checkpoints.snapshot()) != state.trees.disk:  # a hook changed files
        session.record(TreesMoved(replace(state.trees, disk=now)))


def _own_changes(session: Session) -> commits.OwnChanges:
    state, checkpoints = session.state, session.workspace.checkpoints
    changes = checkpoints.changes(state.trees.baseline, state.trees.work)
    return commits.own_changes(session.workspace.project.root, checkpoints, changes, (state.start.head, state.head))


def _message(state: State) -> str:
    return f"{one_line(state.contract.goal, 72)}\n\nProved by untildone, run {state.start.run}.\n"


def commit(session: Session) -> str:
    root, index = session.workspace.project.root, session.folder.path / "commit-index"
    remedy = "Put that right, then `untildone resume`; or commit by hand."
    if git.ask(root, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"):
        raise Obstacle(Outcome.BLOCKED, "a merge is under way, so it was not committed", remedy)
    own, parent = _own_changes(session), git.head(root)
    left = f"; left uncommitted, as they hold your own work too: {', '.join(own.entangled)}" if own.entangled else ""
    current = commits.listing(root, parent)
    if not (entries := {path: entry for path, entry in own.entries.items() if current.get(path) != entry}):
        return f"nothing new to commit{left}"
    commits.stage(root, index, parent, entries)
    log, argv = session.folder.path / "commit.log", ["git", "commit", "--quiet", "--message", _message(session.state)]
    command = process.Command(argv, root, log, session.state.settings.timeout, {"GIT_INDEX_FILE": str(index)})
    try:
        ended = process.run(command, poll=session.poll)
    finally:
        if git.head(root) != parent:
            commits.follow_commit(root, parent, entries)
    if ended.code:
        raise Obstacle(Outcome.BLOCKED, f"git refused the commit: {one_line(excerpt(log, 600), 600)}", remedy)
    return f"committed {count(len(entries), 'file')} as {git.head(root)[:10]}{left}"


def branch(session: Session, name: str) -> str:
    state, root = session.state, session.workspace.project.root
    own, ref = _own_changes(session), f"refs/heads/{name}"
    tree = commits.stage(root, session.folder.path / "commit-index", state.head, own.entries | own.entangled)
    if git.ask(root, "rev-parse", "--verify", "--quiet", f"{ref}^{{tree}}") != tree:
        parents = ("-p", state.head) if state.head else ()
        made = git.output(git.call("commit-tree", tree, *parents, "-m", _message(state), cwd=root)).decode().strip()
        if git.call("update-ref", ref, made, "", cwd=root).returncode:
            raise Obstacle(Outcome.BLOCKED, f"the branch {name} exists", "Rename it, then `untildone resume`.")
    with_theirs = f"; with your uncommitted work in {', '.join(own.entangled)}" if own.entangled else ""
    return f"on the branch {name}{with_theirs}"
