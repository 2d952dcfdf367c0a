"""Strict proof: evidence, with no model, that the work behind a pass is real.

work    the change, and the making of findings about it
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from untildone.core.gate_report import Finding, GateReport
from untildone.gate.guard.examined import Examined
from untildone.gate.strict import sensitivity
from untildone.gate.strict.work import Work

# These run no command, so without --strict they still give notes.
_FREE_RULES: tuple[Callable[[Work], Iterable[Finding]], ...] = ()
# These run the checks again, the cheapest first. Each may add more than findings to the report.
_COSTLY_STEPS: tuple[Callable[[Work, GateReport], GateReport], ...] = (sensitivity.examine,)


def examine(examined: Examined, report: GateReport) -> GateReport:
    """Return the guard's report with the findings of strict proof."""
    context, work = examined.context, Work(examined)
    if context.sets_the_baseline:
        return report
    found = (finding for rule in _FREE_RULES for finding in rule(work))
    report = replace(report, findings=(*report.findings, *found))
    for step in _COSTLY_STEPS if context.contract.strict else ():
        if report.unliftable(context.settings.has_judge):
            break  # the gate has failed, and the next one will look
        report = step(work, report)
    return report
