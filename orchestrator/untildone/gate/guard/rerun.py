"""Rerun a passing command with the edits to its guarded files set aside."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from untildone.gate.checks import CheckRun
from untildone.gate.guard.counts import CountChecker, CountViolation
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedEdit, GuardedFiles, originals
from untildone.gate.guard.required_additions import RequiredAdditions
from untildone.gate.swapped_run import SwappedRun
from untildone.gate.test_results.model import TestResults
from untildone.workspace.objects import Entry

_EXITS = re.compile(r"\b(?:exit|exec|trap)\b", re.I)

RerunOutcome = Literal[
    "passes",  # without the edits
    "needs additions",  # it passes once the files that it lacked are added
    "needs test edits",  # to tests or fixtures, which a judge may accept
    "needs weaker tests",  # those edits pass fewer tests or skip more
    "needs runner edits",  # to scripts or runner settings
    "rewrites tests",  # running it changes guarded files
    "count violation",  # it exits 0, but the test results are wrong
]


class RerunResult(Struct, frozen=True):
    """What the reruns of one command showed."""

    outcome: RerunOutcome
    paths: tuple[str, ...] = ()
    weakening: str = ""
    violation: CountViolation | None = None
    on_originals: CheckRun | None = None  # the rerun that failed


@dataclass
class Rerun:
    """Finds out which of the agent's edits a passing command needs."""

    ran: CheckRun
    guarded: GuardedFiles
    counts: CountChecker
    swapped: SwappedRun
    edits: list[GuardedEdit]
    start: TestResults | None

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
            weakening = self.counts.weakening(on_originals.test_results, self.ran.test_results)
            passes = RerunResult("passes", _paths(self.edits), weakening)
            return self._unless_counts_fail(on_originals, passes)
        return self._with_additions(on_originals) or self._with_test_edits(on_originals)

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
        if not runner_edits:
            tests_only = self.ran
        elif runner_edits == self.edits:
            tests_only = on_originals
        else:
            tests_only = self._run(originals(runner_edits))
        if not self._passes(tests_only):
            paths = _paths(runner_edits)
            return RerunResult("needs runner edits", paths, on_originals=on_originals)
        paths = _paths(edit for edit in self.edits if edit not in runner_edits)
        for before in filter(None, (on_originals.test_results, self.start)):
            if weakening := self.counts.weakening(before, tests_only.test_results):
                return RerunResult("needs weaker tests", paths, weakening, None, on_originals)
        if violation := self.counts.violation(None, tests_only.test_results):
            return RerunResult("count violation", violation=violation)
        return RerunResult("needs test edits", paths, on_originals=on_originals)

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
        return self.swapped.run(self.ran.check.id, command or self.ran.command, entries)

    def _passes(self, ran: CheckRun) -> bool:
        return ran.check.status == "pass" and not self.counts.failing(ran.test_results)

    def _must_not_be_written(self, path: str) -> bool:
        return self.guarded.view.had(path) and names.is_code_or_golden(path)


def _paths(edits: Iterable[GuardedEdit]) -> tuple[str, ...]:
    """Return the paths in order, with additions last."""
    ordered = sorted(edits, key=lambda edit: (edit.is_addition, edit.path))
    return tuple(edit.path for edit in ordered)
