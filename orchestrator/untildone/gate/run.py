"""All of the gate but the judge, on the tree as it is now."""

from dataclasses import dataclass

from untildone.core.proof import Check, GateReport
from untildone.gate import guard
from untildone.gate.bench import Bench
from untildone.gate.checks import run_checks
from untildone.system.checkpoints import Change, forget_bytecode

FLAKY_PASSES = 3


def run_gate(bench: Bench) -> GateReport:
    trial = _Trial(bench)
    checks = trial.settle()
    passes = int(_all_pass(checks))
    was_red = passes == 1 and trial.work() in bench.red
    while 0 < passes < max(bench.contract.confirm, FLAKY_PASSES if was_red else 1) and _all_pass(checks):
        checks = trial.settle()
        passes += _all_pass(checks)
    report = GateReport(
        tree=trial.tree,
        work=trial.work(),
        checks=checks,
        byproducts=tuple(sorted(trial.byproducts.difference(bench.byproducts))),
        passes=passes,
        flaky=was_red or (passes > 0 and not _all_pass(checks)),
    )
    return guard.examine(bench, report)


def _all_pass(checks: tuple[Check, ...]) -> bool:
    return all(check.status == "pass" for check in checks)


@dataclass
class _Trial:
    """Runs the checks, and keeps what they write apart from the agent's work."""

    bench: Bench

    def __post_init__(self) -> None:
        trees = self.bench.trees
        self._checkpoints = self.bench.workspace.checkpoints
        self.tree = trees.disk
        self.byproducts = set(self.bench.byproducts)
        self._written: set[str] = set()
        self._edited = {change.path for change in self._checkpoints.changes(trees.settled, trees.disk)}
        forget_bytecode(self.bench.workspace.root, self._edited)

    def settle(self) -> tuple[Check, ...]:
        checks, written = self._run()
        self.byproducts.update(change.path for change in written if change.before is None)
        if rewritten := {change.path for change in written} - self.byproducts:
            # A formatter changes a file once, and a report changes every time.
            forget_bytecode(self.bench.workspace.root, rewritten)
            checks, written = self._run()
            self.byproducts.update(change.path for change in written)
            self._edited |= rewritten
        return checks

    def _run(self) -> tuple[tuple[Check, ...], list[Change]]:
        before, checks = self.tree, run_checks(self.bench)
        if not self._is_known_to_write_nothing(checks):
            self.tree = self._checkpoints.snapshot()
        written = self._checkpoints.changes(before, self.tree)
        self._written.update(change.path for change in written)
        return checks, written

    def _is_known_to_write_nothing(self, checks: tuple[Check, ...]) -> bool:
        """The same failure on the same tree as last time, from checks that have never written: no need to look."""
        previous = self.bench.previous
        if not previous or previous.tree != self.tree or self.byproducts or _all_pass(checks):
            return False
        return [check.status for check in checks] == [check.status for check in previous.checks]

    def work(self) -> str:
        trees = self.bench.trees
        counted = self._edited - (self._written & self.byproducts)
        if self.bench.first is None or (trees.work == trees.settled and self._edited | self._written == counted):
            return self.tree
        changes = self._checkpoints.changes(trees.work, self.tree) if counted else []
        return self._checkpoints.compose(trees.work, {c.path: c.after for c in changes if c.path in counted})
