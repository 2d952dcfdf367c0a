"""Running one command as a check."""

import os

from msgspec import Struct
from msgspec.structs import replace

from untildone.core.gate_report import HIDDEN, Check, Tests
from untildone.core.phrases import format_duration, listed
from untildone.gate import services
from untildone.gate.commands import missing_program, new_log, output_of, shell_argv
from untildone.gate.context import GateContext
from untildone.gate.known_failures.excusing import Allowed, Excused, Excuser, allowed_in
from untildone.gate.read_only_programs import only_reads
from untildone.gate.test_results import ResultCollector
from untildone.gate.test_results.model import UNCOUNTED, TestResults
from untildone.gate.test_results.probed import with_probe_on_pythonpath
from untildone.system import process
from untildone.system.secrets import redact
from untildone.system.text import one_line, plain
from untildone.workspace.workspace import Workspace

HIDDEN_FAILED = "a check that the agent is not shown"
EVIDENCE = "evidence"
_QUICK_SECONDS = 1.0
_EXCUSED_NAMED = 10
_HIDDEN_SUMMARIES = {
    "pass": "passed",
    "fail": HIDDEN_FAILED,
    "error": "a program that it needs is not installed",
}


class CheckRun(Struct, frozen=True):
    """A check, with what the journal does not keep: each test's result, and a hidden command."""

    check: Check
    command: str = ""
    test_results: TestResults = UNCOUNTED  # in which known failures have passed
    excused: tuple[str, ...] = ()  # the ids of those
    has_unreached_failures: bool = False  # their runner could not be told to excuse them

    def as_check(self, check_id: str) -> "CheckRun":
        """Return this run as that of a check which names the same command."""
        check = replace(self.check, id=check_id)
        if check_id == HIDDEN:
            summary = _HIDDEN_SUMMARIES[check.status]
            check = Check(HIDDEN, check.status, summary, seconds=check.seconds)
        return replace(self, check=check)


def run_command(context: GateContext, check_id: str, command: str) -> Check:
    """Run a shell command as a check."""
    return run_counted(context, check_id, command).check


def run_evidence(context: GateContext, command: str) -> Check:
    """Run a command whose output the judge is shown, unless this gate has run it already."""
    work = context.trees.work
    if not (ran := context.shared_runs.get(work, command)):
        ran = run_counted(context, EVIDENCE, command)
        context.shared_runs.add(work, [ran], as_checks=False)
    return ran.check


def run_counted(
    context: GateContext, check_id: str, command: str, allowed: Allowed | None = None
) -> CheckRun:
    """Run a shell command as a check, with the services up, and read the results of its tests.

    `allowed` replaces the contract's known failures.
    """
    is_hidden = check_id == HIDDEN
    logs = context.run_dir / "hidden" if is_hidden else context.logs
    try:
        with services.running(replace(context, logs=logs), for_hidden_check=is_hidden) as workspace:
            return run_with_services_up(context, check_id, command, workspace, allowed)
    except services.ServiceFailed as failed:
        check = replace(failed.check, summary=str(failed), command=command, exit_code=None)
        return CheckRun(check, command).as_check(check_id)


def run_with_services_up(
    context: GateContext,
    check_id: str,
    command: str,
    workspace: Workspace,
    allowed: Allowed | None = None,
) -> CheckRun:
    """Do what `run_counted` does, inside `services.running`, which gives the `workspace`."""
    is_hidden = check_id == HIDDEN
    if is_hidden:  # outside the logs that the agent may read
        log = new_log(context.run_dir / "hidden", context.logs.name)
    else:
        log = new_log(context.logs, check_id)
    context.active("running the hidden check" if is_hidden else f"running {command}")
    temp = workspace.sandbox.temp if workspace.sandbox else None  # all that the probes can write to
    collector = ResultCollector(log, workspace.root, temp)
    excuser = Excuser(allowed or allowed_in(context, command), temp)
    argv = shell_argv(context, with_probe_on_pythonpath(command))
    limit = context.time_limit(check_id)
    began_ns = log.stat().st_mtime_ns
    with excuser.environment(collector.environment({**os.environ, **workspace.env})) as env:
        ended = workspace.run(argv, log=log, timeout=limit, env=env, poll=context.poll)

    output = output_of(log)
    if ":test UP-TO-DATE" in output or ":test FROM-CACHE" in output:
        began_ns = 0  # Gradle leaves its last reports in place
    may_have_junit = not only_reads(command) and _is_worth_a_search(context, check_id, ended)
    excused = excuser.apply(collector.count(began_ns if may_have_junit else None))
    check = Check(
        id=check_id,
        status="fail" if ended.code or excused.too_many else "pass",
        summary=_summary(ended, excused),
        command=command,
        exit_code=ended.code,
        output=output,
        log=str(log),
        seconds=ended.seconds,
        tests=_counts(excused),
        known_failures=_shown(excused.ids),
    )
    if ended.start_error:
        summary = f"cannot start {argv[0]}: {ended.start_error}"
        check = replace(check, status="error", summary=summary)
    elif ended.timed_out:
        summary = f"timed out after {format_duration(limit)}"
        check = replace(check, status="fail", summary=summary, timed_out=True)
    elif program := missing_program(check, workspace.root):
        check = replace(check, status="error", summary=f"{program} is not installed")
    ran = CheckRun(check, command, excused.results, excused.ids, bool(excused.unreached))
    return ran.as_check(check_id)


def _summary(ended: process.Exit, excused: Excused) -> str:
    summary = f"exit {ended.code}"
    if excused.too_many:
        tests = listed(_shown(excused.too_many))
        return f"{summary}, but more fails under these ids than at the start: {tests}"
    if not excused.ids:
        return summary
    tests = listed([one_line(test) for test in _shown(excused.ids)], _EXCUSED_NAMED)
    return f"{summary} (known failures excused: {tests})"


def _counts(excused: Excused) -> Tests | None:
    tests = excused.results.tests
    if tests is None:
        return None
    known = len(set(excused.ids))
    failing = tuple(map(redact, tests.failing))
    return replace(tests, passed=max(0, tests.passed - known), failing=failing, excused=known)


def _shown(tests: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(redact(plain(test)) for test in dict.fromkeys(tests))


def _is_worth_a_search(context: GateContext, check_id: str, ended: process.Exit) -> bool:
    """Whether to search the tree for JUnit files.

    A command that has never had a count, and fails quickly or as before, has written none.
    """
    reports = filter(None, (context.first, context.previous))
    earlier = (check for report in reports for check in report.checks)
    was_counted = any(check.id == check_id and check.tests for check in earlier)
    may_be_new = ended.seconds > _QUICK_SECONDS and not context.repeats_a_failure
    return context.first is None or not ended.code or was_counted or may_be_new
