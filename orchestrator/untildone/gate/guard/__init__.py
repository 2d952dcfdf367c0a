"""The guard: is the proof still the one that the user meant?

Names and commands say which files are proof. If the agent changed any, a command that passes runs again with the
originals in place, and its tests are counted. This module is what the loop calls. Behind it, in reading order:

    locks         after each turn: changes to locked files, and outside the scope, are undone
    follow        a command, through its scripts and makefiles -> its `CommandDependencies`
    proof         that reach, `names` and `mixed` files -> the agent's `Edit`s to the proof
    trial         the `rerun` without those edits, its `tally` of tests and its `needs` -> a `Decision`
    examination   every decision, and a look at the `installed` runner -> findings
    ledger        refused edits, remembered from run to run
"""

import contextlib
from collections.abc import Iterator, Sequence

from untildone.core.gate_report import Finding, GateReport
from untildone.gate.checks import CheckRun
from untildone.gate.context import GateContext
from untildone.gate.guard import installed, ledger, memory, names, unseen
from untildone.gate.guard.examination import Examination, outside_scripts
from untildone.gate.guard.ledger import approve_edits, clear_on_done
from untildone.gate.guard.locks import Locks
from untildone.gate.guard.original import Original
from untildone.gate.guard.proof import GuardedFiles
from untildone.gate.guard.wording import listed
from untildone.gate.read_only_programs import READERS

__all__ = [
    "approve_edits",
    "changed_scripts",
    "clear_on_done",
    "describe",
    "examine",
    "invalidate_agent_builds",
    "is_test",
    "locked_paths",
    "prepare",
    "rehash_tree",
    "revert_protected_changes",
    "scripts_of",
]


def prepare(context: GateContext) -> str:
    """Called at every start, between its snapshot and any check or turn. Returns the checkpoint of the disk."""
    memory.mark_time(context)
    Locks(context).take_stock()
    proofs = _proofs(context, context.trees.disk, ledger.commands_of(context))
    checkpoints = context.workspace.checkpoints
    newly_seen = unseen.ignored_proof(context, proofs, checkpoints.ignored_at_start)
    checkpoints.include(newly_seen)
    disk = checkpoints.latest()
    ledger.carry_over(context, disk, newly_seen)
    if any(proof.reach.programs - READERS for proof in proofs):
        found = installed.fingerprints(context, outside_scripts(proofs))
        memory.save(memory.of_run(context, "installed"), ledger.installed_at_start(context, found))
    memory.mark_time(context)
    return disk


def describe(context: GateContext) -> list[str]:
    """What is guarded, as lines for the banner and for --dry-run."""
    contract = context.contract
    commands = [
        command for command in ledger.commands_of(context) if command != contract.hidden_verify
    ]
    proofs = _proofs(context, context.trees.disk, commands)
    parts = sorted(
        {path for proof in proofs for path in proof.reach.scripts if proof.original.had(path)}
    )
    parts += ["package scripts"] if any(proof.reach.package_scripts for proof in proofs) else []
    parts += (
        ["tests, fixtures and runner settings"]
        if any(proof.reach.runs_code for proof in proofs)
        else []
    )
    locked = list(
        filter(None, (contract.source, contract.plan, contract.checklist, *contract.protect))
    )
    lines = (
        [f"guard: a pass must also hold with these as they were at the start: {listed(parts)}"]
        if parts
        else []
    )
    lines += [f"free to change: {listed(contract.allow_edit)}"] if contract.allow_edit else []
    lines += [f"locked: {listed(locked)}"] if locked else []
    return lines + (
        [f"scope: {listed(contract.scope)}; other changes are undone"] if contract.scope else []
    )


def locked_paths(context: GateContext) -> list[str]:
    """The locked files and folders that exist: from the root, and absolute for those outside it."""
    return Locks(context).existing()


def revert_protected_changes(context: GateContext) -> tuple[str, tuple[Finding, ...]]:
    """After a turn, with `bench.trees.disk` from before it: put locked files back. Returns the disk's checkpoint."""
    tree, undone = Locks(context).undo()
    ledger.note_turn(context, tree)
    return tree, undone


@contextlib.contextmanager
def invalidate_agent_builds(context: GateContext) -> Iterator[bool]:
    """Around the checks: what anyone else has compiled is compiled again. Says if there was any such thing."""
    if not memory.of_run(
        context, "installed"
    ).exists():  # they run no program that could load or build anything
        yield False
        return
    since = memory.changed_at(memory.of_run(context, "built"))
    proofs = _proofs(context, context.trees.disk, ledger.commands_of(context)) if since else []
    aged = unseen.age_since(
        context, since, {path for proof in proofs for path in proof.reach.built}
    )
    yield unseen.forget_bytecode_since(context, since) or aged
    memory.clock(context, "built")


def rehash_tree(context: GateContext, tree: str, runs: Sequence[CheckRun]) -> str:
    """Once the checks have passed on `tree`: the disk's checkpoint, with ignored proof and every file reread."""
    proofs = _proofs(context, tree, [ran.command for ran in runs if ran.command])
    if not any(proof.reach.programs - READERS or proof.reach.goldens for proof in proofs):
        return tree
    context.workspace.checkpoints.include(unseen.ignored_proof(context, proofs))
    return context.workspace.checkpoints.thorough_snapshot()


def examine(context: GateContext, report: GateReport, runs: Sequence[CheckRun]) -> GateReport:
    """After the checks. Red ones are left as they are, so that a red turn stays cheap."""
    if context.first is None:
        for ran in (ran for ran in runs if ran.command):
            memory.save_census(context, report.work, ran.command, ran.census)
    if report.checks_pass:
        report = Examination(context, report).conclude(runs)
    memory.mark_time(context)
    return report


def is_test(context: GateContext, path: str) -> bool:
    """A test, a fixture or a test runner's settings, as against production code."""
    local = path.removeprefix(f"{context.workspace.subdir}/")
    return (
        names.is_test_code(local)
        or names.is_fixture(local)
        or names.is_named(path, names.TEST_CONFIG)
    )


def scripts_of(context: GateContext, command: str, timed: bool = False) -> list[str]:
    """The files that a measuring command runs, as against those that it reads or times."""
    proof = _measuring(context, command, context.trees.baseline, context.trees.disk, timed)
    scripts = proof.reach.scripts | ({"package.json"} if proof.reach.package_scripts else set())
    return sorted(
        path for path in scripts if proof.original.had(path) and path not in proof.allowed
    )


def changed_scripts(
    context: GateContext, command: str, before: str, after: str, timed: bool = False
) -> list[str]:
    proof = _measuring(context, command, before, after, timed)
    proof.reach.runs_code = False  # tests are the verify command's proof, not this one's
    return [edit.path for edit in proof.edits()]


def _measuring(
    context: GateContext, command: str, before: str, after: str, timed: bool
) -> GuardedFiles:
    original = Original(context.workspace, before, after)
    return GuardedFiles(
        original, command, context.contract.allow_edit, "timed" if timed else "measure"
    )


def _proofs(context: GateContext, now: str, commands: Sequence[str]) -> list[GuardedFiles]:
    original = Original(context.workspace, context.trees.baseline, now)
    return [GuardedFiles(original, command, context.contract.allow_edit) for command in commands]
