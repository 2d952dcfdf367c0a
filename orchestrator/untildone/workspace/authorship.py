"""The run's work and the user's, told apart line by line.

When the user edits a file, the baseline takes it in whole, with the agent's lines. That is right
for the gate, but a commit would miss those lines and a rollback would keep them. So the user's
edits are replayed from the journal.
"""

from collections.abc import Callable, Iterator

from msgspec import Struct

from untildone.core.events import Delivered, Event, Inherited, Opened, Pulled, RolledBack, Trees
from untildone.core.evolve import evolve
from untildone.core.state import State, initial_state
from untildone.store.runs import Run, events_of
from untildone.workspace.merging import merge
from untildone.workspace.objects import ObjectStore


class Authorship(Struct, frozen=True):
    """Which lines of the tree are the user's."""

    users: str  # the checkpoint of the tree without the run's work
    mixed: frozenset[str] = frozenset()  # here the user has edited the agent's own lines

    def after_edits(self, objects: ObjectStore, before: Trees, after: Trees) -> "Authorship":
        """Attribute all that differs between `before` and `after` to the user."""
        paths = objects.changed_paths(before.baseline, after.baseline)
        paths |= objects.changed_paths(before.work, after.work)
        return self._with_edits_to(paths, objects, before, after)

    def after_event(
        self, objects: ObjectStore, event: Event, before: Trees, after: Trees
    ) -> "Authorship":
        """Take in the user's edits that `event` recorded."""
        if isinstance(event, Inherited):
            return Authorship(event.users, frozenset(event.mixed))
        if isinstance(event, RolledBack):
            return self.after_edits(objects, before, event.before)
        if isinstance(event, Opened | Pulled):
            return self.after_edits(objects, before, after)
        joined = objects.changed_paths(before.baseline, after.baseline)
        return self._with_edits_to(joined, objects, before, after)

    def _with_edits_to(
        self, paths: set[str], objects: ObjectStore, before: Trees, after: Trees
    ) -> "Authorship":
        if not paths:
            return self
        old = all_work(objects, before)
        edits = {p: entry for p, entry in objects.edits(old, after.work).items() if p in paths}
        entries, conflicts = merge(objects, old, self.users, objects.compose(old, edits))
        users = objects.compose(self.users, entries)
        differing = objects.changed_paths(users, after.work)
        return Authorship(users, self.mixed.union(conflicts) & differing)


def all_work(objects: ObjectStore, trees: Trees) -> str:
    """Return the checkpoint of the work, with what a turn changed that no gate has seen yet."""
    return objects.compose(trees.work, objects.edits(trees.settled, trees.disk))


def authorship_for_commit(
    run: Run, objects: ObjectStore, is_committed: Callable[[str], bool]
) -> Authorship:
    """Return whose lines the tree holds. Work counts as the user's once `is_committed` says so."""
    authorship = Authorship(run.state.start.tree)
    proved, was_refused = run.state.start.tree, False
    for before, event, after in replay(run):
        edited = authorship.after_event(objects, event, before.trees, after.trees)
        # Whoever fixes the agent's lines after a refused commit means them to be committed.
        authorship = Authorship(edited.users, authorship.mixed) if was_refused else edited
        last = after.delivery.last
        is_refused = bool(last and last.obstacle and after.settings.commit)
        was_refused = is_refused or (was_refused and not isinstance(event, Opened))
        if isinstance(event, Delivered) and is_committed(event.commit):
            users = event.work or proved
            is_partial = event.scope == "closed" and authorship.mixed
            owed = objects.changed_paths(users, after.trees.work) if is_partial else set()
            authorship = Authorship(users, authorship.mixed & owed)
        if isinstance(event, Inherited) and is_committed(event.branch_tip):
            authorship = Authorship(event.on_branch, authorship.mixed)
        if after.progress.gate:
            proved = after.progress.gate.work
    return authorship


def replay(run: Run) -> Iterator[tuple[State, Event, State]]:
    """Yield each event of a run, between the states before and after it."""
    state = initial_state(run.state.start)
    for event in events_of(run.folder):
        before, state = state, evolve(state, event)
        yield before, event, state
