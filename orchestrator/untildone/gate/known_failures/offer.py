"""The `--known-failure` globs that an ending may offer."""

from collections.abc import Sequence

from untildone.core.gate_report import HIDDEN
from untildone.gate.check_run import CheckRun, run_counted
from untildone.gate.context import GateContext
from untildone.gate.known_failures import baseline, globs, start
from untildone.gate.known_failures.excusing import EVERY_TEST


def worth_trying(context: GateContext, runs: Sequence[CheckRun]) -> list[CheckRun]:
    """Return a run of each command that seems to be red only for tests that failed at the start."""
    if not (context.may_be_last and context.first) or context.trees.baseline == context.trees.disk:
        return []
    was_red = {check.command for check in context.first.checks if check.status == "fail"}
    red = {
        ran.command: ran
        for ran in runs
        if ran.check.status == "fail" and ran.check.id != HIDDEN and ran.command in was_red
    }
    return [ran for ran in red.values() if _has_only_improved(context, ran)]


def old_failures(context: GateContext, ran: CheckRun) -> tuple[str, ...]:
    """Return the globs that make a check pass, if a run shows it and all failed at the start."""
    trial = run_counted(context, ran.check.id, ran.command, EVERY_TEST)
    if trial.check.status != "pass":
        return ()
    known = start.load(context, ran.command)
    passed = set(trial.test_results.names("pass")).difference(trial.excused)
    if not known.is_complete and (known.beyond(trial.excused) or passed.isdisjoint(known.failed)):
        known = baseline.complete(context, ran)
    if known.beyond(trial.excused) or passed <= known.passed:
        return ()
    is_excused = globs.pattern(context.contract.known_failures).match
    return tuple(globs.exact(test) for test in dict.fromkeys(trial.excused) if not is_excused(test))


def _has_only_improved(context: GateContext, ran: CheckRun) -> bool:
    """Whether a test has turned green or been added, and none that passed at the start fails."""
    known, results = start.load(context, ran.command), ran.test_results
    failed = start.failed_tests(results)
    if not failed or not known.passed.isdisjoint(failed):
        return False
    return not known.passed.issuperset(set(results.names("pass")).difference(ran.excused))
