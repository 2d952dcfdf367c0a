"""`untildone wrap` and `resume`: find the run that a command continues, and drive it to its end."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from untildone.commands.request import Request, require_ready
from untildone.contract import round_facts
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
    prepare: Callable[[Session], None] | None = None


def open_project(cwd: Path) -> Project:
    """Return the tree's project, once what crashed runs left in it is put right."""
    project = Project(git.tree_root(cwd))
    adopt_restored_state(project)
    recover_crashed_runs(project)
    return project


def wrap(
    project: Project,
    request: Request,
    contract: Contract,
    settings: Settings,
    observer: Observer,
    prepare: Callable[[Session], None] | None = None,
) -> Run:
    """Continue the lane's last run if the request is the same, or else start a new one.

    `prepare` gets a new run before its first step.
    """
    process.expect_a_command()
    subdir = project.subdir(request.cwd)
    start = _Start(project, subdir, contract, settings, observer, request.options, prepare=prepare)
    with holding_lane(project, settings), observer.signals.handled():
        last = None if request.fresh else project.latest(settings.lane)
        if last is None or last.is_hook:
            return _begin(start, None)
        run = Run.open(last)
        return _continue(start, run) if _is_the_same(start, run.state) else _begin(start, run)


def resume(project: Project, folder: RunFolder, observer: Observer) -> Run:
    """Continue a run with its own contract and settings, and a fresh budget."""
    recover_crashed_runs(project)
    run = Run.open(folder)
    require_resumable(project, run)
    state = run.state
    contract, settings, subdir = state.contract, state.settings, state.start.subdir
    start = _Start(project, subdir, contract, settings, observer, state.start.options, resumed=True)
    with holding_lane(project, settings), observer.signals.handled():
        folder.archived.unlink(missing_ok=True)
        return _continue(start, Run.open(folder))


def require_resumable(project: Project, run: Run) -> None:
    state = run.state
    if state.steering.cancelled:
        remedy = "`untildone wrap` starts a new one."
        raise Invalid(f"The run {run.folder.name} was cancelled.", remedy)
    require_ready(state.contract, state.settings, project.root / state.start.subdir)


@contextlib.contextmanager
def holding_lane(project: Project, settings: Settings) -> Iterator[None]:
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
        if drive_to_the_end(session):
            return session.run
    return _begin(start, session.run)


def _begin(start: _Start, last: Run | None) -> Run:
    """Start a new run. If the lane's `last` run is of the same job and unfinished, it inherits."""
    project, subdir, contract, settings, observer, options, _, prepare = start
    earlier = last if last and can_inherit(last, project, contract, subdir) else None
    has_branch = bool(earlier and may_add_to(earlier.state, project.root, settings.branch))
    require_deliverable(settings, project.root, continues=has_branch)
    with begin_run(project, subdir, contract, settings, observer, options, earlier) as session:
        if prepare:
            prepare(session)
        drive_to_the_end(session)
        return session.run


def drive_to_the_end(session: Session) -> bool:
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
    return not state.settings.starts_from and asks_for(start.contract, state)


def asks_for(contract: Contract, state: State) -> bool:
    """Whether `contract` is the run's, now or before an amendment."""
    waiting = (each.reread for each in state.revisions.waiting if each.reread)
    known = (state.contract, *state.revisions.commanded, *waiting)
    return _without_marks(contract) in map(_without_marks, known)


def _without_marks(contract: Contract) -> object:
    """Return what identifies a contract, without the marks that a run makes in its checklist."""
    tasks = [(task.title, task.ci_commands) for task in contract.tasks]
    return replace(round_facts.without(contract), tasks=()), tasks
