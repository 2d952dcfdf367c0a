"""What `--tdd` asks of each phase, beyond a task's own checks."""

import re

from msgspec.structs import replace

from untildone.contract.model import Contract, Settings
from untildone.core.events import Trees, TreesMoved
from untildone.core.tasks import CLOSED, Unpinned, proves_test_first
from untildone.errors import Invalid
from untildone.gate import guard
from untildone.gate.run import run_gate
from untildone.modes.mode import Host
from untildone.modes.red import red_commands
from untildone.modes.tree_edits import put_back
from untildone.system.checkpoints import Change

_PROSE = re.compile(
    r"(?:\.(?:md|markdown|rst|adoc|org)|(?:^|/)(?!requirements|constraints|cmakelists)[^/]*\.txt)$", re.I
)


def require_provable(contract: Contract, settings: Settings) -> None:
    if all(task.phase == "none" for task in contract.tasks):
        raise Invalid("--tdd enforces phases, and no task has one.", "Give tasks `phase: red` and `phase: green`.")
    for task in (task for task in contract.tasks if task.phase == "red" and task.status not in CLOSED):
        if settings.jobs > 1:
            raise Invalid(f"The red task {task.id} cannot run beside others.", "Leave out --jobs or --tdd.")
        if proves_test_first(contract) and not red_commands(contract, task):
            raise Invalid(f"No command could show the test of task {task.id} fail.", "Give --verify CMD.")


def own_changes(host: Host) -> list[Change]:
    """What the agent has changed since it took up its task. The user's edits meanwhile are not among them."""
    checkpoints, board, trees = host.workspace.checkpoints, host.state.board, host.state.trees
    users = {change.path: change.after for change in checkpoints.changes(board.began_on, trees.baseline)}
    return checkpoints.changes(checkpoints.compose(board.began, users), trees.work)


def undo_production_changes(host: Host) -> str | None:
    """After a turn of analysis. What to tell the agent, if there were any."""
    bench = host.bench()
    code = [each for each in own_changes(host) if not (_PROSE.search(each.path) or guard.is_test(bench, each.path))]
    if not code:
        return None
    kept = put_back(host, {change.path: change.before for change in code})
    paths = ", ".join(change.path for change in code[:5])
    return f"an analysis changes no production code, and it changed {paths}; this was undone (checkpoint {kept[:12]})"


def follow_the_users_tests(host: Host) -> None:
    """A red test that the user has edited since is theirs."""
    if pins := host.state.board.pins:
        users = host.workspace.checkpoints.entries(host.state.trees.baseline, *pins)
        blobs = {path: entry.blob for path, entry in users.items()}
        if edited := tuple(path for path, pin in pins.items() if blobs.get(path, "") != pin.displaced):
            host.record(Unpinned(edited))


def weakened_by_red(host: Host) -> str | None:
    """A red task's files stand in for the originals, which must not hide what the guard would say without them."""
    bench, gate = host.bench(), host.state.gate
    report = run_gate(replace(bench, pinned={}))
    trees = Trees(bench.trees.baseline, report.work, report.tree, report.tree)
    if trees != bench.trees or report.byproducts:
        host.record(TreesMoved(trees, report.byproducts))
    known = {finding.key for finding in gate.findings} if gate else set()
    hidden = (finding.message for finding in report.weighing("refused", "judgeable") if finding.key not in known)
    return "\n".join(hidden) or None
