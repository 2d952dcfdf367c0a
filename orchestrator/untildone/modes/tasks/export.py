"""Exporting the tasks to `.until-done/tasks.yaml`, in the shape that `--plan` reads."""

import os
from pathlib import Path

import msgspec

from untildone.contract.model import Task
from untildone.contract.yaml_writer import as_yaml
from untildone.core.policies.tasks.policy import board_of
from untildone.modes.exports import reporting_failures
from untildone.modes.mode import ModeContext
from untildone.system.secrets import redact
from untildone.system.text import one_line
from untildone.workspace.writer import Exports

HEADER = "# Written by untildone, which never reads it back.\n"
_FILE = "tasks.yaml"
_INTERNAL = ("line", "agentCommands", "evidence", "markedByUser", "hasSubtasks", "isSection")


def export_tasks(session: ModeContext) -> None:
    """Write the run's tasks with secrets removed, unless another tool's file is there."""
    state, cwd = session.state, session.workspace.cwd
    exports = Exports(cwd, state.settings.lane)
    with reporting_failures(session, _FILE):
        if _may_replace(exports.folder / _FILE, cwd / (state.contract.plan or "")):
            goal = as_yaml({"goal": redact(state.contract.goal)}, fast=True)
            entries = "".join(map(_entry, board_of(state).tasks))
            exports.write(_FILE, f"{HEADER}{goal}tasks:\n{entries}".encode())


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
