"""Moving the work tree between a candidate and the incumbent. No file is touched that the candidate did not change."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from untildone.core.events import Gated, Trees, TreesMoved
from untildone.core.policies.measure.events import Shelved
from untildone.core.policies.measure.policy import measurements_of
from untildone.gate.run import run_gate
from untildone.modes.mode import ModeContext
from untildone.workspace.checkpoints import Checkpoints, Entry

Files = Mapping[str, Entry | None]


def candidate(session: ModeContext) -> str:
    """The work, less what the measure wrote when the agent ran it."""
    checkpoints, lab, trees = (
        session.workspace.checkpoints,
        measurements_of(session.state),
        session.state.trees,
    )
    changes = checkpoints.changes(lab.incumbent, trees.work) if lab.byproducts else []
    work = checkpoints.compose(
        trees.work, {each.path: each.before for each in changes if each.path in lab.byproducts}
    )
    if work != trees.work:
        session.record(TreesMoved(replace(trees, work=work)))
    return work


class Swap:
    """Puts the incumbent on disk when a sample needs it, and leaves it there until one needs the candidate."""

    def __init__(self, session: ModeContext, rest: str, paths: Collection[str]) -> None:
        self._checkpoints = session.workspace.checkpoints
        self._files = _as_they_were(self._checkpoints, rest, paths)[0]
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
        with checkpoints.swapped(now, target := checkpoints.compose(now, self._files)):
            yield
        # The way back spares what the measure rewrote meanwhile, but those files are the incumbent's.
        if checkpoints.snapshot() != now:
            put(
                checkpoints,
                {change.path: change.after for change in checkpoints.changes(target, now)},
            )


def revert(session: ModeContext, also: Collection[str] = ()) -> None:
    checkpoints, lab, trees = (
        session.workspace.checkpoints,
        measurements_of(session.state),
        session.state.trees,
    )
    files, ignored = _as_they_were(checkpoints, lab.rest, {*_undecided(session), *also})
    now = put(checkpoints, files)
    if ignored:
        checkpoints.forget(ignored)
        now = checkpoints.snapshot()
    session.record(TreesMoved(Trees(trees.baseline, lab.incumbent, now, now)))


def shelve(session: ModeContext) -> None:
    """Take a candidate off the tree without deciding it."""
    checkpoints, state = session.workspace.checkpoints, session.state
    if not (paths := _undecided(session)):
        return
    if not (state.last_turn and measurements_of(state).has_scored(state.last_turn.call)):
        theirs = _as_they_were(checkpoints, measurements_of(state).rest, paths)[1]
        theirs |= measurements_of(state).byproducts | set(state.progress.byproducts)
        changes = checkpoints.changes(measurements_of(state).incumbent, state.trees.disk)
        if files := {each.path: each.after for each in changes if each.path in paths - theirs}:
            session.record(
                Shelved(
                    measurements_of(state).incumbent,
                    checkpoints.compose(measurements_of(state).incumbent, files),
                )
            )
    revert(session)


def unshelve(session: ModeContext, shelf: Shelved) -> bool:
    """Put the candidate back, and run the gate on it. False if the user has since changed one of its files."""
    checkpoints, incumbent = session.workspace.checkpoints, measurements_of(session.state).incumbent
    files = {change.path: change.after for change in checkpoints.changes(shelf.base, shelf.tree)}
    if any(change.path in files for change in checkpoints.changes(shelf.base, incumbent)):
        return False
    session.record(Shelved(incumbent, checkpoints.compose(incumbent, files)))
    session.record(TreesMoved(replace(session.state.trees, disk=put(checkpoints, files))))
    session.record(Gated(run_gate(session.context())))
    return True


def put(checkpoints: Checkpoints, files: Files) -> str:
    """Write `files`, after a checkpoint of what they replace. Returns the checkpoint of the result."""
    now = checkpoints.snapshot()
    checkpoints.restore(now, checkpoints.compose(now, files))
    return checkpoints.snapshot()


def _undecided(session: ModeContext) -> set[str]:
    """The paths of the candidate, with those that the gate has not seen yet."""
    changes, trees = session.workspace.checkpoints.changes, session.state.trees
    found = (
        *changes(measurements_of(session.state).incumbent, trees.work),
        *changes(trees.settled, trees.disk),
    )
    return {change.path for change in found}


def _as_they_were(
    checkpoints: Checkpoints, rest: str, paths: Collection[str]
) -> tuple[Files, set[str]]:
    """`paths` as in `rest`, and apart from them the user's ignored files.

    Those look new when the candidate drops an ignore rule, while a rule that it adds hides files that are new.
    """
    now = checkpoints.snapshot()
    files = {
        change.path: change.before
        for change in checkpoints.changes(rest, now)
        if change.path in paths
    }
    if not (
        rules := {
            path: entry for path, entry in files.items() if path.rpartition("/")[2] == ".gitignore"
        }
    ):
        return files, set()
    with checkpoints.swapped(now, checkpoints.compose(now, rules)):
        new = {
            change.path
            for change in checkpoints.changes(rest, checkpoints.snapshot())
            if change.before is None
        }
        ignored = new & _ignored(checkpoints)
    files |= dict.fromkeys(new & _ignored(checkpoints))
    return {path: files[path] for path in files.keys() - ignored}, ignored


def _ignored(checkpoints: Checkpoints) -> set[str]:
    """The files that checkpoints follow although the rules now on disk ignore them."""
    listed = checkpoints.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return set(os.fsdecode(listed).split("\0"))
