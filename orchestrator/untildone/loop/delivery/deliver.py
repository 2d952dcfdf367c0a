"""Handing over proved work: back into the user's tree, onto a branch, or as a commit."""

import contextlib
import shutil
import time
from collections.abc import Iterator

from untildone.core.events import Delivered, Ending, Pulled, Trees
from untildone.core.outcome import Outcome
from untildone.core.phrases import count
from untildone.errors import Busy
from untildone.loop.delivery.branch import branch
from untildone.loop.delivery.commit import commit
from untildone.loop.delivery.ignored_changes import confirm_anew
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.session import Session
from untildone.store.folders import Project
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.merging import merge

MOST_PULLS = 3
_LOCK_PATIENCE_SECONDS = 60.0


def deliver(session: Session) -> None:
    state = session.state
    try:
        left = confirm_anew(session) if state.settings.worktree else ""
        if isinstance(left, Ending):
            session.record(Delivered("nothing", state.trees.work, left))
        elif state.settings.branch:
            session.record(branch(session, state.settings.branch, left))
        elif state.settings.worktree:
            _bring_back(session, left)
        else:
            commit(session, session.workspace.checkpoints, state.trees.disk)
    except Obstacle as obstacle:
        session.record(Delivered("nothing", state.trees.work, obstacle.ending))


def obstacle_of_conflict(paths: list[str]) -> Ending:
    need = "`untildone diff` shows the work. Undo or move your edits to those files, then `untildone resume`."
    return Obstacle(
        Outcome.BLOCKED, f"it conflicts with your edits to {', '.join(paths[:5])}", need
    ).ending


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
    theirs = merge(checkpoints, session.state.delivery.home, trees.work, home)
    if theirs.conflicts:
        return sorted(theirs.conflicts)
    as_they_have_it = {
        change.path: change.after
        for change in checkpoints.changes(session.state.delivery.home, home)
    }
    work, settled, disk = (
        checkpoints.compose(t, theirs.entries) for t in (trees.work, trees.settled, trees.disk)
    )
    checkpoints.restore(trees.disk, disk)
    mine = {change.path for change in checkpoints.changes(trees.baseline, trees.work)}
    # Where their file equals ours, they have the run's work, and it stays the run's.
    joining = {
        path: entry
        for path, entry in as_they_have_it.items()
        if path in theirs.entries or path not in mine
    }
    session.record(
        Pulled(Trees(checkpoints.compose(trees.baseline, joining), work, settled, disk), home)
    )
    return []


def _bring_back(session: Session, left: str) -> None:
    state, project = session.state, session.workspace.project
    with _holding_the_tree(session), users_tree(project, session.folder.lane) as home:
        now = home.first_snapshot()
        if (
            now != state.delivery.home and state.delivery.pulls < MOST_PULLS
        ):  # so that the tree they get is the one that was proved
            if conflicts := pull(session, now):
                session.record(
                    Delivered("nothing", state.trees.work, obstacle_of_conflict(conflicts))
                )
            return
        ours = merge(home, state.delivery.brought or state.trees.baseline, now, state.trees.work)
        target = home.compose(now, ours.entries)
        if conflicts := sorted(ours.conflicts) or home.restore(now, target):
            session.record(Delivered("nothing", state.trees.work, obstacle_of_conflict(conflicts)))
            return
        summary = f"{count(len(ours.entries), 'file')} brought back into your tree"
        summary += (
            ""
            if now == state.delivery.home
            else "; it kept changing, and its latest changes were not checked"
        )
        if state.settings.commit:
            commit(session, home, target, summary + left)
        else:
            session.record(Delivered(summary + left, state.trees.work, home=target))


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
                    raise Obstacle(
                        Outcome.BUSY, "another run is at work in your tree", need
                    ) from None
        yield
