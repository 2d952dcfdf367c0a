"""Putting the tree back as it was after a turn. The user's own changes stay, and the rollback can be undone."""

import contextlib
from typing import NamedTuple

from msgspec import Struct

from untildone.core.events import Ended, Ending, RolledBack, Trees, TurnStarted
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.loop.delivery.deliver import users_tree
from untildone.loop.lifecycle import holding
from untildone.loop.recovery import recover_crashed_runs
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.workspace.authorship import Authorship, all_work, replay
from untildone.workspace.checkpoints import GITLINK, Checkpoints, Entry
from untildone.workspace.merging import merge
from untildone.workspace.tracker import with_user_changes


class Rollback(Struct, frozen=True):
    changed: list[str]
    kept: list[str]  # left alone, because the user has edited the same lines
    in_tree: bool  # else the work is only in checkpoints, and the next start lays it out in a copy


class _Moment(NamedTuple):
    trees: Trees
    authorship: Authorship


def roll_back(project: Project, folder: RunFolder, turn: int | None) -> Rollback:
    """None undoes the last rollback."""
    recover_crashed_runs(project)
    with holding(folder), contextlib.ExitStack() as locks:
        run = Run.open(folder)
        state, checkpoints = run.state, Checkpoints(project.shadow, project.root)
        then, (trees, authorship) = _then_and_now(run, checkpoints, turn)
        was_brought = bool(state.delivery.brought and not state.settings.branch)
        if in_tree := was_brought or not state.settings.worktree:
            locks.enter_context(project.exclusive())
        if not state.settings.worktree:
            checkpoints.prepare()
            checkpoints.recover()
            trees = with_user_changes(checkpoints, trees, checkpoints.first_snapshot())
            authorship = authorship.after_edits(checkpoints, state.trees, trees)
        entries, kept = _way_back(checkpoints, then, _Moment(trees, authorship))
        changed, home = set(entries), ""
        if was_brought:
            target = checkpoints.compose(all_work(checkpoints, trees), entries)
            changed, clashes, home = _take_home(project, state, target)
            kept |= clashes
        elif in_tree:
            kept.update(checkpoints.restore(trees.disk, checkpoints.compose(trees.disk, entries)))
        entries = {path: entry for path, entry in entries.items() if path not in kept}
        after = _trees_with(checkpoints, _Moment(trees, authorship), entries)
        with run.frozen_clock():
            run.record(RolledBack(turn, after, trees, home))
            if (
                entries
                and state.lifecycle.ending
                and state.lifecycle.ending.outcome == Outcome.DONE
            ):
                undone = Ending(
                    Outcome.STOPPED,
                    "rolled back by the user",
                    "`untildone resume` goes on from here.",
                )
                run.record(Ended(undone, after.disk, state.lifecycle.head))
        return Rollback(sorted(changed - kept), sorted(kept), in_tree)


def _then_and_now(run: Run, checkpoints: Checkpoints, turn: int | None) -> tuple[_Moment, _Moment]:
    if turn is not None and turn > run.state.budget.spend.turns:
        raise Invalid(
            f"There is no turn {turn}.",
            f"Give one from 0 (the start) to {run.state.budget.spend.turns}.",
        )
    authorship, then = Authorship(run.state.start.tree), None
    for before, event, after in replay(run):
        if turn is not None and then is None:
            is_later = (
                isinstance(event, TurnStarted | RolledBack) and before.budget.spend.turns == turn
            )
            then = (
                _Moment(before.trees, authorship)
                if is_later or after.budget.spend.turns > turn
                else None
            )
        authorship = authorship.after_event(checkpoints, event, before.trees, after.trees)
        if turn is None and isinstance(event, RolledBack):
            then = _Moment(event.before, authorship)
    if turn is None and then is None:
        raise Invalid("There is no rollback to undo.", "Give the number of a turn.")
    now = _Moment(run.state.trees, authorship)
    return then or now, now


def _way_back(
    checkpoints: Checkpoints, then: _Moment, now: _Moment
) -> tuple[dict[str, Entry | None], set[str]]:
    """To the run's work as it was then, on the user's tree as it is now; and the paths that cannot get there."""
    users = now.authorship.users
    then_work, clashes = merge(
        checkpoints, then.authorship.users, users, all_work(checkpoints, then.trees)
    )
    target = checkpoints.compose(users, then_work | clashes)
    entries = {
        path: after
        for path, before, after in checkpoints.changes(all_work(checkpoints, now.trees), target)
        if not any(entry and entry.mode == GITLINK for entry in (before, after))
    }
    kept = now.authorship.mixed.union(clashes).intersection(entries)
    return {path: entry for path, entry in entries.items() if path not in kept}, set(kept)


def _take_home(project: Project, state: State, work: str) -> tuple[set[str], set[str], str]:
    """Swap the work that came back from a copy for `work`. The paths changed, those that clash, and the new `home`."""
    with users_tree(project, state.settings.lane) as home:
        now = home.first_snapshot()
        entries, conflicts = merge(home, state.delivery.brought, now, work)
        clashes = {*conflicts, *home.restore(now, home.compose(now, entries))}
        level = merge(
            home, state.delivery.brought, state.delivery.home, work, leave_out=clashes
        )  # their edits are yet to be pulled
        return set(entries), clashes, home.compose(state.delivery.home, level.entries)


def _trees_with(checkpoints: Checkpoints, now: _Moment, entries: dict[str, Entry | None]) -> Trees:
    trees = now.trees
    # The baseline gives up the agent's lines, where it took them in with an edit of the user's.
    theirs = {
        c.path: c.after
        for c in checkpoints.changes(trees.baseline, now.authorship.users)
        if c.path in entries
    }
    work, disk = (
        checkpoints.compose(tree, entries) for tree in (all_work(checkpoints, trees), trees.disk)
    )
    return Trees(checkpoints.compose(trees.baseline, theirs), work, disk, disk)
