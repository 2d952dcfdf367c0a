"""Handing over proved work: back into the user's tree, onto a branch, or as a commit."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import Settings
from untildone.core.events import Delivered, Ending, Pulled, Trees, TreesMoved
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.core.words import count
from untildone.errors import Busy, Invalid
from untildone.loop.session import Session
from untildone.system import commits, git, process
from untildone.system.capture import excerpt
from untildone.system.checkpoints import Checkpoints
from untildone.system.merging import merge
from untildone.system.store import Project
from untildone.system.text import one_line

MOST_PULLS = 3
_LOCK_PATIENCE_SECONDS = 60.0


class _Obstacle(Exception):
    def __init__(self, outcome: Outcome, reason: str, need: str) -> None:
        self.ending = Ending(outcome, f"the work is proved, but {reason}", need)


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


def deliver(session: Session) -> None:
    state = session.state
    try:
        if state.settings.branch:
            session.record(Delivered(_branch(session, state.settings.branch), state.trees.work))
        elif state.settings.worktree:
            _bring_back(session)
        else:
            session.record(Delivered(_commit(session), state.trees.work))
            if (now := session.workspace.checkpoints.snapshot()) != state.trees.disk:  # a hook changed files
                session.record(TreesMoved(replace(state.trees, disk=now)))
    except _Obstacle as obstacle:
        session.record(Delivered("nothing", state.trees.work, obstacle.ending))


def obstacle_of_conflict(paths: list[str]) -> Ending:
    need = "`untildone diff` shows the work. Undo or move your edits to those files, then `untildone resume`."
    return _Obstacle(Outcome.BLOCKED, f"it conflicts with your edits to {', '.join(paths[:5])}", need).ending


@contextlib.contextmanager
def users_tree(project: Project, lane: str) -> Iterator[Checkpoints]:
    """For checkpoints of the user's tree while another run may hold it: an index of our own."""
    checkpoints = Checkpoints(project.shadow, project.root, f"index-home-{lane}")
    checkpoints.prepare()
    checkpoints.recover()
    with contextlib.suppress(FileNotFoundError):
        shutil.copy2(project.shadow / "index", project.shadow / f"index-home-{lane}")
    try:
        yield checkpoints
    finally:
        checkpoints.discard()


def pull(session: Session, home: str) -> list[str]:
    """Take what the user changed into the copy and its baseline. If that conflicts, change nothing and say where."""
    checkpoints, trees = session.workspace.checkpoints, session.state.trees
    theirs = merge(checkpoints, session.state.home, trees.work, home)
    if theirs.conflicts:
        return sorted(theirs.conflicts)
    as_they_have_it = {change.path: change.after for change in checkpoints.changes(session.state.home, home)}
    work, settled, disk = (checkpoints.compose(t, theirs.entries) for t in (trees.work, trees.settled, trees.disk))
    checkpoints.restore(trees.disk, disk)
    mine = {change.path for change in checkpoints.changes(trees.baseline, trees.work)}
    # Where their file equals ours, they have the run's work, and it stays the run's.
    joining = {path: entry for path, entry in as_they_have_it.items() if path in theirs.entries or path not in mine}
    session.record(Pulled(Trees(checkpoints.compose(trees.baseline, joining), work, settled, disk), home))
    return []


def _bring_back(session: Session) -> None:
    state, project = session.state, session.workspace.project
    with _holding_the_tree(session), users_tree(project, session.folder.lane) as home:
        now = home.first_snapshot()
        if now != state.home and state.pulls < MOST_PULLS:  # so that the tree they get is the one that was proved
            if conflicts := pull(session, now):
                session.record(Delivered("nothing", state.trees.work, obstacle_of_conflict(conflicts)))
            return
        ours = merge(home, state.trees.baseline, now, state.trees.work)
        target = home.compose(now, ours.entries)
        if conflicts := sorted(ours.conflicts) or home.restore(now, target):
            session.record(Delivered("nothing", state.trees.work, obstacle_of_conflict(conflicts)))
            return
        summary = f"{count(len(ours.entries), 'file')} brought back into your tree"
        summary += "" if now == state.home else "; it kept changing, and its latest changes were not checked"
        summary += f"; {_commit(session)}" if state.settings.commit else ""
        session.record(Delivered(summary, state.trees.work, home=target))


@contextlib.contextmanager
def _holding_the_tree(session: Session) -> Iterator[None]:
    deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
    with contextlib.ExitStack() as stack:
        while True:
            try:
                stack.enter_context(session.workspace.project.exclusive())
                break
            except Busy:
                session.poll()
                if time.monotonic() > deadline:
                    need = "Run the same command again when it has ended."
                    raise _Obstacle(Outcome.BUSY, "another run is at work in your tree", need) from None
        yield


def _own_changes(session: Session) -> commits.OwnChanges:
    state, checkpoints = session.state, session.workspace.checkpoints
    changes = checkpoints.changes(state.trees.baseline, state.trees.work)
    return commits.own_changes(session.workspace.project.root, checkpoints, changes, (state.start.head, state.head))


def _message(state: State) -> str:
    return f"{one_line(state.contract.goal, 72)}\n\nProved by untildone, run {state.start.run}.\n"


def _commit(session: Session) -> str:
    root, index = session.workspace.project.root, session.folder.path / "commit-index"
    remedy = "Put that right, then `untildone resume`; or commit by hand."
    if git.ask(root, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"):
        raise _Obstacle(Outcome.BLOCKED, "a merge is under way, so it was not committed", remedy)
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
        raise _Obstacle(Outcome.BLOCKED, f"git refused the commit: {one_line(excerpt(log, 600), 600)}", remedy)
    return f"committed {count(len(entries), 'file')} as {git.head(root)[:10]}{left}"


def _branch(session: Session, name: str) -> str:
    state, root = session.state, session.workspace.project.root
    own, ref = _own_changes(session), f"refs/heads/{name}"
    tree = commits.stage(root, session.folder.path / "commit-index", state.head, own.entries | own.entangled)
    if git.ask(root, "rev-parse", "--verify", "--quiet", f"{ref}^{{tree}}") != tree:
        parents = ("-p", state.head) if state.head else ()
        commit = git.output(git.call("commit-tree", tree, *parents, "-m", _message(state), cwd=root)).decode().strip()
        if git.call("update-ref", ref, commit, "", cwd=root).returncode:
            raise _Obstacle(Outcome.BLOCKED, f"the branch {name} exists", "Rename it, then `untildone resume`.")
    with_theirs = f"; with your uncommitted work in {', '.join(own.entangled)}" if own.entangled else ""
    return f"on the branch {name}{with_theirs}"
