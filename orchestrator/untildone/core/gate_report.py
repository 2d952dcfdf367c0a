"""What the supervisor saw for itself when it ran the gate."""

from typing import Literal

from untildone.contract.model import Record
from untildone.core.sensitivity import Sensitivity

Status = Literal["pass", "fail", "error"]
VERIFY, HIDDEN, PROOF = "verify", "hidden", "PROOF"
SERVICE = "a service"  # the id of the check that stands for a service which has failed


STRICT_KINDS = (
    *("no-failing-test", "untested-change", "fitted-to-tests"),
    *("placeholder", "lost-test", "removed-code"),
)
# The kinds of finding that are about the work itself, and not about an edit to guarded files.
KINDS_OF_THE_WORK = (*STRICT_KINDS, "suppression", "test-detection", "implausible-gain")


class Tests(Record, frozen=True):
    """The test counts of one check."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failing: tuple[str, ...] = ()  # the first few names
    excused: int = 0  # known failures, which none of the other counts includes


class NamedTests(Record, frozen=True):
    """A number of tests, and the first few of their ids."""

    count: int = 0
    names: tuple[str, ...] = ()


class TestChanges(Record, frozen=True):
    """A check's tests, by how each came out at the start. None is in two groups."""

    fixed: NamedTests = NamedTests()  # it failed, or its file did not load
    kept: int = 0  # it passed
    added: NamedTests = NamedTests()  # it did not run: it is new, or was skipped or not reached
    edited: NamedTests = NamedTests()  # it ran, but is not known to pass now as it was written
    gone: NamedTests = NamedTests()  # it ran, and no longer does
    renamed: int = 0  # it ran, and seems to be among `added` under another id


class Check(Record, frozen=True):
    """One command or file test. The hidden check has no command, output or log here."""

    id: str
    status: Status
    summary: str  # one line: "exit 1", "timed out after 10m"
    command: str = ""
    exit_code: int | None = None
    output: str = ""  # head and tail
    log: str = ""
    seconds: float = 0.0
    tests: Tests | None = None
    uncounted: bool = False  # it runs code, through no runner whose results we can read
    timed_out: bool = False
    # Globs for --known-failure, if only tests that failed at the start keep this check red.
    old_failures: tuple[str, ...] = ()
    known_failures: tuple[str, ...] = ()  # the ids of the tests that failed and were excused
    # Where they are known, once every check passes:
    at_start: "Check | None" = None  # the same check before the work
    on_originals: "Check | None" = None  # its rerun with the original guarded files, if that failed
    changes: TestChanges | None = None


class Finding(Record, frozen=True):
    """Something that the guard or strict proof noticed.

    Its weight is one of:
    - note: it is only reported.
    - undone: a locked file was put back.
    - judgeable: it fails the gate unless a judge accepts it, as the item PROOF.
    - refused: it fails the gate until the user approves its `key`.
    """

    weight: Literal["note", "undone", "judgeable", "refused"]
    message: str
    paths: tuple[str, ...] = ()
    key: str = ""  # equal for the same finding twice
    diff: str = ""  # head and tail
    kept: str = ""  # the checkpoint that holds what was undone
    patch: str = ""  # the file that `git apply` brings it back from
    restore: str = ""  # the command that does so, in the run's working folder
    kind: str = "unknown"  # stable, as docs/reference.md lists them; older releases stored none


class GateReport(Record, frozen=True):
    """The result of the checks and the guard on one tree. The judge comes after it."""

    tree: str  # on disk when the checks had run
    work: str  # the same, without what the checks themselves wrote
    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    byproducts: tuple[str, ...] = ()  # paths newly seen to be written by the checks
    passes: int = 0  # in a row
    flaky: bool = False
    deferred: bool = False  # a rule of --strict waits until the last task is closed
    sensitivity: Sensitivity | None = None  # under --strict, once nothing else fails the gate

    @property
    def checks_pass(self) -> bool:
        return all(check.status == "pass" for check in self.checks)

    @property
    def broken_check(self) -> Check | None:
        """The first check that could not run at all."""
        return next((check for check in self.checks if check.status == "error"), None)

    @property
    def tests(self) -> Tests | None:
        """The counts of the last check that has any."""
        return next((check.tests for check in reversed(self.checks) if check.tests), None)

    @property
    def known_failures(self) -> tuple[str, ...]:
        """The ids of the tests that failed and were excused."""
        return tuple(dict.fromkeys(test for check in self.checks for test in check.known_failures))

    def weighing(self, *weights: str) -> tuple[Finding, ...]:
        """Return the findings that have one of these weights."""
        return tuple(finding for finding in self.findings if finding.weight in weights)

    def unliftable(self, has_judge: bool) -> tuple[Finding, ...]:
        """Return the findings that fail the gate whatever a judge would say."""
        return self.weighing("refused") if has_judge else self.weighing("refused", "judgeable")

    def passes_up_to_judge(self, has_judge: bool) -> bool:
        """Whether everything passes that does not need a verdict."""
        return self.checks_pass and not self.unliftable(has_judge)
