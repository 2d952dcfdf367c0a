"""Which run a command belongs to, and seeing it through to an ending."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from untildone.commands.request import Request, require_ready, resolve
from untildone.contract.model import Contract, Settings
from untildone.core.events import Notice
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.core.steps import Supersede
from untildone.errors import Invalid
from untildone.loop.banner import banner
from untildone.loop.delivery.branch import branch_is_outdated
from untildone.loop.delivery.commit_checks import require_deliverable
from untildone.loop.driver import close, drive
from untildone.loop.lifecycle import begin_run, reopen_run
from untildone.loop.recovery import adopt_restored_state, recover_crashed_runs
from untildone.loop.session import Observer, Session
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.system import git, process
from untildone.workspace.tracker import is_of_another_history


def wrap(request: Request, observer: Observer) -> Run:
    project = Project(git.tree_root(request.cwd))
    adopt_restored_state(project)
    recover_crashed_runs(project)
    contract, settings = resolve(request)
    process.expect_a_command()
    subdir = project.subdir(request.cwd)
    with _claim(project, settings), observer.signals.handled():
        last = None if request.fresh else project.latest(settings.lane)
        if last and not _continues(Run.open(last).state, project, contract, settings, subdir):
            last = None
        return _carry_on(project, last, subdir, contract, settings, observer, resumed=False)


def resume(project: Project, folder: RunFolder, observer: Observer) -> Run:
    recover_crashed_runs(project)
    state = Run.open(folder).state
    if state.steering.cancelled:
        raise Invalid(f"The run {folder.name} was cancelled.", "`untildone wrap` starts a new one.")
    contract, settings, subdir = state.contract, state.settings, state.start.subdir
    require_ready(contract, settings, project.root / subdir)
    with _claim(project, settings), observer.signals.handled():
        folder.archived.unlink(missing_ok=True)
        return _carry_on(project, folder, subdir, contract, settings, observer, resumed=True)


@contextlib.contextmanager
def _claim(project: Project, settings: Settings) -> Iterator[None]:
    """A lane has one run at a time, and so has the user's tree."""
    tree = contextlib.nullcontext() if settings.worktree else project.exclusive()
    with project.exclusive(f"lane-{settings.lane}"), tree:
        yield


def _carry_on(
    project: Project,
    last: RunFolder | None,
    subdir: str,
    contract: Contract,
    settings: Settings,
    observer: Observer,
    *,
    resumed: bool,
) -> Run:
    if last and branch_is_outdated(Run.open(last).state, project.root):
        last = None
    require_deliverable(settings, project.root, continues=last is not None)
    if last:
        with reopen_run(project, last, settings, observer, resumed=resumed) as session:
            if _see_through(session):
                return session.run
    with begin_run(project, subdir, contract, settings, observer) as session:
        _see_through(session)
        return session.run


def _see_through(session: Session) -> bool:
    """False if the run turned out to be over, and a new one should take its place."""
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


def _continues(
    state: State, project: Project, contract: Contract, settings: Settings, subdir: str
) -> bool:
    same_place = (state.start.subdir, state.settings.worktree) == (subdir, settings.worktree)
    same_place = same_place and not is_of_another_history(state, project.root)
    return (
        same_place
        and not state.steering.cancelled
        and _essence(state.contract) == _essence(contract)
    )


def _essence(contract: Contract) -> object:
    """The contract without the marks that the supervisor itself makes in a checklist."""
    return replace(contract, tasks=()), [(task.title, task.ci_commands) for task in contract.tasks]
