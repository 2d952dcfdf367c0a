"""Changes to ignored paths in a copy. They cannot leave it, so no pass may depend on them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import Task
from untildone.core import endings
from untildone.core.criteria import evidence_of
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.policies.tasks.policy import board_of
from untildone.errors import Invalid
from untildone.gate.checks import run_checks, run_command
from untildone.gate.context import GateContext
from untildone.gate.guard.dependencies.names import GENERATED
from untildone.gate.guard.wording import listed
from untildone.loop.session import Session
from untildone.modes.tasks.checks import runnable
from untildone.workspace import copies, unchecked_paths
from untildone.workspace.provision import provision, workspace_of
from untildone.workspace.workspace import Workspace


def confirm_in_new_copy(session: Session) -> Ending | str:
    """Check that a copy's work passes without its ignored changes.

    Returns the ending if it does not, and otherwise a remark for the delivery's summary.
    """
    state, copy = session.state, session.workspace
    paths = copies.changed_unseen(copy, state.settings.copy) if state.budget.calls else []
    if not paths:
        return ""
    if failure := _failure_in_new_copy(session):
        what = f"the work passes in its copy, but not in a new one: {failure}"
        return passes_only_in_copy(session, copy, paths, what)
    return keep_unneeded(session, copy, paths)


def passes_only_in_copy(lead: Session, copy: Workspace, paths: Sequence[str], what: str) -> Ending:
    """Keep the changed `paths`, and return the ending of a pass that held only in `copy`."""
    kept_in = str(_keep(lead, copy, paths)) if paths else ""
    return endings.passes_only_in_copy(what, paths, kept_in)


def keep_unneeded(lead: Session, copy: Workspace, paths: Sequence[str]) -> str:
    """Keep changed `paths` that no check needs, but for builds. Return a remark that says where."""
    paths = [path for path in paths if not _is_generated(path)]
    if not paths:
        return ""
    return f"; {listed(paths)} is in no checkpoint, and is kept in {_keep(lead, copy, paths)}"


def with_unseen_changes(session: Session, ending: Ending) -> Ending:
    """Add to a stall that the turns went into an ignored repository, if they did."""
    state = session.state
    if ending.outcome != Outcome.STALLED or state.lifecycle.kept_ending:
        return ending
    started_ns = int(state.start.at * 1e9)
    paths = unchecked_paths.in_repositories(session.workspace.checkpoints, started_ns)
    return endings.stalled_beside_nested_changes(ending, paths) if paths else ending


def _is_generated(path: str) -> bool:
    return any(map(GENERATED.fullmatch, path.removesuffix("/.git").split("/")))


def _keep(lead: Session, copy: Workspace, paths: Sequence[str]) -> Path:
    name = copy.root.parent.name.removeprefix(f"{lead.folder.id}-")
    folder = lead.folder.path / "left-behind" / f"{name}-{lead.state.budget.calls}"
    copies.remove_folder(folder)
    unchecked_paths.keep(copy.root, paths, folder)
    return folder


def _failure_in_new_copy(session: Session) -> str | None:
    state, project = session.state, session.workspace.project
    new_copy = workspace_of(project, session.folder, state.settings, state.start.subdir, "anew")
    session.show_activity("checking the work in a new copy")
    try:
        copies.mark_stale(new_copy)
        provision(new_copy, state.trees.work, state.settings, session.poll)
        old = session.context()
        return next(_failures(old, replace(old, workspace=new_copy), board_of(state).proved), None)
    except Invalid as refusal:
        return refusal.cause
    finally:
        copies.remove(new_copy)


def _failures(old: GateContext, new: GateContext, tasks: Sequence[Task]) -> Iterator[str]:
    yield from (evidence_of(ran.check) for ran in run_checks(new) if ran.check.status != "pass")
    owners = {command: task for task in tasks for command in task.ci_commands}
    for command, task in owners.items():
        by_agent = command in task.agent_commands
        check = run_command(new, task.id, runnable(new, command, by_agent))
        if check.status == "pass":
            continue
        # A later task may have outdated the command, and then it fails in both.
        if run_command(old, task.id, runnable(old, command, by_agent)).status == "pass":
            yield evidence_of(check)
