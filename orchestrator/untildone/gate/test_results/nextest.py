"""Read test results from what cargo-nextest prints."""

import re
from collections.abc import Mapping

from untildone.core.gate_report import Tests
from untildone.gate.test_results.model import (
    UNCOUNTED,
    RunnerTampering,
    TestOutcome,
    TestResult,
    TestResults,
)

_START = re.compile(r" {4}Starting \d+ tests? across \d+ binar.*")
# The status fills 12 columns, which tells it from the indented output of a test.
_STATUS = re.compile(
    r"(?=.{12} \[) *(?:TRY \d+ )?(?P<status>[A-Z][A-Z\d +-]*) \[(?P<time>[ \d.s]+)\] "
    r"(?:\[[ \d/]+\] )?(?:\([ \d/─-]+\) )?(?P<binary>\S+) +(?P<name>.+)"
)
_SUMMARY = re.compile(
    r" {5}Summary \[[ \d.s]+\] (?P<run>\d+)(?:/\d+)? tests? run: (?P<passed>\d+) passed"
    r".*?(?:(?P<skipped>\d+) skipped)?"
)
_PASSED = ("PASS", "LEAK", "TMPASS", "TIMEOUT-PASS")
_LOG_IS_CUT = re.compile(r"\[… [\d,]+ bytes cut …\]")

_Test = tuple[str, str]  # its binary and its name


def environment(inherited: Mapping[str, str | None]) -> dict[str, str]:
    """Return the variables that have nextest name every test, and show that it ran to its end."""
    has_all = inherited.get("NEXTEST_STATUS_LEVEL") == "all"
    return {
        "NEXTEST_STATUS_LEVEL": "all" if has_all else "skip",
        "NEXTEST_SUCCESS_OUTPUT": "immediate",
    }


class NextestOutput:
    """Follows a log, and takes the lines of each run of nextest, with what its tests printed.

    Each test is a process, so nextest takes `exit(0)` in the code under test for a pass. Only the
    missing last line of the test's harness gives that away.
    """

    def __init__(self) -> None:
        self.is_running = False
        self._finished = UNCOUNTED
        self._outcomes: dict[_Test, TestOutcome] = {}  # a retried test keeps its last one
        self._has_ended: dict[_Test, bool] = {}
        self._printing: _Test = ("", "")

    def take(self, line: str) -> bool:
        """Read the next line, and return whether it belongs to nextest."""
        if summary := _SUMMARY.fullmatch(line):
            run, passed, skipped = (int(number or 0) for number in summary.groups())
            self._finished += self._current().completed_to(Tests(passed, run - passed, skipped))
            self.is_running, self._outcomes, self._has_ended = False, {}, {}
        elif not self.is_running:
            self.is_running = bool(_START.fullmatch(line))
        elif found := _STATUS.fullmatch(line):
            self._read_status(found)
        elif line.strip() == "running 1 test":
            self._has_ended[self._printing] = False
        elif line.lstrip().startswith("test result: ") or _LOG_IS_CUT.fullmatch(line):
            self._has_ended[self._printing] = True
        return self.is_running

    def results(self) -> TestResults:
        if not self.is_running:
            return self._finished
        return self._finished + self._current() + TestResults(unfinished=True)

    def _read_status(self, found: re.Match[str]) -> None:
        status = found["status"]
        self._printing = test = found["binary"], found["name"]
        if status == "SKIP":
            self._outcomes[test] = "skip"
        elif found["time"].strip() and not status.startswith("SETUP"):
            self._outcomes[test] = "pass" if status in _PASSED else "fail"

    def _current(self) -> TestResults:
        """Return the run's results, with the ids that `cargo test` gives."""
        results = (TestResult(name, outcome) for (_, name), outcome in self._outcomes.items())
        exits = (
            RunnerTampering("test exit", target=test[1])
            for test, has_ended in self._has_ended.items()
            if not has_ended and test[1] and self._outcomes.get(test) != "fail"
        )
        return TestResults(tuple(results), tampering=tuple(exits), runners=("nextest",))
