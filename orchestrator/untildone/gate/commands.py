"""What checks, services and measures share: their shell, their logs, and a missing program."""

import os
import re
import shutil
from pathlib import Path

from untildone.core.gate_report import Check
from untildone.gate.context import GateContext
from untildone.system import process
from untildone.system.paths import private_dir
from untildone.system.progress_output import excerpt_of_output
from untildone.system.secrets import redact

EXCERPT_BYTES = 8000
_MISE_FILES = (
    "mise.toml",
    ".mise.toml",
    "mise.local.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".tool-versions",
)
_NOT_FOUND = re.compile(
    r"^bash: (?:line \d+: )?(?:(\S+): command not found|(/\S+): No such file or directory)$", re.M
)
_NO_RUNNER = re.compile(
    r"^\S*python[\d.]*: No module named (pytest|mypy|ruff|tox|nox|coverage|flake8)$", re.M
)


def shell_argv(context: GateContext, command: str) -> list[str]:
    """Return the arguments that run `command` in bash, through mise if the project uses it."""
    folders = {context.workspace.cwd, context.workspace.root}
    files = (os.path.join(folder, name) for folder in folders for name in _MISE_FILES)
    uses_mise = any(map(os.path.exists, files)) and shutil.which("mise")
    return [*(["mise", "exec", "--"] if uses_mise else []), *process.shell(command)]


def new_log(folder: Path, check_id: str) -> Path:
    """Create an empty log that is named after a check."""
    name = re.sub(r"[^\w.-]", "_", check_id)[:60]
    log, attempt = private_dir(folder) / f"{name}.log", 1
    while log.exists():
        attempt += 1
        log = folder / f"{name}-{attempt}.log"
    log.touch()
    return log


def output_of(log: Path) -> str:
    """Return the part of a log that a report keeps, without secrets."""
    return redact(excerpt_of_output(log, EXCERPT_BYTES))


def missing_program(check: Check, root: Path) -> str | None:
    """Return a program that the command names and that is not installed.

    A script that the tree lacks is only a failure, since making it may be the job.
    """
    found = _NOT_FOUND.search(check.output) or _NO_RUNNER.search(check.output)
    if not found:
        return None
    name = found[found.lastindex or 0]
    if name not in check.command or Path(name).is_relative_to(root):
        return None
    inverted = re.search(rf"!\s+{re.escape(name)}\b", check.command)  # `! missing` exits 0
    return name if check.exit_code or inverted else None
