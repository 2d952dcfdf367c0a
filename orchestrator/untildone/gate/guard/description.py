"""What the banner and `--dry-run` say is guarded, locked, and neither."""

import os
from collections import defaultdict
from collections.abc import Iterator

from untildone.gate.context import GateContext
from untildone.gate.guard.guarded_files import GuardedFiles, for_commands, is_only_for_hidden_check
from untildone.gate.guard.hashed import changes as hashed
from untildone.gate.guard.wording import listed


def describe(context: GateContext) -> list[str]:
    """Return what is guarded and locked, and what cannot be, as lines."""
    contract = context.contract
    commands = for_commands(context, context.trees.disk, context.commands)
    visible = [each for each in commands if each.command != contract.hidden_verify]
    documents = (contract.source, contract.plan, contract.checklist)
    locked = [*filter(None, documents), *contract.protect]
    lines = []
    if guarded := _guarded(visible):
        rule = "a pass must also hold with these as they were at the start"
        lines.append(f"guard: {rule}: {listed(guarded)}")
    if contract.allow_edit:
        lines.append(f"free to change: {listed(contract.allow_edit)}")
    if locked:
        lines.append(f"locked: {listed(locked)}")
    if contract.scope:
        lines.append(f"scope: {listed(contract.scope)}; other changes are undone")
    return [*lines, *_beyond_checkpoints(context, commands, visible)]


def _guarded(commands: list[GuardedFiles]) -> list[str]:
    scripts: set[str] = set()
    for command in commands:
        scripts.update(filter(command.view.had, command.dependencies.scripts))
    parts = sorted(scripts)
    if any(each.dependencies.package_scripts for each in commands):
        parts.append("package scripts")
    if any(each.dependencies.runs_code for each in commands):
        parts.append("tests, fixtures and runner settings")
    return parts


def _beyond_checkpoints(
    context: GateContext, commands: list[GuardedFiles], visible: list[GuardedFiles]
) -> Iterator[str]:
    held = hashed.of_run(context)
    hidden = context.contract.hidden_verify
    files = [
        path
        for path in sorted(held.seen)
        if path not in held.gaps and not is_only_for_hidden_check(path, commands, hidden)
    ]
    if files:
        yield f"held by hash, so a change is refused and may not be undone: {listed(files)}"
    paths_by_reason = defaultdict(list)
    for path, reason in sorted((held.gaps | _tests_outside(visible)).items()):
        paths_by_reason[reason].append(path)
    for reason, paths in paths_by_reason.items():
        yield f"neither guarded nor locked ({reason}): {listed(paths)}"


def _tests_outside(commands: list[GuardedFiles]) -> dict[str, str]:
    """Return the paths outside the tree that a test runner is given."""
    operands = set().union(*(each.dependencies.operands for each in commands))
    outside = (path for path in operands if os.path.isabs(path) and os.path.exists(path))
    return dict.fromkeys(outside, "outside the tree")
