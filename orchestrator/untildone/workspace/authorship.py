"""The run's work and the user's, told apart line by line.

The baseline takes in a file whole when the user edits it, with the agent's lines. That is right for the gate, but a
commit would miss those lines and a rollback would keep them. So the user's edits are replayed from the journal.
"""

from collections.abc import Iterator

from msgspec import Struct

from untildone.core.events import Event, Opened, Pulled, RolledBack, Trees
from untildone.core.evolve import evolve
from untildone.core.state import State, begin
from untildone.store.runs import Run, events_of
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.merging import merge


class Authorship(Struct, frozen=True):
    users: str  # the checkpoint of the tree without the run's work
    mixed: frozenset[str] = (
        frozenset()
    )  # the user has edited the agent's own lines here, which `users` cannot show

    def after_edits(self, checkpoints: Checkpoints, before: Trees, after: Trees) -> "Authorship":
        """All that differs between `before` and `after` is the user's doing."""
        paths = {change.path for change in checkpoints.changes(before.baseline, after.baseline)}
        paths.update(change.path for change in checkpoints.changes(before.work, after.work))
        return self._taking(checkpoints, before, after, paths)

    def after_event(
        self, checkpoints: Checkpoints, event: Event, before: Trees, after: Trees
    ) -> "Authorship":
        if isinstance(event, RolledBack):
            return self.after_edits(checkpoints, before, event.before)
        if isinstance(event, Opened | Pulled):
            return self.after_edits(checkpoints, before, after)
        joined = {change.path for change in checkpoints.changes(before.baseline, after.baseline)}
        return self._taking(checkpoints, before, after, joined)

    def _taking(
        self, checkpoints: Checkpoints, before: Trees, after: Trees, paths: set[str]
    ) -> "Authorship":
        if not paths:
            return self
        old = all_work(checkpoints, before)
        edits = {
            change.path: change.after
            for change in checkpoints.changes(old, after.work)
            if change.path in paths
        }
        entries, conflicts = merge(checkpoints, old, self.users, checkpoints.compose(old, edits))
        users = checkpoints.compose(self.users, entries)
        differing = (change.path for change in checkpoints.changes(users, after.work))
        return Authorship(users, self.mixed.union(conflicts).intersection(differing))


def all_work(checkpoints: Checkpoints, trees: Trees) -> str:
    """With what a turn changed that no gate has seen yet."""
    return checkpoints.compose(
        trees.work, {c.path: c.after for c in checkpoints.changes(trees.settled, trees.disk)}
    )


def replay(run: Run) -> Iterator[tuple[State, Event, State]]:
    """Each event, between the states before and after it."""
    state = begin(run.state.start)
    for event in events_of(run.folder):
        before, state = state, evolve(state, event)
        yield before, event, state
