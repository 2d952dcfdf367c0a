"""Handing over work: back into the user's tree, onto a branch, or as a commit."""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from untildone.core.events import Delivered, Ending, Pulled, Scope
from untildone.core.outcome import Outcome
from untildone.core.phrases import count
from untildone.core.state import State
from untildone.errors import Busy, WriteConflict
from untildone.gate import guard
from untildone.loop.delivery.branch import branch
from untildone.loop.delivery.commit import Attempt, commit
from untildone.loop.delivery.for_pull_request import commit_for_pull_request
from untildone.loop.delivery.ignored_changes import confirm_in_new_copy
from untildone.loop.delivery.obstacle import (
    Obstacle,
    conflict_with_edits,
    failed_writes_as_obstacle,
)
from untildone.loop.delivery.portion import label, portion_for
from untildone.loop.session import Session
from untildone.system import git
from untildone.system.process import Halted
from untildone.workspace import copies, tracker, writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.home import users_tree
from untildone.workspace.merging import merge
from untildone.workspace.provision import provision

MOST_PULLS = 3
_LOCK_WAIT_SECONDS = 60.0


class Written(NamedTuple):
    """The user's tree after work from a copy was written to it."""

    paths: list[str]
    disk: str
    home: str  # `disk` without the user's edits that the copy has yet to take in


def deliver(session: Session, scope: Scope) -> None:
    """Hand the proved work or a closed batch over as the settings ask, and record the result."""
    state, checkpoints = session.state, session.workspace.checkpoints
    settings = state.settings
    try:
        remark = confirm_in_new_copy(session) if settings.worktree and scope == "all" else ""
        if isinstance(remark, Ending):
            session.record(Delivered("nothing", state.trees.work, remark))
        elif settings.starts_from:
            session.record(commit_for_pull_request(session, settings.starts_from, scope, remark))
        elif settings.branch:
            session.record(branch(session, settings.branch, scope, remark))
        elif not settings.worktree:
            attempt = commit(session, scope, checkpoints, state.trees.disk)
            session.record(_as_event(state, scope, attempt))
        elif scope == "all":
            _bring_back(session, remark)
        else:
            _bring_back_batch(session)
    except Obstacle as obstacle:
        attempt = Attempt("nothing", state.trees.disk, state.trees.work, obstacle=obstacle)
        session.record(_as_event(state, scope, attempt))


def commit_last_batches(session: Session) -> None:
    """Commit what has closed so shortly before a halt that the loop did not get to it."""
    state = session.state
    has_failed = state.delivery.last and state.delivery.last.obstacle
    if not state.settings.commit_each or has_failed or state.lifecycle.kept_ending:
        return
    with contextlib.suppress(Halted):
        while batch := session.state.progress.batches.next_closed:
            deliver(session, "closed")
            if session.state.progress.batches.next_closed == batch:
                return


def _as_event(state: State, scope: Scope, attempt: Attempt) -> Delivered:
    ending = None
    if obstacle := attempt.obstacle:
        batch = state.progress.batches.next_closed if scope == "closed" else None
        ending = obstacle.ending(f"{label(batch)} is finished") if batch else obstacle.ending()
    return Delivered(attempt.summary, attempt.work, ending, commit=attempt.commit, scope=scope)


def pull(session: Session, home: str) -> list[str]:
    """Take the user's changes into the copy. If any conflict, change nothing and return those."""
    copy, state = session.workspace, session.state
    trees, conflicts = tracker.pull(copy.checkpoints, state.trees, state.delivery.home, home)
    if conflicts:
        return conflicts
    pulled = Pulled(trees, home, tracker.with_home_edits(copy.checkpoints, state.delivery, home))
    try:
        writer.write(copy.checkpoints, copy.checkpoints.changes(state.trees.disk, trees.disk))
    except WriteConflict:  # with what --setup or a check made in the copy, which can be made again
        copies.mark_stale(copy)
        provision(copy, trees.disk, state.settings, session.poll)
        session.record(pulled)
        guard.prepare(session.context())
    else:
        session.record(pulled)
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
                raise conflict_with_edits(clashes)
            return
        written = write_to_tree(home, state, now, state.trees.work)
        summary = f"{count(len(written.paths), 'file')} brought back into your tree"
        if has_changed:
            summary += "; it kept changing, and its latest changes were not checked"
        attempt = Attempt(summary + remark, written.disk, state.trees.work)
        if state.settings.commit:
            attempt = commit(session, "all", home, written.disk)
            attempt = attempt._replace(summary=f"{summary}{remark}; {attempt.summary}")
        session.record(replace(_as_event(state, "all", attempt), home=attempt.disk))


def _bring_back_batch(session: Session) -> None:
    """Merge the first closed batch into the user's tree, and commit it there."""
    state, project = session.state, session.workspace.project
    with _holding_the_tree(session), users_tree(project, session.folder.lane) as home:
        work = portion_for(session, "closed", git.head(project.root)).work.tree
        written = write_to_tree(home, state, home.first_snapshot(), work)
        attempt = commit(session, "closed", home, written.disk)
        by_hooks = home.edits(written.disk, attempt.disk)
        seen, brought = (home.compose(tree, by_hooks) for tree in (written.home, work))
        session.record(replace(_as_event(state, "closed", attempt), home=seen, brought=brought))


def write_to_tree(home: Checkpoints, state: State, now: str, work: str) -> Written:
    """Merge a copy's `work` into the user's tree, which is at `now`. Raises `Obstacle`."""
    base = state.delivery.brought or state.trees.baseline
    entries, conflicts = merge(home, base, now, work)
    if conflicts:
        raise conflict_with_edits(sorted(conflicts))
    disk = home.compose(now, entries)
    with failed_writes_as_obstacle():
        writer.write(home, home.changes(now, disk))
    seen = state.delivery.home
    if seen == now:
        return Written(sorted(entries), disk, disk)
    return Written(sorted(entries), disk, home.compose(seen, merge(home, base, seen, work).entries))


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
                    reason = "another run is at work in your tree"
                    need = "Run the same command again when it has ended."
                    raise Obstacle(reason, need, Outcome.BUSY) from None
        yield
