"""The files that only the hidden check needs, which `--isolate` hides from all other commands."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from untildone.gate.context import GateContext
from untildone.gate.guard import records
from untildone.gate.guard.guarded_files import GuardedFiles, for_commands

_PATH_OUTSIDE = re.compile(r"(?<![\w./~-])(?:~|\$HOME|\$\{HOME\}|\.\.)?/[^\s\"'<>|;&():]+")
_INSTALLED = re.compile(r"^/(?:usr|lib\w*|etc|dev|proc|sys|nix|System)/|/(?:s?bin|node_modules)/")
_NAMES_THE_CHECK = re.compile(rb"hidden[ _-]?verify", re.IGNORECASE)


def hidden_files(context: GateContext) -> list[str]:
    """Return those files and folders, from the root or absolute, and a contract that names them."""
    hidden = context.contract.hidden_verify
    if not hidden:
        return []
    commands = for_commands(context, context.trees.baseline, context.commands)
    check = next(each for each in commands if each.command == hidden)
    visible = [each for each in commands if each is not check]
    root, paths = context.workspace.root, []
    for path in sorted(_named_by(check)):
        files = list(_files_at(root, path))
        if os.path.isabs(path):
            if not (_INSTALLED.search(path) or any(_is_near(path, _named_by(v)) for v in visible)):
                paths += [] if _holds_more(Path(path), root) else [path]
        elif not any(_may_use(context, each, path, files) for each in visible):
            own = [file for file in files if check.kind(file)]  # the rest is the agent's work
            paths += [path] if own and own == files else own
    return [*paths, *_compiled(root, paths), *_contract_files(context)]


def _named_by(command: GuardedFiles) -> set[str]:
    found, view = command.dependencies, command.view
    named = found.scripts | found.operands | found.goldens | found.sourced
    for word in _PATH_OUTSIDE.findall(command.command):
        named.add(view.resolve(view.subdir, re.sub(r"^\$\{?HOME\}?", "~", word)))
    return {path for path in named if path and os.path.exists(os.path.join(view.root, path))}


def _may_use(context: GateContext, visible: GuardedFiles, path: str, files: list[str]) -> bool:
    """Whether a visible command names the path, or finds tests there."""
    found = visible.dependencies
    if _is_near(path, found.scripts | found.goldens | found.sourced):
        return True
    if not (found.test_commands and any(map(visible.kind, files))):
        return False
    start = records.load_test_results(context, context.trees.baseline, visible.command)
    if start and (collected := {each.file for each in start.results if each.file}):
        return _is_near(path, collected)
    # The operands include the values of options, so only those that hold tests narrow the search.
    root = context.workspace.root
    searched = {
        operand
        for operand in found.operands
        if not operand or any(visible.kind(file) == "test" for file in _files_at(root, operand))
    }
    return not searched or _is_near(path, searched)


def _is_near(path: str, others: set[str]) -> bool:
    """Whether the path is one of the others, or is above or below one."""
    return any(
        Path(path).is_relative_to(each) or Path(each).is_relative_to(path) for each in others
    )


def _holds_more(path: Path, root: Path) -> bool:
    """Whether a folder outside the tree holds what every command needs."""
    return any(
        each.is_relative_to(path) for each in (root, Path.home(), Path(tempfile.gettempdir()))
    )


def _files_at(root: Path, path: str) -> Iterator[str]:
    if os.path.isabs(path):
        return
    for file in itertools.chain([root / path], (root / path).rglob("*")):
        if file.is_file() and file.parent.name != "__pycache__":
            yield str(file.relative_to(root))


def _compiled(root: Path, paths: list[str]) -> Iterator[str]:
    """Yield what Python has cached of them, from which their text could be read."""
    for path in map(Path, paths):
        for cached in (root / path.parent / "__pycache__").glob("*.pyc"):
            if cached.name.startswith(f"{path.stem}."):
                yield str(path.parent / "__pycache__" / cached.name)


def _contract_files(context: GateContext) -> Iterator[str]:
    workspace, source = context.workspace, context.contract.source
    file = workspace.project.root / workspace.subdir / (source or "")
    if file.is_file() and _NAMES_THE_CHECK.search(file.read_bytes()):
        yield os.path.relpath(file, workspace.project.root)
