"""Clearing up after a supervisor that was killed."""

import contextlib
import os

from untildone.errors import Busy, Refusal
from untildone.loop.lifecycle import holding
from untildone.loop.session import Observer, Session
from untildone.loop.turn import finish_crashed_turn
from untildone.loop.workers.pool import Worker
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run, require_known_format
from untildone.system import git
from untildone.system.paths import state_dir
from untildone.system.process import end_leftovers
from untildone.workspace import copies
from untildone.workspace.provision import workspace_of
from untildone.workspace.tracker import is_of_another_history


def recover_crashed_runs(project: Project) -> None:
    """Locked files go back before anything else is read, so that no start takes up a contract the agent wrote."""
    require_known_format(project)
    newest = {folder.lane: folder for folder in project.runs()}
    for folder in newest.values():
        if (
            not (folder.is_live() or folder.is_hook)
            and (run := _readable(folder))
            and not run.state.lifecycle.ending
        ):
            with (
                contextlib.suppress(Busy),
                contextlib.ExitStack() as locks,
            ):  # a live run has cleared up already
                if not run.state.settings.worktree:
                    locks.enter_context(project.exclusive())
                locks.enter_context(holding(folder))
                _recover_run(project, Run.open(folder))


def _readable(folder: RunFolder) -> Run | None:
    with contextlib.suppress(Refusal):  # reported by whatever needs that run
        return Run.open(folder)
    return None


def _recover_run(project: Project, run: Run) -> None:
    state = run.state
    end_leftovers(state.lifecycle.supervisor)
    if is_of_another_history(state, project.root):
        return
    lead = Session(
        run, workspace_of(project, run.folder, state.settings, state.start.subdir), Observer()
    )
    for session in (lead, *(Worker(lead, name) for name in state.pool.workers)):
        workspace = session.workspace
        is_copy = workspace.root != project.root
        if is_copy and not copies.is_ready(workspace):
            continue  # the next start makes it anew from the last checkpoint
        workspace.checkpoints.recover()
        if session.state.progress.stage == "turn":
            with run.frozen_clock():
                finish_crashed_turn(session)
        if is_copy:
            copies.remove(workspace)


def adopt_restored_state(project: Project) -> None:
    """A state folder that CI has restored knows the tree by the path it had on another machine."""
    if project.runs() or not os.environ.get("UNTILDONE_STATE_DIR"):
        return
    for record in sorted(state_dir().glob("trees/*/root")):
        former = Project.stored_at(record.parent)
        was_left = not former.root.exists() or former.has_moved()
        if (
            was_left
            and (runs := former.runs())
            and (run := _readable(runs[-1]))
            and not runs[-1].is_live()
        ):
            head = run.state.start.head
            if head and git.ask(project.root, "cat-file", "-t", head) == "commit":
                copies.remove_folder(project.path)
                former.path.rename(project.path)
                return
