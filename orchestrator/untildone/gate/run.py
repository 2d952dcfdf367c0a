"""All of the gate but the judge, on the tree as it is now."""

from dataclasses import dataclass

from untildone.core.gate_report import GateReport
from untildone.gate import guard
from untildone.gate.checks import CheckRun, run_checks
from untildone.gate.context import GateContext
from untildone.workspace.checkpoints import Change, forget_bytecode

FLAKY_PASSES = 3


def run_gate(context: GateContext) -> GateReport:
    attempt = _Attempt(context)
    report = attempt.report()
    if attempt.was_disturbed(report):  # so the checks have not passed on the files as they now are
        report = attempt.report()
    return report


def _all_pass(runs: list[CheckRun]) -> bool:
    return all(ran.check.status == "pass" for ran in runs)


@dataclass
class _Attempt:
    """Runs the checks, and keeps what they write apart from the agent's work."""

    context: GateContext

    def __post_init__(self) -> None:
        trees = self.context.trees
        self._checkpoints = self.context.workspace.checkpoints
        self.tree = trees.disk
        self.byproducts = set(self.context.byproducts)
        self._written: set[str] = set()
        self._edited = {
            change.path for change in self._checkpoints.changes(trees.settled, trees.disk)
        }
        forget_bytecode(self.context.workspace.root, self._edited)

    def report(self) -> GateReport:
        context, runs = self.context, self._first_runs()
        passes = int(_all_pass(runs))
        if passes:
            closer = guard.rehash_tree(context, self.tree, runs)
            self._edited.update(
                change.path for change in self._checkpoints.changes(self.tree, closer)
            )
            self.tree = closer
        was_red = passes == 1 and self._work() in context.red
        while 0 < passes < max(
            context.contract.confirm, FLAKY_PASSES if was_red else 1
        ) and _all_pass(runs):
            runs = self._settle()
            passes += _all_pass(runs)
        report = GateReport(
            tree=self.tree,
            work=self._work(),
            checks=tuple(ran.check for ran in runs),
            byproducts=tuple(sorted(self.byproducts.difference(context.byproducts))),
            passes=passes,
            flaky=was_red or (passes > 0 and not _all_pass(runs)),
        )
        return guard.examine(context, report, runs)

    def was_disturbed(self, report: GateReport) -> bool:
        """Whether someone changed a file while the guard ran its reruns."""
        changes = self._checkpoints.changes(self.tree, report.tree)
        moved = {change.path for change in changes if change.before} - self.byproducts
        self._edited |= moved
        self.tree = report.tree
        return bool(moved)

    def _first_runs(self) -> list[CheckRun]:
        """Looking for bytecode lists the tree, so after an idle turn that waits until the checks pass."""
        runs = self._settle() if self.context.repeats_a_failure else []
        if not _all_pass(runs):
            return runs
        with guard.invalidate_agent_builds(self.context) as found_some:
            return self._settle() if found_some or not runs else runs

    def _settle(self) -> list[CheckRun]:
        runs, written = self._run()
        self.byproducts.update(change.path for change in written if change.before is None)
        if rewritten := {change.path for change in written} - self.byproducts:
            # A formatter changes a file once, and a report changes every time.
            forget_bytecode(self.context.workspace.root, rewritten)
            runs, written = self._run()
            self.byproducts.update(change.path for change in written)
            self._edited |= rewritten
        return runs

    def _run(self) -> tuple[list[CheckRun], list[Change]]:
        before, runs = self.tree, run_checks(self.context)
        if not self._is_known_to_write_nothing(runs):
            self.tree = self._checkpoints.snapshot()
        written = self._checkpoints.changes(before, self.tree)
        self._written.update(change.path for change in written)
        return runs, written

    def _is_known_to_write_nothing(self, runs: list[CheckRun]) -> bool:
        """The same failure on the same tree as last time, from checks that have never written: no need to look."""
        previous = self.context.previous
        if not runs and self.context.workspace.root != self.context.workspace.project.root:
            return True  # nothing ran, and nobody else writes in a copy
        if not previous or previous.tree != self.tree or self.byproducts or _all_pass(runs):
            return False
        return [ran.check.status for ran in runs] == [check.status for check in previous.checks]

    def _work(self) -> str:
        trees = self.context.trees
        counted = self._edited - (self._written & self.byproducts)
        if self.context.first is None or (
            trees.work == trees.settled and self._edited | self._written == counted
        ):
            return self.tree
        changes = self._checkpoints.changes(trees.work, self.tree) if counted else []
        return self._checkpoints.compose(
            trees.work, {c.path: c.after for c in changes if c.path in counted}
        )
