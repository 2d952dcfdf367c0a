"""Putting the tree back as it was after a turn, keeping the user's own changes."""

import contextlib
from typing import NamedTuple

from msgspec import Struct

from untildone.core import endings
from untildone.core.events import Ended, RolledBack
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.loop.lifecycle import holding
from untildone.loop.recovery import recover_crashed_runs
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.workspace import tracker, writer
from untildone.workspace.authorship import all_work
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.home import users_tree
from untildone.workspace.merging import merge
from untildone.workspace.tracker.rollback import Moment, after_rollback, then_and_now, way_back


class Rollback(Struct, frozen=True):
    """What a rollback did."""

    changed: list[str]
    kept: list[str]  # left alone, because the user has edited the same lines
    in_tree: bool  # else the work is only in checkpoints, and the next start makes a copy of it


class _Swapped(NamedTuple):
    changed: set[str]
    kept: set[str]
    home: str


def roll_back(project: Project, folder: RunFolder, turn: int | None) -> Rollback:
    """Return the run's work to what it was after `turn`. None undoes the last rollback."""
    recover_crashed_runs(project)
    with holding(folder), contextlib.ExitStack() as locks:
        run = Run.open(folder)
        state, checkpoints = run.state, Checkpoints(project.shadow, project.root)
        then, now = _moments(run, checkpoints, turn)
        was_brought_back = _undoes_delivered_work(state, turn)
        in_tree = was_brought_back or not state.settings.worktree
        if in_tree:
            locks.enter_context(project.exclusive())
        if not state.settings.worktree:
            now = _with_user_changes(checkpoints, now)

        entries, kept = way_back(checkpoints, then, now)
        changed, home = set(entries), ""
        if was_brought_back:
            work = checkpoints.compose(all_work(checkpoints, now.trees), entries)
            changed, clashes, home = _swap_delivered_work(project, state, work)
            kept |= clashes
            entries = {path: entry for path, entry in entries.items() if path not in kept}
        after = after_rollback(checkpoints, now, entries)
        if not state.settings.worktree:
            writer.write(checkpoints, checkpoints.changes(now.trees.disk, after.disk))

        ending = state.lifecycle.ending
        with run.frozen_clock():
            run.record(RolledBack(turn, after, now.trees, home))
            if entries and ending and ending.outcome == Outcome.DONE:
                run.record(Ended(endings.rolled_back(), after.disk, state.lifecycle.head))
        return Rollback(sorted(changed - kept), sorted(kept), in_tree)


def _undoes_delivered_work(state: State, turn: int | None) -> bool:
    """Whether the rollback concerns work that has come from a copy into the user's tree."""
    delivery = state.delivery
    if not delivery.brought or state.settings.branch:
        return False
    has_only_batches = delivery.last and delivery.last.scope == "closed" and delivery.last.commit
    if has_only_batches and turn is not None:
        return turn < state.progress.batches.committed_turn
    return True


def _moments(run: Run, checkpoints: Checkpoints, turn: int | None) -> tuple[Moment, Moment]:
    turns = run.state.budget.spend.turns
    if turn is not None and turn > turns:
        raise Invalid(f"There is no turn {turn}.", f"Give one from 0 (the start) to {turns}.")
    then, now = then_and_now(run, checkpoints, turn)
    if then is None:
        raise Invalid("There is no rollback to undo.", "Give the number of a turn.")
    return then, now


def _with_user_changes(checkpoints: Checkpoints, last_seen: Moment) -> Moment:
    checkpoints.prepare()
    writer.recover(checkpoints)
    trees = tracker.with_user_changes(checkpoints, last_seen.trees, checkpoints.first_snapshot())
    return Moment(trees, last_seen.authorship.after_edits(checkpoints, last_seen.trees, trees))


def _swap_delivered_work(project: Project, state: State, work: str) -> _Swapped:
    """Replace the work that came back from a copy into the user's tree by `work`."""
    delivery = state.delivery
    with users_tree(project, state.settings.lane) as home:
        now = home.first_snapshot()
        entries, conflicts = merge(home, delivery.brought, now, work)
        writer.write(home, home.changes(now, home.compose(now, entries)))
        # Without the user's latest edits, which the copy has yet to pull.
        level = merge(home, delivery.brought, delivery.home, work, leave_out=conflicts)
        return _Swapped(set(entries), set(conflicts), home.compose(delivery.home, level.entries))
