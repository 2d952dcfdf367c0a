"""What `--tdd` asks of each phase, beyond a task's own checks."""

import re

from msgspec.structs import replace

from untildone.contract.model import Contract, Settings
from untildone.core.events import Trees, TreesMoved
from untildone.core.policies.tasks.board import CLOSED, Unpinned, proves_test_first
from untildone.core.policies.tasks.policy import board_of
from untildone.errors import Invalid
from untildone.gate import guard
from untildone.gate.run import run_gate
from untildone.modes.mode import ModeContext
from untildone.modes.tasks.red_tests import red_commands
from untildone.modes.tree_edits import put_back
from untildone.workspace.checkpoints import Change

_PROSE = re.compile(
    r"(?:\.(?:md|markdown|rst|adoc|org)|(?:^|/)(?!requirements|constraints|cmakelists)[^/]*\.txt)$",
    re.I,
)


def require_provable(contract: Contract, settings: Settings) -> None:
    if all(task.phase == "none" for task in contract.tasks):
        raise Invalid(
            "--tdd enforces phases, and no task has one.",
            "Give tasks `phase: red` and `phase: green`.",
        )
    for task in (
        task for task in contract.tasks if task.phase == "red" and task.status not in CLOSED
    ):
        if settings.jobs > 1:
            raise Invalid(
                f"The red task {task.id} cannot run beside others.", "Leave out --jobs or --tdd."
            )
        if proves_test_first(contract) and not red_commands(contract, task):
            raise Invalid(
                f"No command could show the test of task {task.id} fail.", "Give --verify CMD."
            )


def own_changes(session: ModeContext) -> list[Change]:
    """What the agent has changed since it took up its task. The user's edits meanwhile are not among them."""
    checkpoints, board, trees = (
        session.workspace.checkpoints,
        board_of(session.state),
        session.state.trees,
    )
    users = {
        change.path: change.after for change in checkpoints.changes(board.began_on, trees.baseline)
    }
    return checkpoints.changes(checkpoints.compose(board.began, users), trees.work)


def undo_production_changes(session: ModeContext) -> str | None:
    """After a turn of analysis. What to tell the agent, if there were any."""
    context = session.context()
    code = [
        each
        for each in own_changes(session)
        if not (_PROSE.search(each.path) or guard.is_test(context, each.path))
    ]
    if not code:
        return None
    kept = put_back(session, {change.path: change.before for change in code})
    paths = ", ".join(change.path for change in code[:5])
    return f"an analysis changes no production code, and it changed {paths}; this was undone (checkpoint {kept[:12]})"


def follow_the_users_tests(session: ModeContext) -> None:
    """A red test that the user has edited since is theirs."""
    if pins := board_of(session.state).pins:
        users = session.workspace.checkpoints.entries(session.state.trees.baseline, *pins)
        blobs = {path: entry.blob for path, entry in users.items()}
        if edited := tuple(
            path for path, pin in pins.items() if blobs.get(path, "") != pin.displaced
        ):
            session.record(Unpinned(edited))


def weakened_by_red(session: ModeContext) -> str | None:
    """A red task's files stand in for the originals, which must not hide what the guard would say without them."""
    context, gate = session.context(), session.state.progress.gate
    report = run_gate(replace(context, pinned={}))
    trees = Trees(context.trees.baseline, report.work, report.tree, report.tree)
    if trees != context.trees or report.byproducts:
        session.record(TreesMoved(trees, report.byproducts))
    known = {finding.key for finding in gate.findings} if gate else set()
    hidden = (
        finding.message
        for finding in report.weighing("refused", "judgeable")
        if finding.key not in known
    )
    return "\n".join(hidden) or None
