"""Which tests one command ran, and how each came out."""

from typing import Literal

from msgspec import field
from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.gate_report import Tests

TestOutcome = Literal["pass", "fail", "skip"]
FAILING_SHOWN = 20


class TestResult(Record, frozen=True):
    """One test's outcome."""

    name: str
    outcome: TestOutcome
    file: str = ""  # from the root, where the runner reports it
    whole_file: bool = False  # it stands for a file whose tests are unknown, as on an import error
    skipped_by: str = ""  # the file whose code asked for the skip
    expected_to_fail: bool = False  # it is marked so, and passed all the same


class RunnerTampering(Record, frozen=True):
    """A probe's report that code in the tree interfered with the test run."""

    how: Literal["patch", "plugin", "exit", "test exit"]
    file: str = ""  # whose code it was, where known
    target: str = ""  # what was replaced, or the script or test that was cut short


class TestResults(Record, frozen=True):
    """The results of one command. A field with a `name` is stored under that one."""

    results: tuple[TestResult, ...] = ()
    unnamed: Tests = Tests()  # known only from a summary line
    unfinished: bool = False  # a runner began and never reported its end
    # go said "ok" of a package and named no test.
    ok_without_tests: bool = field(default=False, name="mute")
    # A probe inside the runner reported them; otherwise they come from its output.
    probed: bool = field(default=False, name="witnessed")
    tampering: tuple[RunnerTampering, ...] = field(default=(), name="meddling")
    counted: bool = True  # False if no runner was recognised
    runners: tuple[str, ...] = ()  # the programs that reported them, such as "pytest"

    def __add__(self, other: "TestResults") -> "TestResults":
        unnamed = Tests(
            passed=self.unnamed.passed + other.unnamed.passed,
            failed=self.unnamed.failed + other.unnamed.failed,
            skipped=self.unnamed.skipped + other.unnamed.skipped,
            failing=self.unnamed.failing + other.unnamed.failing,
        )
        return TestResults(
            results=self.results + other.results,
            unnamed=unnamed,
            unfinished=self.unfinished or other.unfinished,
            ok_without_tests=self.ok_without_tests or other.ok_without_tests,
            probed=self.probed or other.probed,
            tampering=self.tampering + other.tampering,
            counted=self.counted or other.counted,
            runners=tuple(sorted({*self.runners, *other.runners})),
        )

    def names(self, outcome: TestOutcome) -> list[str]:
        """Return the names of the tests with this outcome."""
        return [result.name for result in self.results if result.outcome == outcome]

    def completed_to(self, totals: Tests) -> "TestResults":
        """Return these results, and as unnamed tests what a runner's summary has beyond them."""
        unnamed = Tests(
            passed=max(0, totals.passed - len(self.names("pass"))),
            failed=max(0, totals.failed - len(self.names("fail"))),
            skipped=max(0, totals.skipped - len(self.names("skip"))),
        )
        return replace(self, unnamed=unnamed)

    @property
    def tests(self) -> Tests | None:
        """The totals that a report stores, or None if nothing was counted."""
        if not self.counted:
            return None
        failing = self.names("fail")
        shown = (*failing, *self.unnamed.failing)[:FAILING_SHOWN]
        return Tests(
            passed=self.unnamed.passed + len(self.names("pass")),
            failed=self.unnamed.failed + len(failing),
            skipped=self.unnamed.skipped + len(self.names("skip")),
            failing=tuple(name[:300] for name in shown),
        )


UNCOUNTED = TestResults(counted=False)
