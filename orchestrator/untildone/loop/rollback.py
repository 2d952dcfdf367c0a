"""Putting the tree back as it was after a turn. The user's own changes stay, and the rollback can be undone."""

import contextlib

from untildone.core.events import Ended, Ending, RolledBack, Trees, TurnStarted
from untildone.core.evolve import evolve
from untildone.core.outcome import Outcome
from untildone.core.state import begin
from untildone.errors import Invalid
from untildone.loop.opening import holding
from untildone.loop.recovery import clear_up
from untildone.loop.run import Run, events_of
from untildone.loop.whose import with_user_changes
from untildone.system.checkpoints import Checkpoints
from untildone.system.merging import merge
from untildone.system.store import Project, RunFolder


def roll_back(project: Project, folder: RunFolder, turn: int | None) -> tuple[list[str], list[str]]:
    """The paths that changed, and those left alone because the user has edited the same lines. None undoes."""
    clear_up(project)
    with holding(folder), contextlib.ExitStack() as locks:
        run = Run.open(folder)
        state, checkpoints = run.state, Checkpoints(project.shadow, project.root)
        if (then := state.before_rollback if turn is None else _trees_after(run, turn)) is None:
            raise Invalid("There is no rollback to undo.", "Give the number of a turn.")
        trees = state.trees
        is_on_disk = not state.settings.worktree  # else the work is only in checkpoints, and the next start lays it out
        if is_on_disk:
            locks.enter_context(project.exclusive())
            checkpoints.prepare()
            checkpoints.recover()
            trees = with_user_changes(checkpoints, trees, checkpoints.first_snapshot())
        # The run's work as it was then, on the user's tree as it is now.
        then_work, clashes = merge(checkpoints, then.baseline, trees.baseline, _all_work(checkpoints, then))
        target = checkpoints.compose(trees.baseline, then_work)
        now_work = _all_work(checkpoints, trees)
        entries = {c.path: c.after for c in checkpoints.changes(now_work, target) if c.path not in clashes}
        work, disk = checkpoints.compose(now_work, entries), checkpoints.compose(trees.disk, entries)
        if is_on_disk:
            checkpoints.restore(trees.disk, disk)
        with run.frozen_clock():
            run.record(RolledBack(turn, Trees(trees.baseline, work, disk, disk), trees))
            if entries and state.ending and state.ending.outcome == Outcome.DONE:
                undone = Ending(Outcome.STOPPED, "rolled back by the user", "`untildone resume` goes on from here.")
                run.record(Ended(undone, disk, state.head))
        return sorted(entries), sorted(clashes)


def _all_work(checkpoints: Checkpoints, trees: Trees) -> str:
    """With what a turn changed that no gate has seen yet."""
    return checkpoints.compose(trees.work, {c.path: c.after for c in checkpoints.changes(trees.settled, trees.disk)})


def _trees_after(run: Run, turn: int) -> Trees:
    if turn > run.state.spend.turns:
        raise Invalid(f"There is no turn {turn}.", f"Give one from 0 (the start) to {run.state.spend.turns}.")
    state = begin(run.state.start)
    for event in events_of(run.folder):
        is_later = isinstance(event, TurnStarted | RolledBack) and state.spend.turns == turn
        following = evolve(state, event)
        if is_later or following.spend.turns > turn:
            break
        state = following
    return state.trees
