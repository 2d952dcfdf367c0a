"""Ignore rules that no checkpoint holds, and that can hide a file from a linter all the same.

They are in .git/info/exclude, the user's own ignore file, and `.ignore` files above the tree.
"""

import contextlib
from collections.abc import Collection

from untildone.gate.context import GateContext
from untildone.gate.guard import records
from untildone.gate.guard.partly_guarded.ignore_files import newly_hidden
from untildone.workspace import ignore_rules

_RECORD = "ignore-rules"
_Rules = dict[str, list[str]]  # by the path from the folder where they apply to the tree


def record(context: GateContext) -> None:
    """Keep the rules as the run first found them."""
    file = records.of_run(context, _RECORD)
    if not file.exists():
        records.save(file, _read(context))


def changes(context: GateContext) -> dict[str, tuple[list[str], list[str]]]:
    """Return the rules then and now, wherever they differ."""
    before = records.load(records.of_run(context, _RECORD), _Rules)
    if before is None:
        return {}
    pairs = {way: (before.get(way, []), rules) for way, rules in _read(context).items()}
    return {way: pair for way, pair in pairs.items() if pair[0] != pair[1]}


def hidden_by(changed: dict[str, tuple[list[str], list[str]]], files: Collection[str]) -> list[str]:
    """Return the files of the tree that those changes hide."""
    return sorted(
        {
            path.removeprefix(way)
            for way, (old, new) in changed.items()
            for path in newly_hidden(old, new, [way + each for each in files])
        }
    )


def _read(context: GateContext) -> _Rules:
    root = context.workspace.root
    rules = {"": "\n".join(ignore_rules.of_user(root)).splitlines()}
    for folder in root.parents:
        with contextlib.suppress(OSError):
            text = (folder / ".ignore").read_text(errors="replace")
            rules[f"{root.relative_to(folder)}/"] = text.splitlines()
    return rules
