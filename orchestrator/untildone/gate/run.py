"""Run the checks, the guard and strict proof on the tree. The judge is a step of its own."""

from msgspec.structs import replace

from untildone.core.gate_report import SERVICE, GateReport
from untildone.gate import guard, strict
from untildone.gate.checks import CheckRun, all_pass, run_checks
from untildone.gate.context import GateContext
from untildone.gate.guard.examined import Examined
from untildone.gate.known_failures import baseline, caveats, offer
from untildone.gate.since_start import with_start
from untildone.workspace.tracker import CheckTracker

FLAKY_PASSES = 3  # passes in a row that are needed of work that has failed the checks before


def run_gate(context: GateContext, *, continues: bool = False) -> GateReport:
    """Run the checks, and the guard if they pass.

    With `continues` it is part of the gate before it, whose commands do not run again.
    """
    if not continues:
        context.shared_runs.clear()
    if refusal := guard.standing_refusal(context):
        return refusal
    gate = _Gate(context)
    report = gate.report()
    edited_meanwhile = gate.tracker.after_guard(report.tree)
    if edited_meanwhile:  # so the checks have not passed on the files as they are now
        context.shared_runs.clear()
        report = gate.report()
    return report


def _after_guard(examined: Examined, report: GateReport) -> GateReport:
    report = with_start(examined, report)
    # As when a stop hook's agent has only answered a question.
    has_no_work = not (examined.comparison.changes or examined.context.contract.goes_beyond_checks)
    return report if has_no_work else strict.examine(examined, report)


class _Gate:
    def __init__(self, context: GateContext) -> None:
        self._context = context
        self._checkpoints = context.workspace.checkpoints
        self.tracker = CheckTracker(self._checkpoints, context.trees, context.byproducts)
        self._work_seen_at, self._last_work = ("", 0), ""

    def report(self) -> GateReport:
        """Run the checks until they fail or have passed often enough, and then the guard."""
        context, tracker = self._context, self.tracker
        runs = self._first_runs()
        passes = int(all_pass(runs))
        if passes:
            tracker.after_rehash(guard.rehash_tree(context, tracker.disk, runs))
        failed_before = passes == 1 and self._work() in context.red
        passes_needed = max(context.contract.confirm, FLAKY_PASSES if failed_before else 1)
        while 0 < passes < passes_needed and all_pass(runs):
            runs = self._run_until_settled(passes + 1)
            passes += all_pass(runs)
        runs = self._as_start(runs) if context.sets_the_baseline else self._with_offers(runs)
        report = GateReport(
            tree=tracker.disk,
            work=self._work(),
            checks=tuple(ran.check for ran in runs),
            byproducts=tuple(sorted(tracker.byproducts.difference(context.byproducts))),
            passes=passes,
            flaky=failed_before or (passes > 0 and not all_pass(runs)),
        )
        context = replace(context, byproducts=tuple(tracker.byproducts))
        return guard.examine(context, report, runs, then=_after_guard)

    def _first_runs(self) -> list[CheckRun]:
        """Run the checks, so that a pass does not rest on what the agent built."""
        # Looking for stale builds lists the tree, so after an idle turn it waits for a pass.
        runs = self._run_until_settled() if self._context.repeats_a_failure else []
        if not all_pass(runs):
            return runs
        with guard.invalidate_agent_builds(self._context) as found_some:
            if found_some:
                self._context.shared_runs.clear()
            return self._run_until_settled() if found_some or not runs else runs

    def _run_until_settled(self, passes_wanted: int = 1) -> list[CheckRun]:
        """Run the checks, and once more if they changed a file, as a formatter does."""
        context, shared = self._context, self._context.shared_runs
        known = shared.settled(self._work(), passes_wanted) if shared else {}
        runs = run_checks(context, known)
        if self.tracker.after_first_run(self._disk_after(runs)):
            runs = run_checks(context)
            self.tracker.after_second_run(self._disk_after(runs))
        if not any(ran.check.id == SERVICE for ran in runs):  # no pass outlives a failed service
            shared.add(self._work(), runs)
        return runs

    def _as_start(self, runs: list[CheckRun]) -> list[CheckRun]:
        """Keep which tests fail at the start, and say which of them cannot be excused."""
        context = self._context
        baseline.record(context, self._work(), runs)
        if not context.contract.known_failures:
            return runs
        runs = [caveats.refused_if_hopeless(context, ran) for ran in runs]
        for warning in caveats.warnings(context, runs):
            context.warn(warning)
        return runs

    def _with_offers(self, runs: list[CheckRun]) -> list[CheckRun]:
        """Give each red check the globs of known failures that would make it pass, if any."""
        tried = offer.worth_trying(self._context, runs)
        if not tried:
            return runs
        globs = {ran.command: offer.old_failures(self._context, ran) for ran in tried}
        self.tracker.after_first_run(self._checkpoints.snapshot())
        return [
            replace(ran, check=replace(ran.check, old_failures=globs.get(ran.command, ())))
            for ran in runs
        ]

    def _disk_after(self, runs: list[CheckRun]) -> str:
        if self._is_known_to_write_nothing(runs):
            return self.tracker.disk
        return self._checkpoints.snapshot()

    def _is_known_to_write_nothing(self, runs: list[CheckRun]) -> bool:
        """Whether checks that have never written have failed as last time, on the same tree."""
        if not runs and self._context.workspace.is_copy:
            return True  # nothing ran, and nobody else writes in a copy
        previous = self._context.previous
        if not previous or previous.tree != self.tracker.disk:
            return False
        if self.tracker.byproducts or all_pass(runs):
            return False
        return [ran.check.status for ran in runs] == [check.status for check in previous.checks]

    def _work(self) -> str:
        # What the checks write before the first turn joins the baseline.
        if self._context.first is None:
            return self.tracker.disk
        seen = (self.tracker.disk, len(self.tracker.byproducts))
        if seen != self._work_seen_at:  # working it out may take several calls of git
            self._work_seen_at, self._last_work = seen, self.tracker.work()
        return self._last_work
