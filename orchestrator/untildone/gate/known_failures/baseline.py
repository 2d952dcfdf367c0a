"""Finding out which tests failed at the start."""

from collections.abc import Sequence

from msgspec.structs import replace

from untildone.gate.check_run import CheckRun, run_counted
from untildone.gate.context import GateContext
from untildone.gate.known_failures import globs, start
from untildone.gate.known_failures.excusing import EVERY_TEST
from untildone.gate.known_failures.start import Start
from untildone.workspace import tracker


def record(context: GateContext, baseline: str, runs: Sequence[CheckRun]) -> None:
    """Keep the results of checks that ran on the baseline."""
    for ran in runs:
        is_complete = ran.check.status == "pass"
        found = Start.of(ran.test_results, ran.excused, is_complete)
        if ran.command and (found.failed or context.contract.known_failures):
            start.save(context, baseline, ran.command, found)


def excuses_more(context: GateContext, runs: Sequence[CheckRun]) -> bool:
    """Look at the baseline for matching failures that it has no record of.

    A task's command has not run there, and a run with `-x` has stopped early. Return whether one of
    those failures turns out to be known, so that the checks must run again.
    """
    if not context.contract.known_failures or context.sets_the_baseline:
        return False
    matches = globs.pattern(context.contract.known_failures).match
    found_more = False
    for ran in {ran.command: ran for ran in runs if ran.command}.values():
        known = start.load(context, ran.command)
        failed = [*ran.excused, *filter(matches, start.failed_tests(ran.test_results))]
        unexplained = set(known.beyond(failed)) - known.passed
        may_hide_names = ran.test_results.unnamed.failed or ran.test_results.unfinished
        if (unexplained or may_hide_names) and not known.is_complete:
            more = known.beyond(complete(context, ran).failed)
            found_more |= any(map(matches, more))
    return found_more


def complete(context: GateContext, ran: CheckRun) -> Start:
    """Run a check's command on the baseline with no failed test to stop it, and keep the result."""
    checkpoints, baseline = context.workspace.checkpoints, context.trees.baseline
    aside = replace(context, active=lambda text: context.active(f"{text}, without the run's work"))
    disk = checkpoints.snapshot()
    there = tracker.run_with_stand_ins(
        checkpoints,
        disk,
        checkpoints.edits(disk, baseline),
        context.byproducts,
        lambda: run_counted(aside, ran.check.id, ran.command, EVERY_TEST),
    ).result
    found = Start.of(there.test_results, there.excused, is_complete=True)
    # This may be a worker's copy, which lacks something: a test once seen to pass is not excused.
    passed = start.load(context, ran.command).passed
    failed = tuple(test for test in found.failed if test not in passed)
    found = replace(found, failed=failed, passed=found.passed | passed)
    start.save(context, baseline, ran.command, found)
    return found
