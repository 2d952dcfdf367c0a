"""The guard: is the proof still the one that the user meant?"""

from pathlib import Path

from untildone.core.proof import Finding, GateReport
from untildone.gate.bench import Bench


def prepare(bench: Bench) -> str:
    """Called at every start, before any check or turn. Returns the checkpoint of the disk."""
    source = bench.contract.source
    bench.workspace.checkpoints.include([f"{bench.workspace.subdir}/{source}".lstrip("/")] if source else [])
    return bench.workspace.checkpoints.snapshot()


def describe(bench: Bench) -> list[str]:
    """What is guarded, as lines for the banner and for --dry-run."""
    return [f"locked: {bench.contract.source}"] if bench.contract.source else []


def locked_paths(bench: Bench) -> list[Path]:
    """The locked files and folders that exist, as absolute paths."""
    contract = bench.contract
    named = (bench.workspace.cwd / name for name in (contract.source, contract.plan, contract.checklist) if name)
    return [path for path in named if path.exists()]


def undo_trespass(bench: Bench) -> tuple[str, tuple[Finding, ...]]:
    """After a turn, with `bench.trees.disk` from before it: put locked files back. Returns the disk's checkpoint."""
    checkpoints = bench.workspace.checkpoints
    tree = checkpoints.snapshot()
    locked = f"{bench.workspace.subdir}/{bench.contract.source}".lstrip("/")
    undo = {
        change.path: change.before for change in checkpoints.changes(bench.trees.disk, tree) if change.path == locked
    }
    if not undo:
        return tree, ()
    checkpoints.restore(tree, checkpoints.compose(tree, undo))
    return checkpoints.snapshot(), (Finding("undone", f"{locked} is locked, and was put back", (locked,), kept=tree),)


def examine(bench: Bench, report: GateReport) -> GateReport:
    """After the checks: add test counts and findings to the report."""
    return report
