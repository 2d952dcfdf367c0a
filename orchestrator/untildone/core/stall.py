"""Decides when a run has stalled: its turns no longer get anywhere.

A turn makes progress if a criterion or task passes for the first time, fewer tests fail than
ever before, or more pass. A policy may replace this rule with its own (`Policy.stop`).
"""

from collections.abc import Iterable

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.gate_report import GateReport, Tests
from untildone.core.phrases import count

IDLE_TURNS = 2
REMEMBERED_TREES = 200


class StallCounter(Record, frozen=True):
    """Counts the turns since the last progress, and keeps the best results to compare with."""

    idle: int = 0  # turns in a row that left a tree seen before, with no progress
    flat: int = 0  # turns in a row with no progress
    closed: frozenset[str] = frozenset()  # criteria and tasks that have ever passed
    fewest_failed: int | None = None
    most_passed: int = 0
    seen: tuple[str, ...] = ()  # recent trees
    red: tuple[str, ...] = ()  # those of them that failed a check

    def reason(self, limit: int) -> str | None:
        """Return why this is a stall, or None. `limit` is `--stall-after`; 0 turns it off."""
        if limit and self.idle >= IDLE_TURNS:
            return f"{IDLE_TURNS} turns in a row left the tree unchanged, or as it was earlier"
        if limit and self.flat >= limit:
            return f"{count(self.flat, 'turn')} in a row made no progress"
        return None

    def restarted(self) -> "StallCounter":
        return replace(self, idle=0, flat=0)

    def not_idle(self) -> "StallCounter":
        """Reset the count of idle turns, but not that of turns with no progress."""
        return replace(self, idle=0)

    def closing(self, ids: Iterable[str]) -> "StallCounter":
        """Count it as progress if any of these criteria or tasks passes for the first time."""
        new = frozenset(ids) - self.closed
        return replace(self.restarted(), closed=self.closed | new) if new else self

    def having_seen(self, work: str) -> "StallCounter":
        return replace(self, seen=_remember(self.seen, work))

    def after(self, report: GateReport, counts_as_turn: bool) -> "StallCounter":
        """Return the counts after a run of the gate."""
        counter = self
        if counts_as_turn:
            idle = self.idle + 1 if report.work in self.seen else 0
            counter = replace(self, idle=idle, flat=self.flat + 1)
        if tests := report.tests:
            counter = counter._after_tests(tests)
        counter = counter.closing(check.id for check in report.checks if check.status == "pass")
        red = self.red if report.checks_pass else _remember(self.red, report.work)
        return replace(counter.having_seen(report.work), red=red)

    def _after_tests(self, tests: Tests) -> "StallCounter":
        fewest = tests.failed if self.fewest_failed is None else self.fewest_failed
        is_better = tests.failed < fewest or tests.passed > self.most_passed
        return replace(
            self.restarted() if is_better else self,
            fewest_failed=min(fewest, tests.failed),
            most_passed=max(self.most_passed, tests.passed),
        )


def _remember(trees: tuple[str, ...], tree: str) -> tuple[str, ...]:
    return trees if tree in trees else (*trees, tree)[-REMEMBERED_TREES:]
