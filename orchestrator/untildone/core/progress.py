"""Whether turns are getting anywhere."""

from collections.abc import Iterable

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.gate_report import GateReport

REMEMBERED_TREES = 200


class Progress(Record, frozen=True):
    idle: int = 0  # turns in a row that left a tree seen before, with no progress
    flat: int = 0  # turns in a row with no progress
    closed: frozenset[str] = frozenset()  # criteria and tasks that have ever passed
    fewest_failed: int | None = None
    most_passed: int = 0
    seen: tuple[str, ...] = ()
    red: tuple[str, ...] = ()

    def restarted(self) -> "Progress":
        return replace(self, idle=0, flat=0)

    def closing(self, ids: Iterable[str]) -> "Progress":
        new = frozenset(ids) - self.closed
        return replace(self.restarted(), closed=self.closed | new) if new else self

    def having_seen(self, work: str) -> "Progress":
        return replace(self, seen=_remember(self.seen, work))

    def after(self, report: GateReport, counts_as_turn: bool) -> "Progress":
        progress = self
        if counts_as_turn:
            progress = replace(
                self, idle=self.idle + 1 if report.work in self.seen else 0, flat=self.flat + 1
            )
        if tests := report.tests:
            fewest = tests.failed if self.fewest_failed is None else self.fewest_failed
            if tests.failed < fewest or tests.passed > self.most_passed:
                progress = progress.restarted()
            most = max(self.most_passed, tests.passed)
            progress = replace(progress, fewest_failed=min(fewest, tests.failed), most_passed=most)
        progress = progress.closing(check.id for check in report.checks if check.status == "pass")
        red = self.red if report.checks_pass else _remember(self.red, report.work)
        return replace(progress.having_seen(report.work), red=red)


def _remember(trees: tuple[str, ...], tree: str) -> tuple[str, ...]:
    return trees if tree in trees else (*trees, tree)[-REMEMBERED_TREES:]
