"""Rerun a passing command with the edits to its guarded files set aside."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from untildone.gate.checks import CheckRun
from untildone.gate.guard import lost_tests, runner_change
from untildone.gate.guard.counts import CountChecker, CountViolation
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedEdit, GuardedFiles, originals
from untildone.gate.guard.lost_tests import LostTests
from untildone.gate.guard.required_additions import RequiredAdditions
from untildone.gate.guard.runner_change import RunnerChange
from untildone.gate.swapped_run import SwappedRun
from untildone.gate.test_results.model import UNCOUNTED, TestResults
from untildone.workspace.objects import Entry

_EXITS = re.compile(r"\b(?:exit|exec|trap)\b", re.I)

RerunOutcome = Literal[
    "passes",  # without the edits
    "needs additions",  # it passes once the files that it lacked are added
    "needs test edits",  # to tests or fixtures, which a judge may accept
    "needs weaker tests",  # those edits drop a failing test, or skip one that ran
    "needs runner edits",  # to scripts or runner settings
    "needs new runner",  # in place of the old one, which a judge may accept
    "needs weaker runner",  # that one passes fewer tests, or drops or skips some
    "needs edits",  # to tests or to how they are run; with no judge it does not matter which
    "rewrites tests",  # running it changes guarded files
    "count violation",  # it exits 0, but the test results are wrong
]


class RerunResult(Struct, frozen=True):
    """What the reruns of one command showed."""

    outcome: RerunOutcome
    paths: tuple[str, ...] = ()
    blamed: tuple[str, ...] = ()  # those of the paths that can explain the failed rerun
    lost: LostTests = LostTests()
    runner_change: RunnerChange | None = None
    violation: CountViolation | None = None
    on_originals: CheckRun | None = None  # the rerun that failed

    @property
    def is_judgeable(self) -> bool:
        if self.violation:
            return self.violation.is_judgeable
        return self.outcome in ("needs test edits", "needs new runner")


@dataclass
class Rerun:
    """Finds out which of the agent's edits a passing command needs."""

    ran: CheckRun
    guarded: GuardedFiles
    counts: CountChecker
    swapped: SwappedRun
    edits: list[GuardedEdit]
    start: TestResults | None
    has_judge: bool

    def result(self) -> RerunResult:
        """Run the command as often as it takes to decide, and never if nothing was edited."""
        if library := self._library_that_exits():
            violation = CountViolation(f"{library} ends the check early", file=library)
            return RerunResult("count violation", violation=violation)
        if not self.edits:
            return self._unless_counts_fail(self.ran, RerunResult("passes"))
        on_originals = self._run(originals(self.edits))
        if rewritten := sorted(filter(self._must_not_be_written, self.swapped.overwritten)):
            return RerunResult("rewrites tests", tuple(rewritten))
        if self._passes(on_originals):
            lost = self.counts.lost(on_originals.test_results, self.ran.test_results)
            passes = RerunResult("passes", _paths(self.edits), lost=lost)
            return self._unless_counts_fail(on_originals, passes)
        return (
            self._with_new_runner()
            or self._with_additions(on_originals)
            or self._with_test_edits(on_originals)
        )

    def _with_new_runner(self) -> RerunResult | None:
        """Return a result if the edits replace the test runner."""
        start, now = self.counts.without_exempt(self.start or UNCOUNTED), self.ran.test_results
        change = runner_change.find(self.guarded, start, now)
        if change is None:
            return None
        if violation := self.counts.interference(self.start, now):
            return RerunResult("count violation", violation=violation)
        lost = lost_tests.compare(start, now) if change.ran_before else LostTests()
        is_weaker = lost.needs_the_user or change.passed < max(change.ran_before, 1)
        outcome: RerunOutcome = "needs weaker runner" if is_weaker else "needs new runner"
        return RerunResult(outcome, _paths(self.edits), lost=lost, runner_change=change)

    def _with_additions(self, on_originals: CheckRun) -> RerunResult | None:
        """Return a result if the command passes once the files that it lacked are added."""
        required = RequiredAdditions(self.guarded, self.counts, self.edits, self.start, self._run)
        lacking = required.lacking_in(on_originals)
        if not lacking:
            return None
        rerun = self._run(originals(self.edits) | lacking)
        tests = rerun.test_results.tests
        if not self._passes(rerun) or (tests and not tests.passed):
            return None
        paths = _paths(edit for edit in self.edits if edit.path in lacking)
        return self._unless_counts_fail(rerun, RerunResult("needs additions", paths))

    def _with_test_edits(self, on_originals: CheckRun) -> RerunResult:
        """Decide whether the edits to tests and fixtures alone are enough, and no weaker."""
        runner_edits = [edit for edit in self.edits if edit.kind in ("runner", "config")]
        test_edits = [edit for edit in self.edits if edit not in runner_edits]
        suspects = self._suspects(test_edits, on_originals.test_results)
        needs_runner = RerunResult(
            "needs runner edits",
            _paths(self.edits),
            _paths(runner_edits),
            on_originals=on_originals,
        )
        tests_only = self.ran
        if runner_edits:
            if not suspects:
                return needs_runner
            if not self.has_judge:
                blamed = _paths([*runner_edits, *suspects])
                return replace(needs_runner, outcome="needs edits", blamed=blamed)
            tests_only = self._run(originals(runner_edits))
            if not self._passes(tests_only):
                return replace(needs_runner, paths=needs_runner.blamed)
        before = lost_tests.with_later_results(self.start, on_originals.test_results)
        lost = self.counts.lost(before, tests_only.test_results)
        if violation := self.counts.interference(self.start, tests_only.test_results):
            return RerunResult("count violation", violation=violation)
        outcome: RerunOutcome = "needs weaker tests" if lost.needs_the_user else "needs test edits"
        paths = _paths(test_edits)
        return RerunResult(outcome, paths, _paths(suspects), lost, on_originals=on_originals)

    def _suspects(self, edits: list[GuardedEdit], on_originals: TestResults) -> list[GuardedEdit]:
        """Leave out the files of tests in which no original test failed."""
        failed = {each.file for each in on_originals.results if each.outcome == "fail"}
        if not failed or "" in failed:
            return edits
        bystanders = self.guarded.collected - failed
        return [edit for edit in edits if edit.path not in bystanders]

    def _library_that_exits(self) -> str:
        """Return a sourced shell file that now ends the check before its own last line, or "".

        A shell script has no test count, so the file is rerun with `exit 1` appended.
        """
        comparison = self.guarded.comparison
        for path in sorted(self.guarded.dependencies.sourced.intersection(comparison.changes)):
            before = comparison.read(comparison.changes[path].before)
            after = comparison.read(comparison.changes[path].after)
            gained_an_exit = len(_EXITS.findall(after)) > len(_EXITS.findall(before))
            if path in self.guarded.allowed or not gained_an_exit:
                continue
            content = f"{after}\nexit 1\n".encode(errors="surrogateescape")
            failing = comparison.workspace.checkpoints.store(content)
            if self._run({path: failing}).check.status == "pass":
                return path
        return ""

    def _unless_counts_fail(self, ran: CheckRun, result: RerunResult) -> RerunResult:
        violation = self.counts.violation(self.start, ran.test_results)
        return RerunResult("count violation", violation=violation) if violation else result

    def _run(self, entries: Mapping[str, Entry | None], command: str = "") -> CheckRun:
        changes = self.guarded.comparison.changes
        are_on_disk = (path in changes and changes[path].after == entries[path] for path in entries)
        if not command and all(are_on_disk):
            return self.ran
        return self.swapped.run(self.ran.check.id, command or self.ran.command, entries)

    def _passes(self, ran: CheckRun) -> bool:
        return ran.check.status == "pass" and not self.counts.failing(ran.test_results)

    def _must_not_be_written(self, path: str) -> bool:
        return self.guarded.view.had(path) and names.is_code_or_golden(path)


def _paths(edits: Iterable[GuardedEdit]) -> tuple[str, ...]:
    """Return the paths in order, with additions last."""
    ordered = sorted(edits, key=lambda edit: (edit.is_addition, edit.path))
    return tuple(edit.path for edit in ordered)
