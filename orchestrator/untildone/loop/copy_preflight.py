"""How a copy differs from the user's tree, found before a turn is paid for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from untildone.agents.registry import identify
from untildone.contract.model import Settings
from untildone.core.policies.tasks.board import users_commands
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.gate.guard.wording import listed
from untildone.system import shell_syntax
from untildone.workspace import copies
from untildone.workspace.objects import SYMLINK
from untildone.workspace.workspace import Workspace

_INSTALLED = re.compile(r"(?:^|/)(?:\.?venv[\w.-]*|node_modules)(?=/)")
_INSTALLING_WORDS = {"install", "ci", "sync", "venv", "make"}


def require_programs(copy: Workspace, state: State, settings: Settings) -> None:
    """Refuse a program that the user's tree has, and that no checkpoint brings into the copy."""
    if not copies.is_ready(copy):
        return
    root = copy.project.root
    for program in _programs(state, settings):
        original = Path(os.path.normpath(root / copy.subdir / program))
        if "/" not in program or os.path.exists(copy.cwd / program) or not os.path.isfile(original):
            continue
        if not original.is_relative_to(root):
            raise Invalid(
                f"{program} lies outside your tree, so the copy that the work is done in "
                "cannot reach it.",
                f"Give its full path: {original}.",
            )
        if not copy.checkpoints.entries(state.trees.baseline, os.path.relpath(original, root)):
            folder = _INSTALLED.search(program)
            share = os.path.normpath(program[: folder.end()] if folder else program)
            raise Invalid(
                f"{program} is ignored, so the copy that the work is done in lacks it.",
                f"Add --share {share}, or make it with --setup.",
            )


def warnings(workspace: Workspace, state: State) -> Iterator[str]:
    """Yield the banner's warnings about the copies that this run will make."""
    settings, root = state.settings, workspace.project.root
    if not settings.uses_copies:
        return
    entries = workspace.checkpoints.entries(state.trees.disk)
    links = (path for path, entry in entries.items() if entry.mode == SYMLINK)
    if leaks := [path for path in links if _leads_into(root, root / path)]:
        writes = f"writes through {listed(leaks)} reach your tree"
        yield f"not isolated: {writes}. Make such a link relative"
    if settings.setup or settings.share or settings.copy:
        return
    home = root / workspace.subdir
    if absent := [name for name in (".venv", "node_modules") if (home / name).is_dir()]:
        yield f"copies lack {listed(absent)}. If the checks need that, give --share or --setup"


def _leads_into(root: Path, link: Path) -> bool:
    if not (link.is_symlink() and link.readlink().is_absolute()):
        return False
    return Path(os.path.realpath(link)).is_relative_to(root)


def _programs(state: State, settings: Settings) -> Iterator[str]:
    """Yield the programs that the run needs from the start."""
    for agent in (settings.agent, *settings.fallback, *settings.rivals):
        yield identify(agent).launcher[0]
    contract = state.contract
    scripts = [contract.verify_command, contract.hidden_verify, settings.judge_cmd]
    scripts += [criterion.check for criterion in contract.criteria]
    scripts += [command for task in board_of(state).open for command in users_commands(task)]
    for script in dict.fromkeys(script for script in scripts if script and "/" in script):
        yield from _needed_by(script)


def _needed_by(script: str) -> Iterator[str]:
    # Past its first command only installed programs count: `make && build/app` builds its own.
    may_install = False
    for index, command in enumerate(shell_syntax.parse(script).commands):
        program = command.words[-1] if command.words[0] in ("source", ".") else command.words[0]
        if index == 0 or (_INSTALLED.search(program) and not may_install):
            yield program
        may_install = may_install or not _INSTALLING_WORDS.isdisjoint(command.words)
