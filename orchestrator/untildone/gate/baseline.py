"""Running the checks on the baseline of a run that has work in its tree already."""

from msgspec.structs import replace

from untildone.core.events import BaselineChecked, Trees
from untildone.core.gate_report import GateReport
from untildone.gate import guard
from untildone.gate.checks import run_checks
from untildone.gate.context import GateContext
from untildone.gate.known_failures import baseline, caveats
from untildone.workspace import tracker


def check_baseline(context: GateContext) -> BaselineChecked:
    """Run the checks with the work set aside, as the first gate would have run them."""
    checkpoints, trees = context.workspace.checkpoints, context.trees
    as_first = replace(
        context,
        trees=Trees.at_rest(trees.baseline),
        first=None,
        previous=None,
        active=lambda activity: context.active(f"{activity}, without the run's work"),
    )
    outcome = tracker.run_with_stand_ins(
        checkpoints,
        trees.disk,
        checkpoints.edits(trees.disk, trees.baseline),
        context.byproducts,
        lambda: run_checks(as_first),
    )
    guard.record_start(context, trees.baseline, outcome.result)
    baseline.record(context, trees.baseline, outcome.result)
    if context.contract.known_failures:
        caveats.warn_of_baseline(context, outcome.result)
    byproducts = checkpoints.changed_paths(trees.disk, outcome.disk) - set(context.byproducts)
    checks = tuple(ran.check for ran in outcome.result)
    report = GateReport(
        trees.baseline, trees.baseline, checks, byproducts=tuple(sorted(byproducts))
    )
    return BaselineChecked(report, tracker.settled_at(checkpoints, trees, outcome.disk))
