"""Only checkpointed files leave a copy. What else was changed there is kept, and no pass may depend on it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import Task
from untildone.core.criteria import evidence_of
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.policies.tasks.policy import board_of
from untildone.errors import Invalid
from untildone.gate.checks import run_checks, run_command
from untildone.gate.context import GateContext
from untildone.gate.guard.names import GENERATED
from untildone.gate.guard.wording import listed
from untildone.loop.session import Session
from untildone.modes.tasks.checks import runnable
from untildone.workspace import copies, unchecked_paths
from untildone.workspace.provision import provision, workspace_of
from untildone.workspace.workspace import Workspace


def confirm_anew(session: Session) -> Ending | str:
    """Before a copy's work is delivered. Why it cannot be, or else what to add to the delivery's summary."""
    state, copy = session.state, session.workspace
    if not (state.budget.calls and (paths := copies.changed_unseen(copy, state.settings.copy))):
        return ""
    if failure := _failure_anew(session):
        return blocked(
            session, copy, paths, f"the work passes in its copy, but not in a new one: {failure}"
        )
    return keep_unneeded(session, copy, paths)


def blocked(lead: Session, copy: Workspace, paths: Sequence[str], what: str) -> Ending:
    """For a pass in `copy` that did not hold elsewhere. Keeps the `paths` that it names."""
    if not paths:
        cause = "the checks are flaky, or depend on something that copies lack, such as your ignored files"
        return Ending(
            Outcome.BLOCKED, f"{what}; {cause}", "Bring that in with --copy, or run without copies."
        )
    cause = f"{listed(paths)} changed where checkpoints do not look, and is kept in {_keep(lead, copy, paths)}"
    need = "Stop ignoring what is work, have --setup or --share provide the rest, or run without copies."
    return Ending(Outcome.BLOCKED, f"{what}; {cause}", need)


def keep_unneeded(lead: Session, copy: Workspace, paths: Sequence[str]) -> str:
    """The checks pass without them, so builds and dependencies may go."""
    paths = [path for path in paths if not any(map(GENERATED.fullmatch, path.split("/")))]
    return (
        f"; {listed(paths)} is in no checkpoint, and is kept in {_keep(lead, copy, paths)}"
        if paths
        else ""
    )


def with_unseen_changes(session: Session, ending: Ending) -> Ending:
    """A stall must not call a tree unchanged when the turns went into a repository within it."""
    state = session.state
    if ending.outcome != Outcome.STALLED or state.lifecycle.kept_ending:
        return ending
    if not (
        paths := unchecked_paths.in_repositories(
            session.workspace.checkpoints, int(state.start.at * 1e9)
        )
    ):
        return ending
    reason = f"{ending.reason}, apart from {listed(paths)}: changes inside another repository are not followed"
    return Ending(
        Outcome.STALLED,
        reason,
        f"Run untildone in {paths[0]}, or give --stall-after 0. {ending.need}",
    )


def _keep(lead: Session, copy: Workspace, paths: Sequence[str]) -> Path:
    name = copy.root.parent.name.removeprefix(f"{lead.folder.id}-")
    copies.remove_folder(
        folder := lead.folder.path / "left-behind" / f"{name}-{lead.state.budget.calls}"
    )
    unchecked_paths.keep(copy.root, paths, folder)
    return folder


def _failure_anew(session: Session) -> str | None:
    state = session.state
    anew = workspace_of(
        session.workspace.project, session.folder, state.settings, state.start.subdir, "anew"
    )
    session.show_activity("checking the work in a new copy")
    try:
        copies.mark_stale(anew)
        provision(anew, state.trees.work, state.settings, session.poll)
        context = session.context()
        return next(
            _failures(context, replace(context, workspace=anew), board_of(state).proved), None
        )
    except Invalid as refusal:
        return refusal.cause
    finally:
        copies.remove(anew)


def _failures(old: GateContext, new: GateContext, tasks: Sequence[Task]) -> Iterator[str]:
    yield from (evidence_of(ran.check) for ran in run_checks(new) if ran.check.status != "pass")
    owners = {command: task for task in tasks for command in task.ci_commands}
    for command, task in owners.items():
        by_agent = command in task.agent_commands
        check = run_command(new, task.id, runnable(new, command, by_agent))
        # A later task may have outdated the command, and then it fails in both.
        if (
            check.status != "pass"
            and run_command(old, task.id, runnable(old, command, by_agent)).status == "pass"
        ):
            yield evidence_of(check)
