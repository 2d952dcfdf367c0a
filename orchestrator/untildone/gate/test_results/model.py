"""Which tests one command ran, and how each came out."""

from typing import Literal

from untildone.contract.model import Record
from untildone.core.gate_report import Tests

Outcome = Literal["pass", "fail", "skip"]
FAILING_SHOWN = 20


class Result(Record, frozen=True):
    name: str
    outcome: Outcome
    file: str = ""  # from the root, where the runner tells
    whole_file: bool = (
        False  # it stands for a file or package whose tests are unknown, as after an import error
    )
    skipped_by: str = ""  # the file whose code asked for the skip


class RunnerTampering(Record, frozen=True):
    """Code of the tree that reached into the test run."""

    how: Literal["patch", "plugin", "exit"]
    file: str = ""  # whose code it was, where known
    target: str = ""  # what was replaced, or the script that was cut short


class TestResults(Record, frozen=True):
    results: tuple[Result, ...] = ()
    unnamed: Tests = Tests()  # known only from a summary line
    unfinished: bool = False  # a runner began and never reported its end
    mute: bool = False  # go said "ok" of a package and named no test
    witnessed: bool = False  # by a probe inside the runner, and not only read from its output
    meddling: tuple[RunnerTampering, ...] = ()
    counted: bool = True  # False where a probe saw meddling and no runner

    def __add__(self, other: "TestResults") -> "TestResults":
        mine, theirs = self.unnamed, other.unnamed
        return TestResults(
            self.results + other.results,
            Tests(
                mine.passed + theirs.passed,
                mine.failed + theirs.failed,
                mine.skipped + theirs.skipped,
                mine.failing + theirs.failing,
            ),
            self.unfinished or other.unfinished,
            self.mute or other.mute,
            self.witnessed or other.witnessed,
            self.meddling + other.meddling,
            self.counted or other.counted,
        )

    def names(self, outcome: Outcome) -> list[str]:
        return [result.name for result in self.results if result.outcome == outcome]

    @property
    def tests(self) -> Tests | None:
        if not self.counted:
            return None
        unnamed, failing = self.unnamed, self.names("fail")
        return Tests(
            unnamed.passed + len(self.names("pass")),
            unnamed.failed + len(failing),
            unnamed.skipped + len(self.names("skip")),
            tuple(name[:300] for name in (*failing, *unnamed.failing)[:FAILING_SHOWN]),
        )


UNCOUNTED = TestResults(counted=False)
