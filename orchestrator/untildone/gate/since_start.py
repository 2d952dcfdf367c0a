"""Add to each passing check how it came out at the start, for the judge and the reports."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from untildone.core.gate_report import HIDDEN, Check, GateReport, NamedTests, TestChanges
from untildone.gate.guard import lost_tests
from untildone.gate.guard.examined import Examined, ExaminedCommand
from untildone.gate.known_failures import start as known_failures
from untildone.gate.test_results.model import FAILING_SHOWN, UNCOUNTED, TestResult, TestResults
from untildone.system.secrets import redact
from untildone.system.text import one_line

_FAILURES_KEPT = 5


def with_start(examined: Examined, report: GateReport) -> GateReport:
    """Return the report with each check's past. The hidden check gets none."""
    if examined.context.sets_the_baseline:
        return report
    commands = {each.ran.check.id: each for each in examined.commands}
    checks = (
        check if check.id == HIDDEN else _with_start(examined, check, commands.get(check.id))
        for check in report.checks
    )
    return replace(report, checks=tuple(_without_repeats(checks)))


def compare(
    start: TestResults,
    now: TestResults,
    is_edited: Callable[[TestResult], bool] = lambda _: False,
    may_be_new: Callable[[TestResult], bool] = lambda _: False,
    known_before: Collection[str] = (),
    known_now: Collection[str] = (),
) -> TestChanges | None:
    """Say how each test that passes now came out at the start, or return None if that is unknown.

    `may_be_new` tells the tests that the work may have added to a file that did not load.
    The last two are the ids of excused failures, which the results record as passes.
    """
    if not (_names_every_test(start) and _names_every_test(now)):
        return None
    passed = Counter(start.names("pass")) - Counter(known_before)
    failed = Counter(start.names("fail")) | Counter(known_before)
    unloaded = {each.name for each in _in_unloaded_files(start, now) if not may_be_new(each)}
    still_failing = Counter(known_now)
    groups: dict[str, list[str]] = {"fixed": [], "kept": [], "added": [], "edited": []}
    for test in now.results:
        if test.outcome != "pass" or test.whole_file or _take(still_failing, test.name):
            continue
        if _take(passed, test.name):
            group = "kept"
        elif _take(failed, test.name) or test.name in unloaded:
            group = "fixed"
        else:
            group = "added"
        groups["edited" if group != "added" and is_edited(test) else group].append(test.name)
    lost = lost_tests.compare(start, now)
    gone = [*lost.failing, *lost.skipped, *lost.passing]
    ids_gone = (_ids_run(start) - _ids_run(now)).total()
    return TestChanges(
        fixed=_named(groups["fixed"]),
        kept=len(groups["kept"]),
        added=_named(groups["added"]),
        edited=_named(groups["edited"]),
        gone=_named(gone),
        renamed=min(max(ids_gone - len(gone), 0), len(groups["added"])),
    )


def _without_repeats(checks: Iterable[Check]) -> Iterator[Check]:
    """Keep the output at the start only of the first few commands that failed, once for each."""
    kept: set[str] = set()
    for check in checks:
        start = check.at_start
        if start and start.output:
            if start.status == "pass" or check.command in kept or len(kept) >= _FAILURES_KEPT:
                yield replace(check, at_start=replace(start, output=""))
                continue
            kept.add(check.command)
        yield check


def _with_start(examined: Examined, check: Check, command: ExaminedCommand | None) -> Check:
    at_start = _at_start(examined, check, command)
    if command is None:
        return replace(check, at_start=at_start)
    rerun = command.rerun.on_originals
    return replace(
        check,
        at_start=at_start,
        on_originals=rerun.check if rerun else None,
        changes=_test_changes(examined, command),
    )


def _at_start(examined: Examined, check: Check, command: ExaminedCommand | None) -> Check | None:
    if first := examined.context.first:
        same = (each for each in first.checks if each.command == check.command)
        return next((each for each in same if check.command or each.id == check.id), None)
    if not (command and command.start and examined.context.settings.has_judge):
        return None
    # This is `check --base`. The guard has run the tests on the base, and kept only their results.
    counts = command.start.tests
    if not (counts and counts.failed):
        return None
    swapped, checkpoints = examined.swapped, examined.context.workspace.checkpoints
    base = checkpoints.edits(swapped.disk, examined.comparison.original)
    return swapped.run(check.id, command.ran.command, base).check


def _test_changes(examined: Examined, command: ExaminedCommand) -> TestChanges | None:
    ran, rerun, changed = command.ran, command.rerun, examined.comparison.changes
    on_originals = rerun.on_originals.test_results if rerun.on_originals else UNCOUNTED
    passed_as_they_were = set(on_originals.names("pass"))
    failed_as_they_were = set(on_originals.names("fail"))

    def is_edited(test: TestResult) -> bool:
        if test.file in changed and test.file in command.guarded.allowed:
            return True  # so it was not rerun
        is_in_doubt = rerun.on_originals and test.name not in passed_as_they_were
        return bool(is_in_doubt and (may_be_new(test) or test.name in failed_as_they_were))

    def may_be_new(test: TestResult) -> bool:
        return test.file in changed if test.file else bool(rerun.paths)

    known_before: Collection[str] = ()
    if examined.context.contract.known_failures:
        known_before = known_failures.load(examined.context, ran.command).failed
    start = command.start or UNCOUNTED
    return compare(start, ran.test_results, is_edited, may_be_new, known_before, ran.excused)


def _names_every_test(results: TestResults) -> bool:
    return results.counted and not (results.unnamed.passed or results.unnamed.failed)


def _ids_run(results: TestResults) -> Counter[str]:
    ran = (each for each in results.results if each.outcome != "skip" and not each.whole_file)
    return Counter(each.name for each in ran)


def _in_unloaded_files(start: TestResults, now: TestResults) -> list[TestResult]:
    unloaded = (each for each in start.results if each.whole_file and each.outcome == "fail")
    return [test for file in unloaded for test in lost_tests.within(file, now.results)]


def _take(left: Counter[str], name: str) -> bool:
    """Use up one of the tests with this id, and return whether there was one."""
    left[name] -= 1
    return left[name] >= 0


def _named(tests: list[str]) -> NamedTests:
    names = (one_line(redact(name), 300) for name in tests[:FAILING_SHOWN])
    return NamedTests(len(tests), tuple(names))
