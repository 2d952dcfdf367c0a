"""Exporting the tasks to `.until-done/tasks.yaml`, in the shape that `--plan` reads."""

import contextlib
import os
from pathlib import Path

import msgspec

from untildone.contract.model import Task
from untildone.contract.yaml_writer import as_yaml
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.system.paths import exports_dir, write_atomically
from untildone.system.secrets import redact
from untildone.system.text import one_line

HEADER = "# Written by untildone, which never reads it back.\n"
_INTERNAL = ("line", "agentCommands", "evidence", "markedByUser")


def export_tasks(cwd: Path, state: State) -> None:
    """Write the run's tasks with secrets removed, unless another tool's file is there."""
    with contextlib.suppress(OSError):  # a failed export must not end the run
        target = exports_dir(cwd, state.settings.lane) / "tasks.yaml"
        if _may_replace(target, cwd / (state.contract.plan or "")):
            goal = as_yaml({"goal": redact(state.contract.goal)}, fast=True)
            entries = "".join(map(_entry, board_of(state).tasks))
            write_atomically(target, f"{HEADER}{goal}tasks:\n{entries}".encode())


def _may_replace(target: Path, plan: Path) -> bool:
    """Whether the file is absent or an earlier export. pi-until-done keeps its plan there too."""
    if not target.exists():
        return True
    with target.open("rb") as file:
        is_export = file.readline() == HEADER.encode()
    return is_export and os.path.realpath(target) != os.path.realpath(plan)


def _entry(task: Task) -> str:
    """Return a task as an item of a YAML list, with the reason for its status as a comment."""
    fields = msgspec.to_builtins(task)
    public = {name: value for name, value in fields.items() if value and name not in _INTERNAL}
    entry = as_yaml([_redacted(public)], fast=True)
    reason = "".join(filter(str.isprintable, one_line(redact(task.evidence))))
    return f"{entry}  # {reason}\n" if reason else entry


def _redacted(value: object) -> object:
    """Return a copy without secrets or empty strings in mappings."""
    if isinstance(value, dict):
        return {name: _redacted(part) for name, part in value.items() if part != ""}
    if isinstance(value, list | tuple):
        return [_redacted(part) for part in value]
    return redact(value) if isinstance(value, str) else value
