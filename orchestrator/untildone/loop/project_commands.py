"""The commands that a project's configuration file gives a run.

That file comes with the repository, so the user may never have read it.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from untildone.contract.defaults import PROJECT_FOLDER, sourced_defaults
from untildone.contract.model import Service
from untildone.core.state import State
from untildone.errors import Invalid

# The fields that hold commands, and their keys. A hidden check cannot have a default.
_KEYS = {
    "verify_command": "verify",
    "services": "service",
    "setup": "setup",
    "fallback": "fallback",
    "rivals": "rival",
    "judge_cmd": "judgeCmd",
    "notify": "notify",
}


def describe(state: State, root: Path) -> Iterator[str]:
    """Yield a line for each of the run's commands that the project's file sets."""
    for file, layer in _project_layers(root, root / state.start.subdir):
        for field, key in _KEYS.items():
            owner = state.settings if hasattr(state.settings, field) else state.contract
            value = getattr(owner, field)
            in_file = _commands(layer.get(field))
            for command in filter(in_file.__contains__, _commands(value)):
                for line in command.splitlines():
                    yield f"from {file}, {key}: {line}"


def _commands(value: str | Sequence[str | Service] | None) -> list[str]:
    commands: list[str | None] = []
    for item in [value] if isinstance(value, str) else value or ():
        commands += [item.run, item.ready] if isinstance(item, Service) else [item]
    return list(filter(None, commands))


def _project_layers(root: Path, cwd: Path) -> list[tuple[str, dict[str, Any]]]:
    if not (root / PROJECT_FOLDER).is_dir():
        return []
    try:
        layers = list(sourced_defaults(cwd))
    except Invalid:  # `resume` uses the stored settings, so a file broken since must not stop it
        return []
    folder = os.path.relpath(root / PROJECT_FOLDER, cwd)
    return [(name, layer) for name, layer in layers if os.path.dirname(name) == folder]
