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
from untildone.workspace.checkpoints import GITLINK, SYMLINK
from untildone.workspace.workspace import Workspace

_INSTALLED = re.compile(r"(?:^|/)(?:\.?venv[\w.-]*|node_modules)(?=/)")


def require_programs(copy: Workspace, state: State, settings: Settings) -> None:
    """Refuse a program that the user's tree has, and that no checkpoint brings into the copy."""
    home = copy.project.root / copy.subdir
    for program in _programs(state, settings) if copies.is_ready(copy) else ():
        if (
            "/" not in program
            or os.path.exists(copy.cwd / program)
            or not os.path.isfile(home / program)
        ):
            continue
        absolute = os.path.normpath(home / program)
        if not Path(absolute).is_relative_to(copy.project.root):
            cause = f"{program} lies outside your tree, so the copy that the work is done in cannot reach it."
            raise Invalid(cause, f"Give its full path: {absolute}.")
        if not copy.checkpoints.entries(
            state.trees.baseline, os.path.relpath(absolute, copy.project.root)
        ):
            folder = _INSTALLED.search(program)
            share = os.path.normpath(program[: folder.end()] if folder else program)
            cause = f"{program} is ignored or in a submodule, so the copy that the work is done in lacks it."
            raise Invalid(cause, f"Add --share {share}, or make it with --setup.")


def warnings(workspace: Workspace, state: State) -> Iterator[str]:
    settings, root = state.settings, workspace.project.root
    if not settings.uses_copies:
        return
    entries = workspace.checkpoints.entries(state.trees.disk)
    links = (path for path, entry in entries.items() if entry.mode == SYMLINK)
    if leaks := [path for path in links if _leads_into(root, root / path)]:
        yield f"not isolated: writes through {listed(leaks)} reach your tree. Make such a link relative"
    if not (settings.setup or settings.share or settings.copy):
        absent = [
            name for name in (".venv", "node_modules") if (root / workspace.subdir / name).is_dir()
        ]
        if absent := absent + [path for path, entry in entries.items() if entry.mode == GITLINK]:
            yield f"copies lack {listed(absent)}. If the checks need that, give --share or --setup"


def _leads_into(root: Path, link: Path) -> bool:
    return (
        link.is_symlink()
        and link.readlink().is_absolute()
        and Path(os.path.realpath(link)).is_relative_to(root)
    )


def _programs(state: State, settings: Settings) -> Iterator[str]:
    """Past the start of a command only installed programs count: `make && build/app` builds its own."""
    yield from (
        identify(agent).launcher[0]
        for agent in (settings.agent, *settings.fallback, *settings.rivals)
    )
    contract = state.contract
    scripts = [contract.verify_command, contract.hidden_verify, settings.judge_cmd]
    scripts += [criterion.check for criterion in contract.criteria]
    scripts += [command for task in board_of(state).open for command in users_commands(task)]
    for script in dict.fromkeys(script for script in scripts if script and "/" in script):
        may_install = False
        for index, command in enumerate(shell_syntax.parse(script).commands):
            program = command.words[-1] if command.words[0] in ("source", ".") else command.words[0]
            if index == 0 or (_INSTALLED.search(program) and not may_install):
                yield program
            may_install = may_install or bool(
                {"install", "ci", "sync", "venv", "make"}.intersection(command.words)
            )
