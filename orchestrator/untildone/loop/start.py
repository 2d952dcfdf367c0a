"""Which run a command belongs to, and seeing it through to an ending."""

import contextlib

from msgspec.structs import replace

from untildone.contract.model import Contract
from untildone.core.events import Notice
from untildone.core.outcome import Outcome
from untildone.core.steps import Supersede
from untildone.errors import Busy, Invalid
from untildone.loop.banner import banner
from untildone.loop.driver import close, drive
from untildone.loop.opening import begin_run, clear_up_after_crash, crashed_runs, reopen_run
from untildone.loop.request import Request, require_ready, resolve
from untildone.loop.run import Run
from untildone.loop.session import Audience, Session
from untildone.system import git
from untildone.system.store import Project, RunFolder
from untildone.system.workspace import Workspace


def wrap(request: Request, audience: Audience) -> Run:
    project = Project(git.tree_root(request.cwd))
    clear_up(project)
    contract, settings = resolve(request)
    subdir = "/".join(request.cwd.relative_to(project.root).parts)
    with project.exclusive(), audience.signals.handled():
        workspace = Workspace.in_place(project, subdir)
        last = None if request.fresh else project.latest(settings.lane)
        if last and _continues(Run.open(last), contract, subdir):
            with reopen_run(workspace, last, settings, audience, resumed=False) as session:
                if _see_through(session):
                    return session.run
        with begin_run(workspace, contract, settings, audience) as session:
            _see_through(session)
            return session.run


def resume(project: Project, folder: RunFolder, audience: Audience) -> Run:
    clear_up(project)
    state = Run.open(folder).state
    if state.cancelled:
        raise Invalid(f"The run {folder.name} was cancelled.", "`untildone wrap` starts a new one.")
    workspace = Workspace.in_place(project, state.start.subdir)
    require_ready(state.contract, state.settings, workspace.cwd)
    with project.exclusive(), audience.signals.handled():
        folder.archived.unlink(missing_ok=True)
        with reopen_run(workspace, folder, state.settings, audience, resumed=True) as session:
            if _see_through(session):
                return session.run
        with begin_run(workspace, state.contract, state.settings, audience) as session:
            _see_through(session)
            return session.run


def clear_up(project: Project) -> None:
    if crashed_runs(project):
        with contextlib.suppress(Busy), project.exclusive():  # a live run has cleared up already
            for folder in crashed_runs(project):
                clear_up_after_crash(project, folder)


def _see_through(session: Session) -> bool:
    """False if the run turned out to be over, and a new one should take its place."""
    if not session.state.standing:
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


def _continues(run: Run, contract: Contract, subdir: str) -> bool:
    state = run.state
    return not state.cancelled and state.start.subdir == subdir and _essence(state.contract) == _essence(contract)


def _essence(contract: Contract) -> object:
    """The contract without the marks that the supervisor itself makes in a checklist."""
    return replace(contract, tasks=()), [(task.title, task.ci_commands) for task in contract.tasks]
