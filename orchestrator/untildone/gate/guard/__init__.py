"""The guard: do the checks still test what the user meant them to?

A command's tests, fixtures, scripts and runner settings are its guarded files. If the agent has
changed any, a command that passes is rerun with the originals in place, and its tests are counted.
This module is what the rest of the package calls. The main modules behind it, in reading order:

    locks              after each turn, changes to locked files and outside the scope are undone
    dependencies/      which files a command depends on; pure
    guarded_files      the agent's edits to those files, and their originals
    guarded_parts      the same for a file that is guarded in part, with `partly_guarded/`
    expected_output/   files that a test compares with a result, whatever their names; pure
    rerun              the command without those edits, with `counts` and `required_additions`
    lost_tests         which tests no longer run, by id; pure
    runner_change      a move to another test runner
    source_edits/      new suppressions, and source that asks whether it is under test
    hashed/            guarded and locked files that no checkpoint can hold
    installed          edits to the installed test runner
    findings           all of that, as the gate's findings
    finding_maker      a finding's key and diff, and the user's answer to it
    examined           what the guard has seen, for strict proof to go on from
    memory             reruns and refusals, kept while the tree does not change
    unapproved_edits   refused edits, remembered from run to run
    records            the guard's files on disk
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from untildone.core.gate_report import Finding, GateReport
from untildone.gate.checks import CheckRun
from untildone.gate.context import GateContext
from untildone.gate.guard import (
    ignored_files,
    installed,
    locks,
    memory,
    outside_ignore_rules,
    protect_globs,
    records,
    stale_builds,
    unapproved_edits,
)
from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.description import describe
from untildone.gate.guard.examined import NextStep
from untildone.gate.guard.findings import with_findings
from untildone.gate.guard.guarded_files import GuardedFiles, for_commands
from untildone.gate.guard.hashed import changes as hashed
from untildone.gate.guard.locks import Locks
from untildone.gate.guard.memory import note_judges_refusal, standing_refusal
from untildone.gate.read_only_programs import READERS
from untildone.store.folders import Project

__all__ = [
    "approve_edits",
    "changed_scripts",
    "checkpoints_in_use",
    "clear_on_done",
    "describe",
    "examine",
    "inherit_approvals",
    "invalidate_agent_builds",
    "is_test",
    "locked_paths",
    "note_judges_refusal",
    "prepare",
    "record_start",
    "rehash_tree",
    "revert_protected_changes",
    "scripts_of",
    "standing_refusal",
]


def prepare(context: GateContext) -> str:
    """Record what is guarded and locked, and return the disk's checkpoint.

    Every start calls this after its snapshot and before any check or turn. It raises `Invalid`
    for a `protect` glob that cannot be honoured.
    """
    protect_globs.require_valid(context.workspace, context.contract.protect)
    checkpoints = context.workspace.checkpoints
    records.mark_time(context)
    memory.forget_refusals(context)
    locked = Locks(context)
    locked.record()
    commands = for_commands(context, context.trees.disk, context.commands)
    newly_included = ignored_files.guarded(checkpoints, commands, checkpoints.ignored_at_start)
    checkpoints.include(newly_included)
    disk = checkpoints.latest()
    hashed.prepare(context, commands, locked)
    unapproved_edits.carry_over(context, disk, newly_included)
    if any(each.dependencies.obeys_ignore_rules for each in commands):
        outside_ignore_rules.record(context)
    if any(each.dependencies.programs - READERS for each in commands):
        found = installed.fingerprints(context, installed.outside_scripts(commands))
        trusted = unapproved_edits.installed_at_start(context, found)
        records.save(records.of_run(context, "installed"), trusted)
    records.mark_time(context)
    return disk


def locked_paths(context: GateContext) -> list[str]:
    """Return the locked files and folders that exist; absolute if they are outside the tree."""
    return Locks(context).existing()


def revert_protected_changes(context: GateContext) -> tuple[str, tuple[Finding, ...]]:
    """Undo a turn's changes to locked files. Return the disk's checkpoint and the findings.

    `context.trees.disk` is the tree from before the turn.
    """
    tree, undone = Locks(context).undo(hashed.of_run(context))
    hashed.observe(context, after="turn")
    unapproved_edits.note_turn(context, tree)
    return tree, undone


@contextlib.contextmanager
def invalidate_agent_builds(context: GateContext) -> Iterator[bool]:
    """Make the checks in this block rebuild what they did not build. Yield whether any is found."""
    if not records.of_run(context, "installed").exists():  # the checks only read files
        yield False
        return
    workspace = context.workspace
    since = records.changed_at(records.of_run(context, "built"))
    commands = for_commands(context, context.trees.disk, context.commands) if since else []
    targets = set().union(*(each.dependencies.built for each in commands))
    had_targets = stale_builds.backdate_targets_since(workspace.root, since, targets)
    had_bytecode = stale_builds.remove_bytecode_since(workspace.checkpoints, since)
    yield had_targets or had_bytecode
    records.stamp(context, "built")


def rehash_tree(context: GateContext, tree: str, runs: Sequence[CheckRun]) -> str:
    """After a pass on `tree`, checkpoint the disk again, rereading every file.

    The new checkpoint also holds the guarded files that are ignored.
    """
    commands = for_commands(context, tree, [ran.command for ran in runs if ran.command])
    dependencies = (each.dependencies for each in commands)
    if not any(each.programs - READERS or each.goldens for each in dependencies):
        return tree
    checkpoints = context.workspace.checkpoints
    held = hashed.of_run(context)
    ignored = ignored_files.guarded(checkpoints, commands)
    checkpoints.include(path for path in ignored if path not in held)
    return checkpoints.thorough_snapshot()


def examine(
    context: GateContext, report: GateReport, runs: Sequence[CheckRun], then: NextStep
) -> GateReport:
    """Return the report with the guard's findings, and with those that `then` adds.

    If a check failed, none are looked for.
    """
    if context.first is None:
        record_start(context, report.work, runs)
    hashed.observe(context, after="checks")
    if report.checks_pass:
        report = with_findings(context, report, runs, then)
    records.mark_time(context)
    return report


def record_start(context: GateContext, baseline: str, runs: Sequence[CheckRun]) -> None:
    """Keep each test's result on the baseline, for later gates to compare with."""
    for ran in runs:
        if ran.command:
            records.save_test_results(context, baseline, ran.command, ran.test_results)


def inherit_approvals(earlier_run: Path, new_run: Path) -> None:
    """Copy the records of what the user was shown, so that approvals cover no other content."""
    for record in records.in_folder(earlier_run, "").glob("proof-*"):
        records.save(records.in_folder(new_run, record.name), records.load(record, str))


def approve_edits(project: Project, keys: Iterable[str]) -> None:
    """Let the files of the findings that the user approved join the baseline of a later run."""
    approved = list(keys)
    unapproved_edits.approve(project, approved)
    hashed.approve(project, approved)


def clear_on_done(context: GateContext) -> None:
    """Forget the edits that a run which ended `done` has proved."""
    unapproved_edits.clear_on_done(context)
    hashed.clear_on_done(context)


def checkpoints_in_use(project: Project) -> set[str]:
    """Return the ids of the checkpoints and blobs that the guard's records need."""
    return {*unapproved_edits.objects_in_use(project), *locks.objects_in_use(project)}


def is_test(context: GateContext, path: str) -> bool:
    """Whether the file is a test, a fixture or a test runner's settings."""
    local = path.removeprefix(f"{context.workspace.subdir}/")
    return (
        names.is_test_code(local)
        or names.is_fixture(local)
        or names.is_named(path, names.TEST_CONFIG)
    )


def scripts_of(context: GateContext, command: str, timed: bool = False) -> list[str]:
    """Return the files that a measuring command runs, without those that it reads or times."""
    guarded = _for_measure(context, command, context.trees.baseline, context.trees.disk, timed)
    scripts = set(guarded.dependencies.scripts)
    if guarded.dependencies.package_scripts:
        scripts.add("package.json")
    return sorted(
        path for path in scripts if guarded.view.had(path) and path not in guarded.allowed
    )


def changed_scripts(
    context: GateContext, command: str, before: str, after: str, timed: bool = False
) -> list[str]:
    """Return the files behind a measuring command that differ between two checkpoints."""
    guarded = _for_measure(context, command, before, after, timed)
    guarded.dependencies.runs_code = False  # the tests belong to the verify command
    return [edit.path for edit in guarded.edits()]


def _for_measure(
    context: GateContext, command: str, before: str, after: str, timed: bool
) -> GuardedFiles:
    comparison = TreeComparison(context.workspace, before, after)
    allow_edit = context.contract.allow_edit
    return GuardedFiles(comparison, command, allow_edit, "timed" if timed else "measure")
