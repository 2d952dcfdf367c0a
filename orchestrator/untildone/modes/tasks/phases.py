"""What `--tdd` asks of each phase, beyond a task's own checks."""

import re

from msgspec.structs import replace

from untildone.contract.model import Contract, Settings
from untildone.core.policies.tasks.board import CLOSED, Unpinned, proves_test_first
from untildone.core.policies.tasks.policy import board_of
from untildone.errors import Invalid
from untildone.gate import guard
from untildone.modes.mode import ModeContext
from untildone.modes.tasks.checks import run_extra_gate
from untildone.modes.tasks.red_tests import red_commands
from untildone.modes.tree_edits import undo_changes
from untildone.workspace.objects import Change

_PROSE = re.compile(
    r"(?:\.(?:md|markdown|rst|adoc|org)|(?:^|/)(?!requirements|constraints|cmakelists)[^/]*\.txt)$",
    re.I,
)


def require_provable(contract: Contract, settings: Settings) -> None:
    """Refuse a plan in which `--tdd` could not see the tests fail first."""
    if all(task.phase == "none" for task in contract.tasks):
        raise Invalid(
            "--tdd enforces phases, and no task has one.",
            "Give tasks `phase: red` and `phase: green`.",
        )
    for task in contract.tasks:
        if task.phase != "red" or task.status in CLOSED:
            continue
        if settings.jobs > 1:
            raise Invalid(
                f"The red task {task.id} cannot run beside others.", "Leave out --jobs or --tdd."
            )
        if proves_test_first(contract) and not red_commands(contract, task):
            raise Invalid(
                f"No command could show the test of task {task.id} fail.", "Give --verify CMD."
            )


def own_changes(session: ModeContext) -> list[Change]:
    """Return what the agent has changed since it began its task, without the user's edits."""
    checkpoints, trees = session.workspace.checkpoints, session.state.trees
    board = board_of(session.state)
    users = {
        change.path: change.after for change in checkpoints.changes(board.began_on, trees.baseline)
    }
    return checkpoints.changes(checkpoints.compose(board.began, users), trees.work)


def undo_production_changes(session: ModeContext) -> str | None:
    """Undo an analysis turn's changes to code, and return what to tell the agent, if any."""
    context = session.context()
    code = [
        each
        for each in own_changes(session)
        if not (_PROSE.search(each.path) or guard.is_test(context, each.path))
    ]
    if not code:
        return None
    paths = ", ".join(change.path for change in code[:5])
    cause = f"an analysis changes no production code, and it changed {paths}"
    return undo_changes(session, {change.path: change.before for change in code}, cause).message


def unpin_edited_tests(session: ModeContext) -> None:
    """Unpin the red tests that the user has edited, so that the user's versions count."""
    if pins := board_of(session.state).pins:
        users = session.workspace.checkpoints.entries(session.state.trees.baseline, *pins)
        blobs = {path: entry.blob for path, entry in users.items()}
        edited = tuple(path for path, pin in pins.items() if blobs.get(path, "") != pin.displaced)
        if edited:
            session.record(Unpinned(edited))


def weakened_by_red(session: ModeContext) -> str | None:
    """Return the findings that appear only when the red tests are not pinned, if any.

    A pinned file replaces its original, and so could hide a change to the original tests.
    """
    gate = session.state.progress.gate
    report = run_extra_gate(session, replace(session.context(), pinned={}))
    known = {finding.key for finding in gate.findings} if gate else set()
    hidden = (
        finding.message
        for finding in report.weighing("refused", "judgeable")
        if finding.key not in known
    )
    return "\n".join(hidden) or None
