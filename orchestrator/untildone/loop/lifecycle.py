"""Beginning a run, or opening one again at a later start."""

import contextlib
import posixpath
import shutil
from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from untildone import __version__
from untildone.contract.model import Contract, Settings
from untildone.core.events import FORMAT, HaltAsked, Notice, Opened, Started, Trees, TreesMoved
from untildone.core.phrases import listed
from untildone.errors import Busy, Invalid
from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.loop import project_commands
from untildone.loop.copy_preflight import require_programs
from untildone.loop.delivery.deliver import pull
from untildone.loop.inheriting import bring_into_tree, inherit, inherit_from_branch
from untildone.loop.session import Observer, Session
from untildone.modes.mode import mode_of
from untildone.store import mailbox
from untildone.store.codec import decode
from untildone.store.folders import Project, RunFolder
from untildone.store.locks import try_lock
from untildone.store.runs import Run
from untildone.system import git
from untildone.system.process import SUPERVISOR_ID, Halted
from untildone.system.templates import OVERRIDES, Templates
from untildone.workspace import copies, tracker, writer
from untildone.workspace.history import is_of_another_history
from untildone.workspace.home import users_tree
from untildone.workspace.provision import provision, workspace_of
from untildone.workspace.workspace import Workspace

_STEERING_WAIT_SECONDS = 5.0


@contextlib.contextmanager
def holding(folder: RunFolder) -> Iterator[None]:
    """Hold a run's lock. Raises `Busy` if it is live."""
    with try_lock(folder.lock, _STEERING_WAIT_SECONDS) as held:
        if not held:
            raise Busy(
                f"The run {folder.name} is live.",
                "End it first with `untildone pause` or `untildone stop`.",
            )
        yield


@contextlib.contextmanager
def begin_run(
    project: Project,
    subdir: str,
    contract: Contract,
    settings: Settings,
    observer: Observer,
    options: Mapping[str, object] | None = None,
    earlier: Run | None = None,
) -> Iterator[Session]:
    """Create a run on the tree as it is. If it is refused before any turn, nothing is kept.

    `options` are those of its command. It inherits from `earlier`, an unfinished run.
    """
    folder = project.new_run(settings.lane)
    workspace = workspace_of(project, folder, settings, subdir)
    session = None
    with holding(folder):
        try:
            overrides = (project.root / subdir / OVERRIDES, project.root / OVERRIDES)
            Templates(*overrides).freeze(folder.templates)
            if earlier:
                bring_into_tree(project, earlier, settings)
            # A run exists before its copy does, so that `status` and `stop` reach a long set-up.
            if settings.worktree:
                tree = _snapshot_of_home(project, settings)
            else:
                tree = _first_snapshot(workspace, folder, contract, settings, observer)
            started = _started(project, folder, subdir, contract, settings, tree)
            started = replace(started, options=msgspec.to_builtins(options, enc_hook=str))
            session = Session(Run.create(folder, started), workspace, observer)
            observer.observe(session.state.start, session.state)
            if earlier:
                inherit(session, earlier)
            inherit_from_branch(session)
            if settings.worktree:
                _make_first_copy(session)
            yield session
        except Invalid:
            if session is None or not session.state.budget.calls:
                shutil.rmtree(folder.path, ignore_errors=True)
            raise
        finally:
            _remove_copy(workspace, session)


@contextlib.contextmanager
def reopen_run(
    project: Project, folder: RunFolder, settings: Settings, observer: Observer, *, resumed: bool
) -> Iterator[Session]:
    """Open a run again, taking in what has happened to the tree since it stopped."""
    with holding(folder):
        run = Run.open(folder)
        require_same_history(run, project)
        workspace = workspace_of(project, folder, settings, run.state.start.subdir)
        session = Session(run, workspace, observer)
        try:
            _reopen(session, settings, resumed)
            yield session
        finally:
            _remove_copy(workspace, session)


def require_same_history(run: Run, project: Project) -> None:
    """Refuse a run whose repository has been replaced by another."""
    if is_of_another_history(run.state, project.root):
        raise Invalid(
            f"The run {run.folder.name} belongs to another repository that was at this path.",
            "`untildone diff` shows its work, and `untildone wrap` starts a new run.",
        )


def _started(
    project: Project,
    folder: RunFolder,
    subdir: str,
    contract: Contract,
    settings: Settings,
    tree: str,
) -> Started:
    return Started(
        format=FORMAT,
        version=__version__,
        run=folder.id,
        root=str(project.root),
        subdir=subdir,
        contract=contract,
        settings=settings,
        tree=tree,
        head=_head(project, settings),
        supervisor=SUPERVISOR_ID,
        checkout=git.checkout_id(project.root),
        origin=git.origin_id(project.root),
    )


def _make_first_copy(session: Session) -> None:
    copy, state = session.workspace, session.state
    _name_project_commands(session, state.settings)
    with contextlib.suppress(Halted):
        provision(copy, state.trees.disk, state.settings, session.poll)
    require_programs(copy, state, state.settings)
    seen = _first_snapshot(copy, session.folder, state.contract, state.settings, session.observer)
    if seen != state.trees.disk:
        session.record(TreesMoved(tracker.with_user_changes(copy.checkpoints, state.trees, seen)))


def _reopen(session: Session, settings: Settings, resumed: bool) -> None:
    workspace, root = session.workspace, session.workspace.project.root
    inherit_from_branch(session)
    edited_at_home = settings.worktree and _make_copy_again(session, settings)
    state = session.state
    now = _first_snapshot(workspace, session.folder, state.contract, settings, session.observer)
    checkout = git.checkout_id(root)
    is_new_checkout = checkout not in ("", state.lifecycle.checkout) and not settings.worktree

    if is_new_checkout and state.start.head and (trees := _restore_work(session, now)):
        by_user = _differ(session, state.trees.baseline, now)
    elif state.lifecycle.ending or state.pool.workers:  # no agent was at work in this tree
        trees = tracker.with_user_changes(workspace.checkpoints, state.trees, now)
        by_user = edited_at_home or _differ(session, state.trees.disk, now)
    else:
        trees = tracker.after_crash(workspace.checkpoints, state.trees, now)
        by_user = False
    head = _head(workspace.project, settings)
    opened = Opened(SUPERVISOR_ID, settings, trees, head, by_user, resumed, checkout, str(root))
    session.record(opened)


def _make_copy_again(session: Session, settings: Settings) -> bool:
    """Provision the run's copy and pull the user's changes. Return whether there were any."""
    copy, state = session.workspace, session.state
    _name_project_commands(session, settings)
    with contextlib.suppress(Halted):  # the loop takes the halt in, once the run is open
        provision(copy, state.trees.disk, settings, lambda: _peek_for_a_halt(session))
    require_programs(copy, state, settings)
    home = _snapshot_of_home(copy.project, settings)
    is_on_its_branch = settings.branch and state.delivery.commit
    if home == state.delivery.home or is_on_its_branch:
        return False
    with session.run.frozen_clock(), contextlib.suppress(Halted):
        pull(session, home)  # a conflict is reported when the work comes back
    return True


def _name_project_commands(session: Session, settings: Settings) -> None:
    """Say what the project's configuration runs. A copy's set-up comes before the banner."""
    state = replace(session.state, settings=settings)
    for line in project_commands.describe(state, session.workspace.project.root):
        session.record(Notice(line))


def _restore_work(session: Session, now: str) -> Trees | None:
    """Write the run's work into a fresh checkout, if that has none of it."""
    state, trees = session.state, session.state.trees
    saved = trees.disk if state.lifecycle.ending else trees.work
    restored = tracker.restore_work(
        session.workspace.checkpoints, trees.baseline, saved, now, state.progress.byproducts
    )
    if restored is None:
        return None
    text = "this is a fresh checkout, so the run's work was restored from its checkpoints"
    session.record(Notice(text))
    if restored.conflicts:
        text = f"not restored, as it conflicts with this checkout: {listed(restored.conflicts)}"
        session.record(Notice(text, "warning"))
    return restored.trees


def _peek_for_a_halt(session: Session) -> None:
    """Raise `Halted` if a stop is waiting, without recording it on a run that is not open yet."""
    if session.observer.signals.received:
        raise Halted
    for _, message in mailbox.peek(session.folder.control):
        with contextlib.suppress(msgspec.DecodeError):
            event = decode(message)
            if isinstance(event, HaltAsked) and event.how != "pause":
                raise Halted


def _differ(session: Session, before: str, after: str) -> bool:
    changed = session.workspace.checkpoints.changed_paths(before, after)
    return bool(changed.difference(session.state.progress.byproducts))


def _head(project: Project, settings: Settings) -> str:
    return settings.starts_from.base if settings.starts_from else git.head(project.root)


def _snapshot_of_home(project: Project, settings: Settings) -> str:
    if settings.starts_from:
        return settings.starts_from.base_tree
    with users_tree(project, settings.lane) as home:
        return home.first_snapshot()


def _first_snapshot(
    workspace: Workspace,
    folder: RunFolder,
    contract: Contract,
    settings: Settings,
    observer: Observer,
) -> str:
    """Take a start's checkpoint, with the ignored files that the guard must follow."""
    checkpoints = workspace.checkpoints
    if not workspace.is_copy:
        checkpoints.prepare()
        writer.recover(checkpoints)
    checkpoints.first_snapshot(observer.indexing)
    own_files = mode_of(contract).own_files()
    checkpoints.include(posixpath.join(workspace.subdir, name) for name in own_files)
    trees = Trees.at_rest(checkpoints.latest())
    if not workspace.is_copy:
        checkpoints.keep_out_ignored()
    logs = folder.path / "checks"
    return guard.prepare(GateContext(contract, settings, workspace, trees, logs, folder.path))


def _remove_copy(workspace: Workspace, session: Session | None) -> None:
    """Delete a copy, unless it holds a turn's work that no checkpoint has."""
    if workspace.is_copy and (session is None or session.state.progress.stage != "turn"):
        copies.remove(workspace)
