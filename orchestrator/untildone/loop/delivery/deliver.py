"""Handing over proved work: back into the user's tree, onto a branch, or as a commit."""

import contextlib
import time
from collections.abc import Iterator

from untildone.core import endings
from untildone.core.events import Delivered, Ending, Pulled
from untildone.core.phrases import count
from untildone.errors import Busy, WriteConflict
from untildone.gate import guard
from untildone.loop.delivery.branch import branch
from untildone.loop.delivery.commit import commit
from untildone.loop.delivery.ignored_changes import confirm_in_new_copy
from untildone.loop.delivery.obstacle import Obstacle, failed_writes_as_obstacle
from untildone.loop.session import Session
from untildone.workspace import copies, tracker, writer
from untildone.workspace.home import users_tree
from untildone.workspace.merging import merge
from untildone.workspace.provision import provision

MOST_PULLS = 3
_LOCK_WAIT_SECONDS = 60.0


def deliver(session: Session) -> None:
    """Hand the work over as the settings ask, and record what came of it."""
    state = session.state
    try:
        remark = confirm_in_new_copy(session) if state.settings.worktree else ""
        if isinstance(remark, Ending):
            session.record(Delivered("nothing", state.trees.work, remark))
        elif state.settings.branch:
            session.record(branch(session, state.settings.branch, remark))
        elif state.settings.worktree:
            _bring_back(session, remark)
        else:
            commit(session, session.workspace.checkpoints, state.trees.disk)
    except Obstacle as obstacle:
        session.record(Delivered("nothing", state.trees.work, obstacle.ending))


def pull(session: Session, home: str) -> list[str]:
    """Take the user's changes into the copy. If any conflict, change nothing and return those."""
    copy, state = session.workspace, session.state
    trees, conflicts = tracker.pull(copy.checkpoints, state.trees, state.delivery.home, home)
    if conflicts:
        return conflicts
    try:
        writer.write(copy.checkpoints, copy.checkpoints.changes(state.trees.disk, trees.disk))
    except WriteConflict:  # with what --setup or a check made in the copy, which can be made again
        copies.mark_stale(copy)
        provision(copy, trees.disk, state.settings, session.poll)
        session.record(Pulled(trees, home))
        guard.prepare(session.context())
    else:
        session.record(Pulled(trees, home))
    return []


def _bring_back(session: Session, remark: str) -> None:
    """Merge the copy's work into the user's tree."""
    state, project = session.state, session.workspace.project
    with _holding_the_tree(session), users_tree(project, session.folder.lane) as home:
        now = home.first_snapshot()
        has_changed = now != state.delivery.home
        # The gate runs again after a pull, so that the user gets the tree that was proved.
        if has_changed and state.delivery.pulls < MOST_PULLS:
            if clashes := pull(session, now):
                raise Obstacle(endings.conflicts_with_edits(clashes))
            return
        base = state.delivery.brought or state.trees.baseline
        entries, conflicts = merge(home, base, now, state.trees.work)
        if conflicts:
            raise Obstacle(endings.conflicts_with_edits(sorted(conflicts)))
        target = home.compose(now, entries)
        with failed_writes_as_obstacle():
            writer.write(home, home.changes(now, target))

        summary = f"{count(len(entries), 'file')} brought back into your tree"
        if has_changed:
            summary += "; it kept changing, and its latest changes were not checked"
        if state.settings.commit:
            commit(session, home, target, summary + remark)
        else:
            session.record(Delivered(summary + remark, state.trees.work, home=target))


@contextlib.contextmanager
def _holding_the_tree(session: Session) -> Iterator[None]:
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    with contextlib.ExitStack() as stack:
        while True:
            try:
                stack.enter_context(session.workspace.project.exclusive())
                break
            except Busy:
                session.poll()
                if time.monotonic() > deadline:
                    raise Obstacle(endings.tree_is_busy()) from None
        yield
