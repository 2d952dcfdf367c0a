"""Read test results from what ctest prints."""

import re

from untildone.core.gate_report import Tests
from untildone.gate.test_results.model import UNCOUNTED, TestOutcome, TestResult, TestResults

_START = re.compile(r" +Start +(\d+): (.*)")
_RESULT = re.compile(r" *(?:\d+/\d+ +)?Test +#(\d+): .*?(?: {3}Passed |\*\*\*(.+))(?:.* sec)?")
_SUMMARY = re.compile(
    r"\d+% tests passed(?:, (\d+) tests failed)? out of (\d+)|No tests were found!!!"
)
_SKIPPED = ("Skipped", "Not Run (Disabled)")
# GoogleTest and Catch2 register this in place of the tests of a program that is not built.
_PLACEHOLDER = re.compile(r".+_NOT_BUILT(?:-\w+)?")


class CtestOutput:
    """Follows a log, and takes the lines of each run of ctest, with what its tests printed."""

    def __init__(self) -> None:
        self._finished = UNCOUNTED
        self._names: dict[str, str] = {}  # by the test's number
        self._outcomes: dict[str, TestOutcome] = {}  # a repeated test keeps its last one
        self._nested = 0  # runs of ctest that a test has started

    @property
    def is_running(self) -> bool:
        return bool(self._outcomes)  # not `_names`: any program may print "Start 1: …"

    def take(self, line: str) -> bool:
        """Read the next line, and return whether it belongs to ctest."""
        if self.is_running and line.startswith("Test project "):
            self._nested += 1
        elif self._nested:
            self._nested -= bool(_SUMMARY.fullmatch(line))
        elif start := _START.fullmatch(line):
            self._names[start[1]] = start[2]
        elif (result := _RESULT.fullmatch(line)) and result[1] in self._names:
            self._outcomes[result[1]] = _outcome(result[2])
        elif summary := _SUMMARY.fullmatch(line):
            self._finish(failed=int(summary[1] or 0), total=int(summary[2] or 0))
        return self.is_running

    def results(self) -> TestResults:
        if not self.is_running:
            return self._finished
        return self._finished + TestResults(self._named(), unfinished=True, runners=("ctest",))

    def _named(self) -> tuple[TestResult, ...]:
        tests = (TestResult(self._names[number], how) for number, how in self._outcomes.items())
        return tuple(test for test in tests if not _PLACEHOLDER.fullmatch(test.name))

    def _finish(self, failed: int, total: int) -> None:
        named = TestResults(self._named(), runners=("ctest",))
        # The summary counts a skipped test as passed, and leaves a disabled one out.
        passed = total - failed - len(named.names("skip"))
        self._finished += named.completed_to(Tests(passed, failed))
        self._names, self._outcomes = {}, {}


def _outcome(problem: str | None) -> TestOutcome:
    if not problem:
        return "pass"
    return "skip" if problem.startswith(_SKIPPED) else "fail"
