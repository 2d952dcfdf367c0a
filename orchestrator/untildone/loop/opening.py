"""Beginning a run, or taking one up again: what the tree looks like now, and whose changes those are."""

import contextlib
import shutil
from collections.abc import Iterator

from msgspec.structs import replace

from untildone import __version__
from untildone.contract.model import Contract, Settings
from untildone.core.events import FORMAT, Opened, Started, Trees
from untildone.errors import Busy, Invalid, Refusal
from untildone.gate import guard
from untildone.gate.bench import Bench
from untildone.loop.run import Run
from untildone.loop.session import Audience, Session
from untildone.loop.turn import finish_crashed_turn
from untildone.system import git
from untildone.system.checkpoints import Checkpoints
from untildone.system.lock import try_lock
from untildone.system.process import SUPERVISOR_ID, end_leftovers
from untildone.system.store import Project, RunFolder
from untildone.system.templates import OVERRIDES, Templates
from untildone.system.workspace import Workspace

_STEERING_PATIENCE_SECONDS = 5.0


@contextlib.contextmanager
def holding(folder: RunFolder) -> Iterator[None]:
    with try_lock(folder.lock, _STEERING_PATIENCE_SECONDS) as held:
        if not held:
            raise Busy(f"The run {folder.name} is live.", "Follow it with `untildone status`.")
        yield


@contextlib.contextmanager
def begin_run(workspace: Workspace, contract: Contract, settings: Settings, audience: Audience) -> Iterator[Session]:
    folder = workspace.project.new_run(settings.lane)
    session = None
    with holding(folder):
        try:
            Templates(workspace.cwd / OVERRIDES, workspace.root / OVERRIDES).freeze(folder.templates)
            tree = _look(workspace, folder, contract, settings)
            root = workspace.project.root
            started = Started(
                FORMAT,
                __version__,
                folder.id,
                str(root),
                workspace.subdir,
                contract,
                settings,
                tree,
                git.head(root),
                SUPERVISOR_ID,
            )
            session = Session(Run.create(folder, started), workspace, audience)
            audience.observe(session.state.start, session.state)
            yield session
        except Invalid:
            if session is None or not session.state.calls:  # nothing was started, so nothing is kept
                shutil.rmtree(folder.path, ignore_errors=True)
            raise


@contextlib.contextmanager
def reopen_run(
    workspace: Workspace, folder: RunFolder, settings: Settings, audience: Audience, *, resumed: bool
) -> Iterator[Session]:
    with holding(folder):
        session = Session(Run.open(folder), workspace, audience)
        state = session.state
        now = _look(workspace, folder, state.contract, settings)
        trees = replace(state.trees, disk=now)
        if state.ending:  # after a crash, the changes count as the agent's
            trees = with_user_changes(workspace.checkpoints, state.trees, now)
        by_user = trees.work != state.trees.work and any(
            change.path not in state.byproducts for change in workspace.checkpoints.changes(state.trees.disk, now)
        )
        session.record(Opened(SUPERVISOR_ID, settings, trees, git.head(workspace.project.root), by_user, resumed))
        yield session


def with_user_changes(checkpoints: Checkpoints, trees: Trees, now: str) -> Trees:
    """What changed since a clean stop is the user's, and joins the baseline."""
    theirs = {change.path: change.after for change in checkpoints.changes(trees.disk, now)}
    baseline, work, settled = (checkpoints.compose(t, theirs) for t in (trees.baseline, trees.work, trees.settled))
    return Trees(baseline, work, settled, now)


def crashed_runs(project: Project) -> list[RunFolder]:
    newest = {folder.lane: folder for folder in project.runs()}.values()
    return [folder for folder in newest if not folder.is_live() and _is_unfinished(folder)]


def clear_up_after_crash(project: Project, folder: RunFolder) -> None:
    """Needs the tree's lock. Locked files go back first, so that no later start reads a contract the agent wrote."""
    with holding(folder):
        run = Run.open(folder)
        end_leftovers(run.state.supervisor)
        workspace = Workspace.in_place(project, run.state.start.subdir)
        workspace.checkpoints.recover()
        if run.state.stage == "turn":
            session = Session(run, workspace, Audience())
            with run.frozen_clock():
                finish_crashed_turn(session)


def _is_unfinished(folder: RunFolder) -> bool:
    with contextlib.suppress(Refusal):  # a run that cannot be read is reported where it is needed
        return Run.open(folder).state.ending is None
    return False


def _look(workspace: Workspace, folder: RunFolder, contract: Contract, settings: Settings) -> str:
    checkpoints = workspace.checkpoints
    checkpoints.prepare()
    checkpoints.recover()
    trees = Trees.at_rest(checkpoints.first_snapshot())
    return guard.prepare(Bench(contract, settings, workspace, trees, folder.path / "checks", folder.path))
