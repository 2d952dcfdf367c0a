"""Working out a rollback: the run's work as it once was, on the user's tree as it is now."""

from typing import NamedTuple

from untildone.core.events import RolledBack, Trees, TurnStarted
from untildone.store.runs import Run
from untildone.workspace.authorship import Authorship, all_work, replay
from untildone.workspace.merging import merge
from untildone.workspace.objects import Entries, Entry, ObjectStore, parents_of


class Moment(NamedTuple):
    """A run's trees at one time, and whose lines they held."""

    trees: Trees
    authorship: Authorship


class WayBack(NamedTuple):
    """The entries that lead from one moment's work to another's."""

    entries: dict[str, Entry | None]
    kept: set[str]  # left alone, because the user has edited the same lines


def then_and_now(run: Run, objects: ObjectStore, turn: int | None) -> tuple[Moment | None, Moment]:
    """Return the moment after `turn` (if None, before the last rollback), and the present."""
    authorship = Authorship(run.state.start.tree)
    then = None
    for before, event, after in replay(run):
        if turn is not None and then is None:
            moves_on = isinstance(event, TurnStarted | RolledBack)
            if (moves_on and before.budget.spend.turns == turn) or after.budget.spend.turns > turn:
                then = Moment(before.trees, authorship)
        authorship = authorship.after_event(objects, event, before.trees, after.trees)
        if turn is None and isinstance(event, RolledBack):
            then = Moment(event.before, authorship)
    now = Moment(run.state.trees, authorship)
    return (then if turn is None else then or now), now


def way_back(objects: ObjectStore, then: Moment, now: Moment) -> WayBack:
    """Return what to write to get from the work of `now` to that of `then`."""
    users = now.authorship.users
    work, clashes = merge(objects, then.authorship.users, users, all_work(objects, then.trees))
    entries = objects.edits(all_work(objects, now.trees), objects.compose(users, work | clashes))
    kept = set(now.authorship.mixed.union(clashes).intersection(entries))
    # A file that stays leaves no room for a folder of its name, or a file in its folder's place.
    folders = {parent for path in kept for parent in parents_of(path)}
    kept |= {path for path in entries if path in folders or not kept.isdisjoint(parents_of(path))}
    return WayBack({path: entry for path, entry in entries.items() if path not in kept}, kept)


def after_rollback(objects: ObjectStore, now: Moment, entries: Entries) -> Trees:
    """Return the trees once `entries` are written."""
    trees = now.trees
    # The baseline gives up the agent's lines, where it took them in with an edit of the user's.
    users_own = objects.edits(trees.baseline, now.authorship.users)
    baseline = objects.compose(trees.baseline, {p: e for p, e in users_own.items() if p in entries})
    work = objects.compose(all_work(objects, trees), entries)
    disk = objects.compose(trees.disk, entries)
    return Trees(baseline, work, disk, disk)
