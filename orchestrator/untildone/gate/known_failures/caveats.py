"""What the user must hear, before the first turn, about the known failures."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from untildone.core.gate_report import HIDDEN, VERIFY
from untildone.core.phrases import listed
from untildone.gate.check_run import CheckRun
from untildone.gate.context import GateContext
from untildone.gate.known_failures import globs, start
from untildone.gate.read_only_programs import only_reads

_CANNOT_TELL = (
    "its known failures cannot be excused, as nothing shows that the rest of the command holds"
)
_NOT_REACHED = (
    "Make the runner exit 0 when tests fail, so that its report decides, or leave those tests out"
)
_CTEST_NOT_REACHED = "Call `ctest` by that name, and not by its path or through a `test` target"
_NOT_NAMED = "Its runner only counts its tests, so leave those tests out of the command"


def refused_if_hopeless(context: GateContext, ran: CheckRun) -> CheckRun:
    """Turn a first run into an error if its known failures are sure to keep the check red."""
    if ran.check.status != "fail" or ran.check.id == HIDDEN:
        return ran
    given, unnamed = context.contract.known_failures, ran.test_results.unnamed
    may_be_meant = "*" in given or any(map(globs.pattern(given).match, unnamed.failing))
    if ran.has_unreached_failures:
        remedy = _CTEST_NOT_REACHED if "ctest" in ran.test_results.runners else _NOT_REACHED
    elif unnamed.failed and may_be_meant and not ran.excused:
        remedy = _NOT_NAMED
    else:
        return ran
    check = replace(ran.check, status="error", summary=f"{_CANNOT_TELL}. {remedy}")
    return replace(ran, check=check)


def warn_of_baseline(context: GateContext, runs: Sequence[CheckRun]) -> None:
    """Say what cannot be excused, in a run that has begun and so is not refused."""
    runs = [refused_if_hopeless(context, ran) for ran in runs]
    hopeless = [ran.check for ran in runs if ran.check.status == "error"]
    for warning in (*(f"{each.id}: {each.summary}" for each in hopeless), *warnings(context, runs)):
        context.warn(warning)


def warnings(context: GateContext, runs: Sequence[CheckRun]) -> Iterator[str]:
    """Yield what the globs fail to excuse in the first run of the checks."""
    given = context.contract.known_failures
    shown = [ran for ran in runs if ran.check.id != HIDDEN and ran.check.status != "error"]
    for ran in shown:
        if ran.check.status == "fail" and (why := _why_red(ran, given)):
            yield f"--known-failure cannot make {ran.check.id} pass as it is: {why}"
    excused = [test for ran in runs for test in ran.excused]
    failed = [test for ran in shown for test in ran.test_results.names("fail")]
    failed += [test for ran in shown for test in ran.test_results.unnamed.failing]
    for glob in given:
        if failed and not any(map(globs.pattern([glob]).match, [*excused, *failed])):
            yield f"--known-failure {glob} matches none of the tests that fail: {listed(failed)}"


def _why_red(ran: CheckRun, given: Sequence[str]) -> str:
    results = ran.test_results
    unloaded = [each.name for each in results.results if each.outcome == "fail" and each.whole_file]
    if matching := list(filter(globs.pattern(given).match, unloaded)):
        return f"only tests can be excused, and {listed(matching)} cannot be loaded or set up"
    if unloaded or results.unnamed.failed or start.failed_tests(results):
        return ""
    if results.counted:
        return f"it fails for another reason than a test (exit {ran.check.exit_code})"
    runs_code = ran.check.id == VERIFY and ran.check.exit_code and not only_reads(ran.command)
    return "it names no test, so no failure can be excused" if runs_code else ""
