"""Running the contract's commands and file tests."""

import glob
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import Criterion
from untildone.core.proof import HIDDEN, VERIFY, Check
from untildone.core.words import span
from untildone.gate.bench import Bench
from untildone.system import process
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir

EXCERPT_BYTES = 8000
_MISE_FILES = ("mise.toml", ".mise.toml", "mise.local.toml", "mise/config.toml", ".mise/config.toml")
_MISE_FILES_TOO = (".config/mise.toml", ".config/mise/config.toml", ".tool-versions")
_NOT_FOUND = re.compile(r"^bash: (?:line \d+: )?(?:(\S+): command not found|(/\S+): No such file or directory)$", re.M)
_NO_RUNNER = re.compile(r"^\S*python[\d.]*: No module named (pytest|mypy|ruff|tox|nox|coverage|flake8)$", re.M)


def run_checks(bench: Bench) -> tuple[Check, ...]:
    """Every visible check, so that one prompt can name every failure; then the hidden one, if they passed."""
    contract = bench.contract
    checks = [_criterion(bench, criterion) for criterion in contract.criteria if not criterion.is_prose]
    if contract.verify_command:
        checks.append(run_command(bench, VERIFY, contract.verify_command))
    if contract.hidden_verify and all(check.status == "pass" for check in checks):
        log = private_dir(bench.run_dir / "hidden") / f"{bench.logs.name}.log"
        hidden = run_command(bench, HIDDEN, contract.hidden_verify, log)
        summary = "passed" if hidden.status == "pass" else "a check that the agent is not shown"
        checks.append(Check(HIDDEN, hidden.status, summary, seconds=hidden.seconds))
    return tuple(checks)


def run_command(
    bench: Bench, check_id: str, command: str, log: Path | None = None, env: Mapping[str, str | None] | None = None
) -> Check:
    log = log or _new_log(bench.logs, check_id)
    limit = bench.time_limit(check_id)
    bench.active(f"running {check_id}" if check_id == HIDDEN else f"running {command}")
    argv = shell_argv(bench, command)
    ended = process.run(process.Command(argv, bench.workspace.cwd, log, limit, env or {}), poll=bench.poll)
    output = excerpt(log, EXCERPT_BYTES)
    check = Check(check_id, "fail", f"exit {ended.code}", command, ended.code, output, str(log), ended.seconds)
    if ended.start_error:
        return replace(check, status="error", summary=f"cannot start {argv[0]}: {ended.start_error}")
    if ended.timed_out:
        return replace(check, summary=f"timed out after {span(limit)}")
    if program := _missing_program(check, bench.workspace.root):
        return replace(check, status="error", summary=f"{program} is not installed")
    return check if ended.code else replace(check, status="pass")


def shell_argv(bench: Bench, command: str) -> list[str]:
    return [*_mise(bench.workspace.cwd, bench.workspace.root), *process.shell(command)]


def _criterion(bench: Bench, criterion: Criterion) -> Check:
    if criterion.exists:
        cwd = bench.workspace.cwd
        matches = (os.path.exists(cwd / each) for each in glob.iglob(criterion.exists, root_dir=cwd, recursive=True))
        if not (os.path.exists(cwd / criterion.exists) or any(matches)):
            return Check(criterion.id, "fail", f"{criterion.exists} does not exist")
    if criterion.check:
        return run_command(bench, criterion.id, criterion.check)
    return Check(criterion.id, "pass", f"{criterion.exists} exists")


def _new_log(folder: Path, check_id: str) -> Path:
    name = re.sub(r"[^\w.-]", "_", check_id)[:60]
    log, attempt = private_dir(folder) / f"{name}.log", 1
    while log.exists():
        attempt += 1
        log = folder / f"{name}-{attempt}.log"
    return log


def _mise(cwd: Path, root: Path) -> list[str]:
    files = (os.path.join(folder, name) for folder in {cwd, root} for name in _MISE_FILES + _MISE_FILES_TOO)
    return ["mise", "exec", "--"] if any(map(os.path.exists, files)) and shutil.which("mise") else []


def _missing_program(check: Check, root: Path) -> str | None:
    """A program that the command itself names. A script that the tree lacks is only red: making it may be the job."""
    found = _NOT_FOUND.search(check.output) or _NO_RUNNER.search(check.output)
    if not found or (name := found[found.lastindex or 0]) not in check.command or Path(name).is_relative_to(root):
        return None
    inverted = re.search(rf"!\s+{re.escape(name)}\b", check.command)  # `! missing` exits 0
    return name if check.exit_code or inverted else None
