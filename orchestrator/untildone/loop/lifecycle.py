"""Beginning a run, or taking one up again."""

import contextlib
import shutil
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from untildone import __version__
from untildone.contract.model import Contract, Settings
from untildone.core.events import FORMAT, HaltAsked, Notice, Opened, Started, Trees, TreesMoved
from untildone.core.state import State
from untildone.errors import Busy, Invalid
from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.loop.copy_preflight import require_programs
from untildone.loop.delivery.deliver import pull, users_tree
from untildone.loop.session import Observer, Session
from untildone.store import mailbox
from untildone.store.codec import decode
from untildone.store.folders import Project, RunFolder
from untildone.store.locks import try_lock
from untildone.store.runs import Run
from untildone.system import git
from untildone.system.process import SUPERVISOR_ID, Halted
from untildone.system.templates import OVERRIDES, Templates
from untildone.workspace import copies
from untildone.workspace.provision import provision, workspace_of
from untildone.workspace.tracker import is_of_another_history, restored_work, with_user_changes
from untildone.workspace.workspace import Workspace

_STEERING_PATIENCE_SECONDS = 5.0


@contextlib.contextmanager
def holding(folder: RunFolder) -> Iterator[None]:
    with try_lock(folder.lock, _STEERING_PATIENCE_SECONDS) as held:
        if not held:
            raise Busy(
                f"The run {folder.name} is live.",
                "End it first with `untildone pause` or `untildone stop`.",
            )
        yield


@contextlib.contextmanager
def begin_run(
    project: Project, subdir: str, contract: Contract, settings: Settings, observer: Observer
) -> Iterator[Session]:
    folder = project.new_run(settings.lane)
    workspace = workspace_of(project, folder, settings, subdir)
    session = None
    with holding(folder):
        try:
            Templates(project.root / subdir / OVERRIDES, project.root / OVERRIDES).freeze(
                folder.templates
            )
            if settings.worktree:  # the run exists before its copy does, so that `status` and `stop` reach a long setup
                tree = _snapshot_of_home(project, settings)
            else:
                tree = _look(workspace, folder, contract, settings, observer)
            started = Started(
                format=FORMAT,
                version=__version__,
                run=folder.id,
                root=str(project.root),
                subdir=subdir,
                contract=contract,
                settings=settings,
                tree=tree,
                head=git.head(project.root),
                supervisor=SUPERVISOR_ID,
                checkout=git.checkout_id(project.root),
                origin=git.origin_id(project.root),
            )
            session = Session(Run.create(folder, started), workspace, observer)
            observer.observe(session.state.start, session.state)
            if settings.worktree:
                with contextlib.suppress(Halted):
                    provision(workspace, tree, settings, session.poll)
                require_programs(workspace, session.state, settings)
                if (seen := _look(workspace, folder, contract, settings, observer)) != tree:
                    session.record(TreesMoved(Trees.at_rest(seen)))
            yield session
        except Invalid:
            if (
                session is None or not session.state.budget.calls
            ):  # nothing was started, so nothing is kept
                shutil.rmtree(folder.path, ignore_errors=True)
            raise
        finally:
            _leave(workspace, session)


@contextlib.contextmanager
def reopen_run(
    project: Project, folder: RunFolder, settings: Settings, observer: Observer, *, resumed: bool
) -> Iterator[Session]:
    with holding(folder):
        run = Run.open(folder)
        if is_of_another_history(run.state, project.root):
            cause = f"The run {folder.name} belongs to another repository that was at this path."
            raise Invalid(
                cause, "`untildone diff` shows its work, and `untildone wrap` starts a new run."
            )
        session = Session(
            run, workspace_of(project, folder, settings, run.state.start.subdir), observer
        )
        try:
            _reopen(session, settings, resumed)
            yield session
        finally:
            _leave(session.workspace, session)


def _reopen(session: Session, settings: Settings, resumed: bool) -> None:
    workspace, project, before = session.workspace, session.workspace.project, session.state
    checkpoints = workspace.checkpoints
    edited_at_home = False
    if settings.worktree:
        with contextlib.suppress(Halted):  # the loop takes the halt in, once the run is open
            provision(workspace, before.trees.disk, settings, lambda: _peek_for_a_halt(session))
        require_programs(workspace, before, settings)
        home = _snapshot_of_home(project, settings)
        edited_at_home = home != before.delivery.home and not (
            settings.branch and before.delivery.commit
        )
        if edited_at_home:
            with session.run.frozen_clock():
                pull(session, home)  # a conflict is reported when the work comes back
    state = session.state
    now = _look(workspace, session.folder, state.contract, settings, session.observer)
    checkout = git.checkout_id(project.root)
    is_new_checkout = checkout not in ("", state.lifecycle.checkout) and not settings.worktree
    if is_new_checkout and state.start.head and (trees := restored_work(checkpoints, state, now)):
        session.record(
            Notice("this is a fresh checkout, so the run's work was restored from its checkpoints")
        )
        by_user = _differ(workspace, state, state.trees.baseline, now)
    elif (
        state.lifecycle.ending or state.pool.workers
    ):  # with workers, no agent was at work in this tree
        trees = with_user_changes(checkpoints, state.trees, now)
        by_user = edited_at_home or _differ(workspace, state, state.trees.disk, now)
    else:  # after a crash, the changes count as the agent's
        trees, by_user = replace(state.trees, disk=now), False
    head, root = git.head(project.root), str(project.root)
    session.record(Opened(SUPERVISOR_ID, settings, trees, head, by_user, resumed, checkout, root))


def _peek_for_a_halt(session: Session) -> None:
    if session.observer.signals.received:
        raise Halted
    for _, message in mailbox.peek(session.folder.control):
        with contextlib.suppress(msgspec.DecodeError):
            if isinstance(event := decode(message), HaltAsked) and event.how != "pause":
                raise Halted


def _differ(workspace: Workspace, state: State, before: str, after: str) -> bool:
    return any(
        change.path not in state.progress.byproducts
        for change in workspace.checkpoints.changes(before, after)
    )


def _snapshot_of_home(project: Project, settings: Settings) -> str:
    with users_tree(project, settings.lane) as home:
        return home.first_snapshot()


def _look(
    workspace: Workspace,
    folder: RunFolder,
    contract: Contract,
    settings: Settings,
    observer: Observer,
) -> str:
    checkpoints = workspace.checkpoints
    if not settings.worktree:
        checkpoints.prepare()
        checkpoints.recover()
    trees = Trees.at_rest(checkpoints.first_snapshot(observer.indexing))
    if not settings.worktree:
        checkpoints.keep_out_ignored()
    return guard.prepare(
        GateContext(contract, settings, workspace, trees, folder.path / "checks", folder.path)
    )


def _leave(workspace: Workspace, session: Session | None) -> None:
    """A copy goes once all that is in it has been checkpointed."""
    if workspace.root != workspace.project.root and (
        session is None or session.state.progress.stage != "turn"
    ):
        copies.remove(workspace)
