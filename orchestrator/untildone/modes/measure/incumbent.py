"""Moving the tree between a candidate and the incumbent, the best work so far.

No file is touched that the candidate did not change.
"""

import contextlib
from collections.abc import Collection, Iterator

from untildone.core.events import Gated, TreesMoved
from untildone.core.policies.measure.events import Shelved
from untildone.core.policies.measure.policy import measurements_of
from untildone.gate.run import run_gate
from untildone.modes.mode import ModeContext
from untildone.workspace import tracker, writer
from untildone.workspace.tracker import candidates


def candidate(session: ModeContext) -> str:
    """Return the work, less what the measure wrote when the agent ran it."""
    measurements, before = measurements_of(session.state), session.state.trees
    trees = tracker.without_work(
        session.workspace.checkpoints, before, measurements.incumbent, measurements.byproducts
    )
    if trees != before:
        session.record(TreesMoved(trees))
    return trees.work


class IncumbentSwap:
    """Has the incumbent on disk from when a sample needs it until one needs the candidate."""

    def __init__(self, session: ModeContext, rest: str, paths: Collection[str]) -> None:
        self._checkpoints = session.workspace.checkpoints
        self._entries = candidates.as_they_were(self._checkpoints, rest, paths).entries
        self._byproducts = _byproducts(session)
        self._away: contextlib.ExitStack | None = None

    def to_incumbent(self) -> None:
        if self._away is None:
            self._away = contextlib.ExitStack()
            self._away.enter_context(self._swapped())

    def to_candidate(self) -> None:
        away, self._away = self._away, None
        if away:
            away.close()

    @contextlib.contextmanager
    def _swapped(self) -> Iterator[None]:
        checkpoints = self._checkpoints
        now = checkpoints.snapshot()
        changes = checkpoints.changes(now, checkpoints.compose(now, self._entries))
        with writer.swapped(checkpoints, changes, self._byproducts) as swap:
            yield
        for saved in swap.saved:
            writer.merge_or_name(saved)


def revert(session: ModeContext, also: Collection[str] = ()) -> None:
    """Put the incumbent back, in the candidate's files and in `also`."""
    measurements = measurements_of(session.state)
    trees = candidates.revert(
        session.workspace.checkpoints,
        session.state.trees,
        measurements.incumbent,
        measurements.rest,
        also,
        _byproducts(session),
    )
    session.record(TreesMoved(trees))


def shelve(session: ModeContext) -> None:
    """Take a candidate off the tree without deciding it."""
    checkpoints, state = session.workspace.checkpoints, session.state
    measurements = measurements_of(state)
    incumbent = measurements.incumbent
    paths = candidates.candidate_paths(checkpoints, state.trees, incumbent)
    if not paths:
        return
    if not (state.last_turn and measurements.has_scored(state.last_turn.call)):
        paths -= candidates.as_they_were(checkpoints, measurements.rest, paths).ignored
        paths -= _byproducts(session)
        edits = checkpoints.edits(incumbent, state.trees.disk)
        if entries := {path: entry for path, entry in edits.items() if path in paths}:
            session.record(Shelved(incumbent, checkpoints.compose(incumbent, entries)))
    revert(session)


def unshelve(session: ModeContext, shelf: Shelved) -> bool:
    """Put the candidate back and run the gate. False if the user has changed one of its files."""
    checkpoints = session.workspace.checkpoints
    incumbent = measurements_of(session.state).incumbent
    entries = checkpoints.edits(shelf.base, shelf.tree)
    if not checkpoints.changed_paths(shelf.base, incumbent).isdisjoint(entries):
        return False
    session.record(Shelved(incumbent, checkpoints.compose(incumbent, entries)))
    session.record(TreesMoved(tracker.write_unchecked(checkpoints, session.state.trees, entries)))
    session.record(Gated(run_gate(session.context())))
    return True


def _byproducts(session: ModeContext) -> set[str]:
    return {*measurements_of(session.state).byproducts, *session.state.progress.byproducts}
