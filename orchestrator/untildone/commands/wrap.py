"""`untildone wrap` and `resume`: find the run that a command continues, and drive it to its end."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from untildone.commands.request import Request, require_ready, resolve
from untildone.contract.model import Contract, Settings
from untildone.core.events import Notice
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.core.steps import Supersede
from untildone.errors import Invalid
from untildone.loop.banner import banner
from untildone.loop.delivery.branch import branch_is_outdated, may_add_to
from untildone.loop.delivery.commit_checks import require_deliverable
from untildone.loop.driver import close, drive
from untildone.loop.inheriting import can_inherit
from untildone.loop.lifecycle import begin_run, reopen_run
from untildone.loop.recovery import adopt_restored_state, recover_crashed_runs
from untildone.loop.session import Observer, Session
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.system import git, process
from untildone.workspace.history import is_of_another_history


class _Start(NamedTuple):
    """What a `wrap` or `resume` asks for."""

    project: Project
    subdir: str
    contract: Contract
    settings: Settings
    observer: Observer
    options: Mapping[str, object] | None
    resumed: bool = False


def wrap(request: Request, observer: Observer) -> Run:
    """Continue the lane's last run if the request is the same, or else start a new one."""
    project = Project(git.tree_root(request.cwd))
    adopt_restored_state(project)
    recover_crashed_runs(project)
    contract, settings = resolve(request)
    process.expect_a_command()
    subdir = project.subdir(request.cwd)
    start = _Start(project, subdir, contract, settings, observer, request.options)
    with _claim(project, settings), observer.signals.handled():
        last = None if request.fresh else project.latest(settings.lane)
        if last is None or last.is_hook:
            return _begin(start, None)
        run = Run.open(last)
        return _continue(start, run) if _is_the_same(start, run.state) else _begin(start, run)


def resume(project: Project, folder: RunFolder, observer: Observer) -> Run:
    """Continue a run with its own contract and settings, and a fresh budget."""
    recover_crashed_runs(project)
    state = Run.open(folder).state
    if state.steering.cancelled:
        raise Invalid(f"The run {folder.name} was cancelled.", "`untildone wrap` starts a new one.")
    contract, settings, subdir = state.contract, state.settings, state.start.subdir
    require_ready(contract, settings, project.root / subdir)
    start = _Start(project, subdir, contract, settings, observer, state.start.options, resumed=True)
    with _claim(project, settings), observer.signals.handled():
        folder.archived.unlink(missing_ok=True)
        return _continue(start, Run.open(folder))


@contextlib.contextmanager
def _claim(project: Project, settings: Settings) -> Iterator[None]:
    """Lock the lane, and also the user's tree unless the run works in a copy."""
    tree = contextlib.nullcontext() if settings.worktree else project.exclusive()
    with project.exclusive(f"lane-{settings.lane}"), tree:
        yield


def _continue(start: _Start, run: Run) -> Run:
    """Continue `run` with its amendments, or start a new one if it cannot be continued."""
    project, settings = start.project, start.settings
    if branch_is_outdated(run.state, project.root):
        return _begin(start, None)
    if not start.resumed:
        settings = run.state.revisions.applied_to(settings)
    require_deliverable(settings, project.root, continues=True)
    with reopen_run(
        project, run.folder, settings, start.observer, resumed=start.resumed
    ) as session:
        if _drive_to_the_end(session):
            return session.run
    return _begin(start, session.run)


def _begin(start: _Start, last: Run | None) -> Run:
    """Start a new run. If the lane's `last` run is of the same job and unfinished, it inherits."""
    project, subdir, contract, settings, observer, options, _ = start
    earlier = last if last and can_inherit(last, project, contract, subdir) else None
    has_branch = bool(earlier and may_add_to(earlier.state, project.root, settings.branch))
    require_deliverable(settings, project.root, continues=has_branch)
    with begin_run(project, subdir, contract, settings, observer, options, earlier) as session:
        _drive_to_the_end(session)
        return session.run


def _drive_to_the_end(session: Session) -> bool:
    """Drive and close the run. Return False if a new run should take its place."""
    if not session.state.lifecycle.kept_ending:
        for notice in banner(session):
            session.record(notice)
    ending = drive(session)
    if isinstance(ending, Supersede):
        session.record(Notice(f"{ending.reason}, so a new run starts"))
        close(session, ending.ending)
        return False
    if ending.outcome == Outcome.INVALID:
        raise Invalid(f"{ending.reason}.", ending.need)
    close(session, ending)
    return True


def _is_the_same(start: _Start, state: State) -> bool:
    """Whether a command asks for the same work, in the same place, as the run in `state`."""
    if state.start.subdir != start.subdir or state.settings.worktree != start.settings.worktree:
        return False
    if state.steering.cancelled or is_of_another_history(state, start.project.root):
        return False
    waiting = (each.reread for each in state.revisions.waiting if each.reread)
    known = (state.contract, *state.revisions.commanded, *waiting)
    return _without_marks(start.contract) in map(_without_marks, known)


def _without_marks(contract: Contract) -> object:
    """Return what identifies a contract, without the marks that a run makes in its checklist."""
    return replace(contract, tasks=()), [(task.title, task.ci_commands) for task in contract.tasks]
