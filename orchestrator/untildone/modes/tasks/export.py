"""`.until-done/tasks.yaml`: the tasks as they stand, in the shape that `--plan` reads."""

import contextlib
import json
import os
from pathlib import Path

import msgspec

from untildone.contract.model import Task
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.system.paths import exports_dir, write_atomically
from untildone.system.secrets import redact
from untildone.system.text import one_line

HEADER = "# Written by untildone, which never reads it back.\n"
_INTERNAL = ("line", "agentCommands", "evidence", "markedByUser")


def export_tasks(cwd: Path, state: State) -> None:
    with contextlib.suppress(OSError):  # an export is never worth a run
        target = exports_dir(cwd, state.settings.lane) / "tasks.yaml"
        if _is_ours(target, cwd / (state.contract.plan or "")):
            lines = [
                f"goal: {_flow(state.contract.goal)}",
                "tasks:",
                *map(_entry, board_of(state).tasks),
            ]
            write_atomically(target, (HEADER + "\n".join(lines) + "\n").encode(errors="replace"))


def _is_ours(target: Path, plan: Path) -> bool:
    """pi-until-done keeps its plan under the same name, and it may be the very plan of this run."""
    if not target.exists():
        return True
    with target.open("rb") as file:
        return file.readline() == HEADER.encode() and os.path.realpath(target) != os.path.realpath(
            plan
        )


def _entry(task: Task) -> str:
    """Values are written as JSON, which is YAML too, and far quicker than a YAML emitter after every turn."""
    fields = {
        key: value
        for key, value in msgspec.to_builtins(task).items()
        if value and key not in _INTERNAL
    }
    lines = [
        f"{key}: {value if key in ('status', 'phase') else _flow(value)}"
        for key, value in fields.items()
    ]
    lines += [f"# {_flow(one_line(redact(task.evidence)))[1:-1]}"] if task.evidence else []
    return "  - " + "\n    ".join(lines)


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{key}: {_flow(part)}" for key, part in value.items() if part != "")
            + "}"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    written = json.dumps(redact(value) if isinstance(value, str) else value, ensure_ascii=False)
    return (
        written
        if written.isprintable()
        else "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in written)
    )
