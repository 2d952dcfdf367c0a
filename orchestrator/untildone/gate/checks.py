"""Running the contract's commands and file tests."""

import os
import re
import shutil
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.contract.facts import decider
from untildone.contract.model import Criterion
from untildone.core.gate_report import HIDDEN, VERIFY, Check
from untildone.core.phrases import format_duration
from untildone.gate.context import GateContext
from untildone.gate.read_only_programs import only_reads
from untildone.gate.test_results import ResultCollector
from untildone.gate.test_results.model import UNCOUNTED, TestResults
from untildone.gate.test_results.probed import with_probe_on_pythonpath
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
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".tool-versions",
)
_HIDDEN_SUMMARIES = {
    "pass": "passed",
    "fail": HIDDEN_FAILED,
    "error": "a program that it needs is not installed",
}
_NOT_FOUND = re.compile(
    r"^bash: (?:line \d+: )?(?:(\S+): command not found|(/\S+): No such file or directory)$", re.M
)
_NO_RUNNER = re.compile(
    r"^\S*python[\d.]*: No module named (pytest|mypy|ruff|tox|nox|coverage|flake8)$", re.M
)


class CheckRun(Struct, frozen=True):
    """A check, with what the journal does not keep: each test's result, and a hidden command."""

    check: Check
    command: str = ""
    test_results: TestResults = UNCOUNTED


def run_checks(context: GateContext) -> list[CheckRun]:
    """Run every visible check, even after a failure; then, if they pass, the hidden one."""
    contract = context.contract
    runs = [_run_criterion(context, each) for each in contract.criteria if not each.is_prose]
    if contract.verify_command:
        runs.append(run_counted(context, VERIFY, contract.verify_command))
    if contract.hidden_verify and all(ran.check.status == "pass" for ran in runs):
        runs.append(run_counted(context, HIDDEN, contract.hidden_verify))
    return runs


def run_command(context: GateContext, check_id: str, command: str) -> Check:
    """Run a shell command as a check."""
    return run_counted(context, check_id, command).check


def run_counted(context: GateContext, check_id: str, command: str) -> CheckRun:
    """Run a shell command as a check, and read the results of the tests that it ran."""
    workspace, is_hidden = context.workspace, check_id == HIDDEN
    if is_hidden:  # outside the logs that the agent may read
        log = _new_log(context.run_dir / "hidden", context.logs.name)
    else:
        log = _new_log(context.logs, check_id)
    context.active("running the hidden check" if is_hidden else f"running {command}")
    collector = ResultCollector(log, workspace.root)
    argv = shell_argv(context, with_probe_on_pythonpath(command))
    limit = context.time_limit(check_id)
    env = collector.environment({**os.environ, **workspace.env})
    log.touch()
    began_ns = log.stat().st_mtime_ns
    ended = workspace.run(argv, log=log, timeout=limit, env=env, poll=context.poll)

    output = redact(excerpt(log, EXCERPT_BYTES))
    if ":test UP-TO-DATE" in output or ":test FROM-CACHE" in output:
        began_ns = 0  # Gradle leaves its last reports in place
    may_have_junit = not only_reads(command) and _is_worth_a_search(context, check_id, ended)
    results = collector.count(began_ns if may_have_junit else None)
    tests = results.tests
    check = Check(
        id=check_id,
        status="fail" if ended.code else "pass",
        summary=f"exit {ended.code}",
        command=command,
        exit_code=ended.code,
        output=output,
        log=str(log),
        seconds=ended.seconds,
        tests=tests and replace(tests, failing=tuple(map(redact, tests.failing))),
    )
    if ended.start_error:
        summary = f"cannot start {argv[0]}: {ended.start_error}"
        check = replace(check, status="error", summary=summary)
    elif ended.timed_out:
        summary = f"timed out after {format_duration(limit)}"
        check = replace(check, status="fail", summary=summary, timed_out=True)
    elif program := _missing_program(check, workspace.root):
        check = replace(check, status="error", summary=f"{program} is not installed")
    if is_hidden:
        check = Check(HIDDEN, check.status, _HIDDEN_SUMMARIES[check.status], seconds=check.seconds)
    return CheckRun(check, command, results)


def shell_argv(context: GateContext, command: str) -> list[str]:
    """Return the arguments that run `command` in bash, through mise if the project uses it."""
    folders = {context.workspace.cwd, context.workspace.root}
    files = (os.path.join(folder, name) for folder in folders for name in _MISE_FILES)
    uses_mise = any(map(os.path.exists, files)) and shutil.which("mise")
    return [*(["mise", "exec", "--"] if uses_mise else []), *process.shell(command)]


def _is_worth_a_search(context: GateContext, check_id: str, ended: process.Exit) -> bool:
    """Whether to search the tree for JUnit files.

    A command that has never had a count, and fails quickly or as before, has written none.
    """
    reports = filter(None, (context.first, context.previous))
    earlier = (check for report in reports for check in report.checks)
    was_counted = any(check.id == check_id and check.tests for check in earlier)
    may_be_new = ended.seconds > _QUICK_SECONDS and not context.repeats_a_failure
    return context.first is None or not ended.code or was_counted or may_be_new


def _run_criterion(context: GateContext, criterion: Criterion) -> CheckRun:
    cwd = context.workspace.cwd
    decided = [decider(fact)(value, cwd) for fact, value in criterion.facts.items()]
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


def _missing_program(check: Check, root: Path) -> str | None:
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
