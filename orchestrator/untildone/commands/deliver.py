"""`untildone deliver`: hand over what a stopped run has, whether or not it is proved."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from untildone.core.events import Delivered
from untildone.core.outcome import Outcome
from untildone.core.phrases import RESUME, count
from untildone.errors import Invalid, Refusal
from untildone.loop.delivery.branch import branch, may_add_to
from untildone.loop.delivery.commit_checks import require_deliverable
from untildone.loop.delivery.deliver import write_to_tree
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.lifecycle import holding, require_same_history
from untildone.loop.recovery import recover_crashed_runs
from untildone.loop.session import Observer, Session
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.system.paths import private_dir
from untildone.views.terminal.messages import unmerged_lines
from untildone.views.work_spans import unmerged_spans
from untildone.workspace import copies
from untildone.workspace.authorship import all_work
from untildone.workspace.home import users_tree
from untildone.workspace.provision import workspace_of
from untildone.workspace.workspace import Workspace


class Handover(NamedTuple):
    """What `deliver` did. The fields are the keys of its JSON."""

    delivered: str
    proved: bool
    branch: str | None
    commit: str | None
    left: dict[str, str]  # for each piece of unmerged work, the command that applies it


def deliver_now(project: Project, folder: RunFolder, name: str | None) -> Handover:
    """Deliver to the branch `name`, or else to the run's own branch or the user's tree."""
    recover_crashed_runs(project)
    with holding(folder):
        run = Run.open(folder)
        state = run.state
        require_same_history(run, project)
        workspace = Workspace.in_place(project, state.start.subdir)
        left = dict(_save_unmerged_work(run, workspace))
        work = all_work(workspace.checkpoints, state.trees)
        changed = workspace.checkpoints.changed_paths(state.trees.baseline, work)
        if not changed.difference(state.checklist_paths if left else ()):
            _refuse_empty(folder, left)
        ending = state.lifecycle.ending
        is_proved = ending is not None and ending.outcome == Outcome.DONE
        name = state.settings.branch if name is None else name
        if name is None and not state.settings.worktree:
            summary = f"the run worked in your tree, which has its {count(len(changed), 'file')}"
            return Handover(summary, is_proved, None, None, left)

        with _obstacles_as_refusals():
            if name is None:
                event = _to_tree(project, run, work)
            else:
                event = _to_branch(workspace, run, work, name, is_proved)
        if name and not event.commit:
            _refuse_empty(folder, left)
        if not is_proved:  # a done run's own delivery stands
            with run.frozen_clock():
                run.record(event)
        return Handover(event.summary, is_proved, name, event.commit or None, left)


def _to_tree(project: Project, run: Run, work: str) -> Delivered:
    with project.exclusive(), users_tree(project, run.folder.lane) as home:
        written = write_to_tree(home, run.state, home.first_snapshot(), work)
    summary = f"{count(len(written.paths), 'file')} brought back into your tree"
    return Delivered(summary, work, home=written.home, scope="unproved", brought=work)


def _to_branch(workspace: Workspace, run: Run, work: str, name: str, is_proved: bool) -> Delivered:
    state, project = run.state, workspace.project
    if not name:
        raise Invalid("--branch is empty.", "Give the name of a branch.")
    is_own = may_add_to(state, project.root, name)
    as_local = replace(state.settings, branch=name, starts_from=None)
    require_deliverable(as_local, project.root, continues=is_own)
    with contextlib.ExitStack() as cleanup:
        if state.settings.worktree:  # git reads the work's own ignore rules and attributes there
            workspace = workspace_of(project, run.folder, state.settings, workspace.subdir, "out")
            cleanup.callback(copies.remove, workspace)
            copies.fill(workspace, work, (), ())
        session = Session(run, workspace, Observer())
        return branch(session, name, "all" if is_proved else "unproved")


def _save_unmerged_work(run: Run, workspace: Workspace) -> Iterator[tuple[str, str]]:
    """Write each piece of unmerged work as a patch. Yield its name, and the command to apply it."""
    for name, span in unmerged_spans(run.state).items():
        patch = private_dir(run.folder.path / "unmerged") / f"{span.after[:12]}.patch"
        workspace.checkpoints.write_diff(span.before, span.after, patch, "--binary")
        yield name, workspace.command_to_apply(patch)


def _refuse_empty(folder: RunFolder, left: dict[str, str]) -> None:
    remedy = "\n".join([f"{RESUME} continues it.", *unmerged_lines(left)])
    raise Invalid(f"The run {folder.name} has no work to deliver.", remedy)


@contextlib.contextmanager
def _obstacles_as_refusals() -> Iterator[None]:
    try:
        yield
    except Obstacle as obstacle:
        remedy = obstacle.need.replace(RESUME, "run this command again")
        refusal = Refusal(f"The work is not delivered: {obstacle.reason}.", remedy)
        refusal.outcome = obstacle.outcome
        raise refusal from obstacle
