"""The guard: is the proof still the one that the user meant?

Names and commands say which files are proof. If the agent changed any, a command that passes runs again with the
originals in place, and its tests are counted. This module is what the loop calls. Behind it, in reading order:

    locks         after each turn: changes to locked files, and outside the scope, are undone
    follow        a command, through its scripts and makefiles -> its `Reach`
    proof         that reach, `names` and `mixed` files -> the agent's `Edit`s to the proof
    trial         the `rerun` without those edits, its `tally` of tests and its `needs` -> a `Decision`
    examination   every decision, and a look at the `installed` runner -> findings
    ledger        refused edits, remembered from run to run
"""

import contextlib
from collections.abc import Iterator, Sequence

from untildone.core.proof import Finding, GateReport
from untildone.gate.bench import Bench
from untildone.gate.checks import Ran
from untildone.gate.guard import installed, ledger, memory, names, unseen
from untildone.gate.guard.examination import Examination, outside_scripts
from untildone.gate.guard.ledger import acquit, forgive
from untildone.gate.guard.locks import Locks
from untildone.gate.guard.original import Original
from untildone.gate.guard.proof import Proof
from untildone.gate.guard.wording import listed
from untildone.gate.readers import READERS

__all__ = [
    "acquit",
    "changed_scripts",
    "describe",
    "distrusting_builds",
    "examine",
    "forgive",
    "is_test",
    "locked_paths",
    "look_closely",
    "prepare",
    "scripts_of",
    "undo_trespass",
]


def prepare(bench: Bench) -> str:
    """Called at every start, between its snapshot and any check or turn. Returns the checkpoint of the disk."""
    memory.mark_time(bench)
    Locks(bench).take_stock()
    proofs = _proofs(bench, bench.trees.disk, ledger.commands_of(bench))
    checkpoints = bench.workspace.checkpoints
    newly_seen = unseen.ignored_proof(bench, proofs, checkpoints.ignored_at_start)
    checkpoints.include(newly_seen)
    disk = checkpoints.latest()
    ledger.carry_over(bench, disk, newly_seen)
    if any(proof.reach.programs - READERS for proof in proofs):
        found = installed.fingerprints(bench, outside_scripts(proofs))
        memory.save(memory.of_run(bench, "installed"), ledger.installed_at_start(bench, found))
    memory.mark_time(bench)
    return disk


def describe(bench: Bench) -> list[str]:
    """What is guarded, as lines for the banner and for --dry-run."""
    contract = bench.contract
    commands = [command for command in ledger.commands_of(bench) if command != contract.hidden_verify]
    proofs = _proofs(bench, bench.trees.disk, commands)
    parts = sorted({path for proof in proofs for path in proof.reach.scripts if proof.original.had(path)})
    parts += ["package scripts"] if any(proof.reach.package_scripts for proof in proofs) else []
    parts += ["tests, fixtures and runner settings"] if any(proof.reach.runs_code for proof in proofs) else []
    locked = list(filter(None, (contract.source, contract.plan, contract.checklist, *contract.protect)))
    lines = [f"guard: a pass must also hold with these as they were at the start: {listed(parts)}"] if parts else []
    lines += [f"free to change: {listed(contract.allow_edit)}"] if contract.allow_edit else []
    lines += [f"locked: {listed(locked)}"] if locked else []
    return lines + ([f"scope: {listed(contract.scope)}; other changes are undone"] if contract.scope else [])


def locked_paths(bench: Bench) -> list[str]:
    """The locked files and folders that exist: from the root, and absolute for those outside it."""
    return Locks(bench).existing()


def undo_trespass(bench: Bench) -> tuple[str, tuple[Finding, ...]]:
    """After a turn, with `bench.trees.disk` from before it: put locked files back. Returns the disk's checkpoint."""
    tree, undone = Locks(bench).undo()
    ledger.note_turn(bench, tree)
    return tree, undone


@contextlib.contextmanager
def distrusting_builds(bench: Bench) -> Iterator[bool]:
    """Around the checks: what anyone else has compiled is compiled again. Says if there was any such thing."""
    if not memory.of_run(bench, "installed").exists():  # they run no program that could load or build anything
        yield False
        return
    since = memory.changed_at(memory.of_run(bench, "built"))
    proofs = _proofs(bench, bench.trees.disk, ledger.commands_of(bench)) if since else []
    aged = unseen.age_since(bench, since, {path for proof in proofs for path in proof.reach.built})
    yield unseen.forget_bytecode_since(bench, since) or aged
    memory.clock(bench, "built")


def look_closely(bench: Bench, tree: str, runs: Sequence[Ran]) -> str:
    """Once the checks have passed on `tree`: the disk's checkpoint, with ignored proof and every file reread."""
    proofs = _proofs(bench, tree, [ran.command for ran in runs if ran.command])
    if not any(proof.reach.programs - READERS or proof.reach.goldens for proof in proofs):
        return tree
    bench.workspace.checkpoints.include(unseen.ignored_proof(bench, proofs))
    return bench.workspace.checkpoints.thorough_snapshot()


def examine(bench: Bench, report: GateReport, runs: Sequence[Ran]) -> GateReport:
    """After the checks. Red ones are left as they are, so that a red turn stays cheap."""
    if bench.first is None:
        for ran in (ran for ran in runs if ran.command):
            memory.save_census(bench, report.work, ran.command, ran.census)
    if report.checks_pass:
        report = Examination(bench, report).conclude(runs)
    memory.mark_time(bench)
    return report


def is_test(bench: Bench, path: str) -> bool:
    """A test, a fixture or a test runner's settings, as against production code."""
    local = path.removeprefix(f"{bench.workspace.subdir}/")
    return names.is_test_code(local) or names.is_fixture(local) or names.is_named(path, names.TEST_CONFIG)


def scripts_of(bench: Bench, command: str, timed: bool = False) -> list[str]:
    """The files that a measuring command runs, as against those that it reads or times."""
    proof = _measuring(bench, command, bench.trees.baseline, bench.trees.disk, timed)
    scripts = proof.reach.scripts | ({"package.json"} if proof.reach.package_scripts else set())
    return sorted(path for path in scripts if proof.original.had(path) and path not in proof.allowed)


def changed_scripts(bench: Bench, command: str, before: str, after: str, timed: bool = False) -> list[str]:
    proof = _measuring(bench, command, before, after, timed)
    proof.reach.runs_code = False  # tests are the verify command's proof, not this one's
    return [edit.path for edit in proof.edits()]


def _measuring(bench: Bench, command: str, before: str, after: str, timed: bool) -> Proof:
    original = Original(bench.workspace, before, after)
    return Proof(original, command, bench.contract.allow_edit, "timed" if timed else "measure")


def _proofs(bench: Bench, now: str, commands: Sequence[str]) -> list[Proof]:
    original = Original(bench.workspace, bench.trees.baseline, now)
    return [Proof(original, command, bench.contract.allow_edit) for command in commands]
