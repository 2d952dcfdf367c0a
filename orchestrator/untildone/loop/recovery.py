"""Cleaning up after a supervisor that was killed."""

import contextlib
import os

from untildone.core.events import TurnEnded
from untildone.core.phrases import listed
from untildone.core.replies import Reply
from untildone.errors import Busy, Refusal
from untildone.gate.undo import tell_user
from untildone.loop.lifecycle import holding
from untildone.loop.session import Observer, Session
from untildone.loop.turn import finish_crashed_turn
from untildone.loop.workers.pool import Worker
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run, require_known_format
from untildone.system import git
from untildone.system.paths import state_dir
from untildone.system.process import end_leftovers
from untildone.workspace import copies, disposable, writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.history import has_switched_branch, is_of_another_history
from untildone.workspace.provision import workspace_of
from untildone.workspace.writer import notices


def recover_crashed_runs(project: Project) -> None:
    """End what crashed commands left running, and put back the files that they had moved.

    Call it before reading the contract, which a crashed turn may have changed.
    """
    require_known_format(project)
    disposable.remove_leftovers(project)
    newest = {folder.lane: folder for folder in project.runs()}
    for folder in newest.values():
        run = None if folder.is_live() or folder.is_hook else _readable(folder)
        if run is None or run.state.lifecycle.ending:
            continue
        # A run that is live by now has recovered already.
        with contextlib.suppress(Busy), contextlib.ExitStack() as locks:
            if not run.state.settings.worktree:
                locks.enter_context(project.exclusive())
            locks.enter_context(holding(folder))
            _recover_run(project, Run.open(folder))
    checkpoints = Checkpoints(project.shadow, project.root)
    notices.show_at_exit(checkpoints)
    if writer.contents_in_use(checkpoints):  # as after `check`, which has no run
        with contextlib.suppress(Busy), project.exclusive(wait_seconds=0):
            writer.recover(checkpoints)


def adopt_restored_state(project: Project) -> None:
    """Take over state that CI has restored, which knows the tree by its path on another machine."""
    if project.runs() or not os.environ.get("UNTILDONE_STATE_DIR"):
        return
    for record in sorted(state_dir().glob("trees/*/root")):
        former = Project.stored_at(record.parent)
        if _is_former_home_of(former, project):
            copies.remove_folder(project.path)
            former.path.rename(project.path)
            return


def _is_former_home_of(former: Project, project: Project) -> bool:
    if former.root.exists() and not former.has_moved():
        return False
    runs = former.runs()
    run = _readable(runs[-1]) if runs else None
    if run is None or runs[-1].is_live() or not run.state.start.head:
        return False
    return git.ask(project.root, "cat-file", "-t", run.state.start.head) == "commit"


def _readable(folder: RunFolder) -> Run | None:
    with contextlib.suppress(Refusal):  # reported by whatever needs that run
        return Run.open(folder)
    return None


def _recover_run(project: Project, run: Run) -> None:
    state = run.state
    end_leftovers(state.lifecycle.supervisor)
    if is_of_another_history(state, project.root):
        return
    workspace = workspace_of(project, run.folder, state.settings, state.start.subdir)
    lead = Session(run, workspace, Observer())
    for session in (lead, *(Worker(lead, name) for name in state.pool.workers)):
        workspace = session.workspace
        if workspace.is_copy and not copies.is_ready(workspace):
            continue  # the next start makes it again from the last checkpoint
        writer.recover(workspace.checkpoints)
        if session.state.progress.stage == "turn":
            with run.frozen_clock():
                _finish_turn(session)
        if workspace.is_copy:
            copies.remove(workspace)


def _finish_turn(session: Session) -> None:
    """Record a turn that a crash cut short, and tell the user what that does to their files."""
    workspace, checkpoints = session.workspace, session.workspace.checkpoints
    name = f"{session.folder.id}-{session.state.budget.calls}"
    if not workspace.is_copy and has_switched_branch(session.state, workspace.root):
        now = checkpoints.snapshot()
        paths = sorted(checkpoints.changed_paths(session.state.trees.disk, now))
        session.record(TurnEnded(Reply(cut="crash"), now, len(paths), tuple(paths[:10])))
        text = "a turn was cut short, and HEAD has moved since, so no locked file was put back"
        notices.post(
            checkpoints, name, f"{text}. Changed since it began: {listed(paths) or 'none'}"
        )
        return
    finish_crashed_turn(session)
    turn = session.state.last_turn
    for finding in turn.undone if turn else ():
        tell_user(workspace, finding)
