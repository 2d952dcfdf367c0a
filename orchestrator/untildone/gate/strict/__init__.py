"""Strict proof: evidence, with no model, that the work behind a pass is real.

    work             the change, and the making of findings about it
    reading          the findings that cost no run of a check, from these pure modules:
      change           what they are given
      examples         the inputs and expected values in tests, with `examples_in_text`
      test_functions   single tests, and whether they assert anything
      fitted/          `fitted-to-tests`
      placeholders/    `placeholder`
      lost_tests       `lost-test`
    removed_code     `removed-code`, with the pure `removals`
    sensitivity      `no-failing-test` and `untested-change`
      upkeep           goals with no new behaviour, with `unclear_goals` and `upkeep_done`
    languages        the note on source that cannot be read

The rules are imported when they are first needed, because most commands need none.
"""

from msgspec.structs import replace

from untildone.core.gate_report import GateReport
from untildone.gate.guard.examined import Examined
from untildone.gate.strict import languages
from untildone.gate.strict.work import Work

_MOST_FILES_FOR_NOTES = 100  # reading more would slow a gate that did not ask for it


def examine(examined: Examined, report: GateReport) -> GateReport:
    """Return the guard's report with the findings of strict proof."""
    context, work = examined.context, Work(examined)
    if context.sets_the_baseline:
        return report
    if not context.contract.strict and len(work.paths) > _MOST_FILES_FOR_NOTES:
        return report
    if work.files or any(each.rerun.lost.describe() for each in examined.commands):
        from untildone.gate.strict import reading

        report = reading.examine(work, report)
    return _with_runs(work, report) if context.contract.strict else report


def _with_runs(work: Work, report: GateReport) -> GateReport:
    """Take the steps that run the checks again, the cheapest first."""
    from untildone.gate.strict import removed_code, sensitivity

    report = replace(report, findings=(*report.findings, *languages.notes(work)))
    for step in (removed_code.examine, sensitivity.examine):
        if report.unliftable(work.examined.context.settings.has_judge):
            break  # the gate has failed, and the next one will look
        report = step(work, report)
    return report
