"""Running the contract's commands and file tests."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.contract.facts import decider
from untildone.contract.model import Criterion
from untildone.core.gate_report import HIDDEN, VERIFY, Check
from untildone.core.phrases import format_duration
from untildone.gate.context import GateContext
from untildone.gate.read_only_programs import only_reads
from untildone.gate.test_results import Counter
from untildone.gate.test_results.model import UNCOUNTED, TestResults
from untildone.gate.test_results.probed import keeping_probe
from untildone.system import process
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir
from untildone.system.secrets import redact

EXCERPT_BYTES = 8000
HIDDEN_FAILED = "a check that the agent is not shown"
_QUICK_SECONDS = 1.0
_MISE_FILES = (
    "mise.toml",
    ".mise.toml",
    "mise.local.toml",
    "mise/config.toml",
    ".mise/config.toml",
)
_MISE_FILES_TOO = (".config/mise.toml", ".config/mise/config.toml", ".tool-versions")
_NOT_FOUND = re.compile(
    r"^bash: (?:line \d+: )?(?:(\S+): command not found|(/\S+): No such file or directory)$", re.M
)
_NO_RUNNER = re.compile(
    r"^\S*python[\d.]*: No module named (pytest|mypy|ruff|tox|nox|coverage|flake8)$", re.M
)


class CheckRun(Struct, frozen=True):
    """A check, with what is not stored of it: for the hidden one, its command and the names of its tests."""

    check: Check
    command: str = ""
    census: TestResults = UNCOUNTED


def run_checks(context: GateContext) -> list[CheckRun]:
    """Every visible check, so that one prompt can name every failure; then the hidden one, if they passed."""
    contract = context.contract
    runs = [
        _criterion(context, criterion) for criterion in contract.criteria if not criterion.is_prose
    ]
    if contract.verify_command:
        runs.append(run_counted(context, VERIFY, contract.verify_command))
    if contract.hidden_verify and all(ran.check.status == "pass" for ran in runs):
        runs.append(run_counted(context, HIDDEN, contract.hidden_verify))
    return runs


def run_command(
    context: GateContext,
    check_id: str,
    command: str,
    log: Path | None = None,
    env: Mapping[str, str | None] | None = None,
) -> Check:
    return run_counted(context, check_id, command, log, env).check


def run_counted(
    context: GateContext,
    check_id: str,
    command: str,
    log: Path | None = None,
    env: Mapping[str, str | None] | None = None,
) -> CheckRun:
    workspace, is_hidden = context.workspace, check_id == HIDDEN
    log = log or (
        _new_log(context.run_dir / "hidden", context.logs.name)
        if is_hidden
        else _new_log(context.logs, check_id)
    )
    limit, counter = context.time_limit(check_id), Counter(log, workspace.root)
    context.active("running the hidden check" if is_hidden else f"running {command}")
    argv, env = shell_argv(context, keeping_probe(command)), {**workspace.env, **(env or {})}
    env = {**env, **counter.environment({**os.environ, **env})}
    log.touch()
    began = log.stat().st_mtime_ns
    ended = process.run(process.Command(argv, workspace.cwd, log, limit, env), poll=context.poll)
    output = redact(excerpt(log, EXCERPT_BYTES))
    is_cached = (
        ":test UP-TO-DATE" in output or ":test FROM-CACHE" in output
    )  # Gradle leaves its last reports
    may_have_junit = not only_reads(command) and _is_worth_a_search(context, check_id, ended)
    census = counter.count((0 if is_cached else began) if may_have_junit else None)
    tests = census.tests and replace(census.tests, failing=tuple(map(redact, census.tests.failing)))
    check = Check(
        check_id,
        "fail",
        f"exit {ended.code}",
        command,
        ended.code,
        output,
        str(log),
        ended.seconds,
        tests,
    )
    if ended.start_error:
        check = replace(
            check, status="error", summary=f"cannot start {argv[0]}: {ended.start_error}"
        )
    elif ended.timed_out:
        check = replace(check, summary=f"timed out after {format_duration(limit)}", timed_out=True)
    elif program := _missing_program(check, workspace.root):
        check = replace(check, status="error", summary=f"{program} is not installed")
    elif not ended.code:
        check = replace(check, status="pass")
    if is_hidden:
        summary = {
            "pass": "passed",
            "fail": HIDDEN_FAILED,
            "error": "a program that it needs is not installed",
        }
        check = Check(HIDDEN, check.status, summary[check.status], seconds=check.seconds)
    return CheckRun(check, command, census)


def _is_worth_a_search(context: GateContext, check_id: str, ended: process.Exit) -> bool:
    """For JUnit files. A command that has never had a count, and fails quickly or as before, has written none."""
    earlier = (
        check
        for report in filter(None, (context.first, context.previous))
        for check in report.checks
    )
    was_counted = any(check.id == check_id and check.tests for check in earlier)
    may_be_new = ended.seconds > _QUICK_SECONDS and not context.repeats_a_failure
    return context.first is None or not ended.code or was_counted or may_be_new


def shell_argv(context: GateContext, command: str) -> list[str]:
    return [*_mise(context.workspace.cwd, context.workspace.root), *process.shell(command)]


def _criterion(context: GateContext, criterion: Criterion) -> CheckRun:
    decided = [
        decider(fact)(value, context.workspace.cwd) for fact, value in criterion.facts.items()
    ]
    if failures := [seen for holds, seen in decided if not holds]:
        return CheckRun(Check(criterion.id, "fail", "; ".join(failures)))
    if criterion.check:
        return run_counted(context, criterion.id, criterion.check)
    return CheckRun(Check(criterion.id, "pass", "; ".join(seen for _, seen in decided)))


def _new_log(folder: Path, check_id: str) -> Path:
    name = re.sub(r"[^\w.-]", "_", check_id)[:60]
    log, attempt = private_dir(folder) / f"{name}.log", 1
    while log.exists():
        attempt += 1
        log = folder / f"{name}-{attempt}.log"
    return log


def _mise(cwd: Path, root: Path) -> list[str]:
    files = (
        os.path.join(folder, name)
        for folder in {cwd, root}
        for name in _MISE_FILES + _MISE_FILES_TOO
    )
    return (
        ["mise", "exec", "--"] if any(map(os.path.exists, files)) and shutil.which("mise") else []
    )


def _missing_program(check: Check, root: Path) -> str | None:
    """A program that the command itself names. A script that the tree lacks is only red: making it may be the job."""
    found = _NOT_FOUND.search(check.output) or _NO_RUNNER.search(check.output)
    if (
        not found
        or (name := found[found.lastindex or 0]) not in check.command
        or Path(name).is_relative_to(root)
    ):
        return None
    inverted = re.search(rf"!\s+{re.escape(name)}\b", check.command)  # `! missing` exits 0
    return name if check.exit_code or inverted else None
