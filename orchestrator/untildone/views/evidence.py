"""The rows and phrases that every report format shares, so that the formats agree."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from untildone.core.criteria import CriterionStatus, evidence_of
from untildone.core.gate_report import (
    HIDDEN,
    KINDS_OF_THE_WORK,
    SERVICE,
    STRICT_KINDS,
    VERIFY,
    Check,
    Finding,
)
from untildone.core.parts.counterexamples import Counterexample
from untildone.core.parts.revisions import Revision
from untildone.core.phrases import count, format_duration, format_trials, money
from untildone.core.replies import Verdict
from untildone.views.result import RunSummary
from untildone.views.trials import ShownTrial, trials_of

FLAKY = "The checks are flaky: they both failed and passed on the same tree."
_CHECK_TITLES = {
    VERIFY: "the verify command passes",
    HIDDEN: "the hidden check passes",
    SERVICE: "it runs while the checks do",
}
_TASK_STATUS = {"done": "pass", "blocked": "fail", "skipped": "skipped"}


class EvidenceRow(NamedTuple):
    """One thing that must hold. The status is pass, fail, error, pending or skipped."""

    status: str
    id: str
    text: str
    evidence: str
    output: str = ""
    seconds: float = 0.0
    tried: Sequence[ShownTrial] = ()  # by the judge

    @property
    def brief(self) -> tuple[str, str]:
        """The text and the evidence, leaving out a text that only repeats the id."""
        if self.id in (VERIFY, "judge"):
            return self.evidence, ""
        return self.text, self.evidence


def proof_rows(result: RunSummary) -> list[EvidenceRow]:
    """Return the rows of a result's gate."""
    rows = gate_rows(result.criteria, result.checks, result.verify_command, result.verdict)
    in_the_verdict = result.verdict and result.verdict.counterexample
    for example in result.counterexamples:
        if not (in_the_verdict and in_the_verdict.command == example.trial.command):
            rows.append(_counterexample_row(example))
    return rows


def _counterexample_row(example: Counterexample) -> EvidenceRow:
    status, text = "fail" if example.fails else "pass", "the judge's counterexample passes"
    tried = [ShownTrial(example.trial, is_counterexample=True)]
    return EvidenceRow(status, "example", text, format_trials([example.trial]), tried=tried)


def gate_rows(
    criteria: Sequence[CriterionStatus],
    checks: Sequence[Check],
    verify_command: str | None,
    verdict: Verdict | None,
) -> list[EvidenceRow]:
    """Return a row for each criterion, then for each other check, then for the judge."""
    other_checks = {check.id: check for check in checks}
    rows, trials = [], trials_of(verdict)
    for criterion in criteria:
        row = EvidenceRow(criterion.status, criterion.id, criterion.text, criterion.evidence)
        row = row._replace(tried=[each for each in trials if criterion.id in each.items])
        if check := other_checks.pop(criterion.id, None):
            row = row._replace(output=check.output, seconds=check.seconds)
        rows.append(row)
    rows += map(_check_row, other_checks.values())
    if verify_command and VERIFY not in other_checks:
        evidence = f"`{verify_command}`: not checked yet"
        rows.append(EvidenceRow("pending", VERIFY, _CHECK_TITLES[VERIFY], evidence))
    if verdict:
        status = "pass" if verdict.done else "fail"
        others = [each for each in trials if not any(each in row.tried for row in rows)]
        rows.append(EvidenceRow(status, "judge", "the judge agrees", verdict.reason, tried=others))
    return rows


def task_rows(result: RunSummary) -> list[EvidenceRow]:
    """Return a row for each task."""
    return [
        EvidenceRow(_TASK_STATUS.get(task.status, "pending"), task.id, task.title, task.evidence)
        for task in result.tasks
    ]


def finder_of(finding: Finding) -> str:
    """Return the part of the gate that made a finding, as a label."""
    return "strict" if finding.kind in STRICT_KINDS else "guard"


def open_findings(result: RunSummary) -> list[Finding]:
    """Return the findings that are not shown as accepted edits."""
    accepted = {edit.message for edit in result.accepted_edits}
    return [finding for finding in result.findings if finding.message not in accepted]


def accepted_heading(result: RunSummary) -> str:
    """Return the heading for the findings that were accepted."""
    is_of_work = any(edit.kind in KINDS_OF_THE_WORK for edit in result.accepted_edits)
    return "Findings were accepted" if is_of_work else "Guarded files were edited"


def diff_heading(findings: Sequence[Finding]) -> str:
    """Return the heading for the diffs of these findings."""
    is_of_work = any(each.diff and each.kind in KINDS_OF_THE_WORK for each in findings)
    return "The change in question" if is_of_work else "The change to guarded files"


def title(result: RunSummary) -> str:
    """Return the outcome or state as a heading: `Not done`."""
    return result.condition.replace("_", " ").capitalize()


def spending(result: RunSummary) -> Iterator[str]:
    """Yield a phrase each for the turns, time, cost and tokens spent."""
    yield count(result.iterations, "turn")
    yield format_duration(result.seconds)
    if result.cost_usd is not None:
        yield f"{money(result.cost_usd)} (estimated)"
    if result.tokens:
        yield f"{result.tokens:,} tokens"


def history_lines(result: RunSummary) -> Iterator[str]:
    """Yield a sentence for each amendment, and for a rollback that no turn has followed."""
    yield from revision_lines(result.revisions)
    if result.rolled_back_to is not None:
        moment = f"turn {result.rolled_back_to}" if result.rolled_back_to else "the start"
        yield f"Rolled back to {moment}: the work of later turns is not in the tree."


def revision_lines(revisions: Sequence[Revision]) -> Iterator[str]:
    """Yield a sentence for each amendment."""
    for revision in revisions:
        changes = "; ".join(revision.changes)
        yield f"Revision {revision.number}, amended after turn {revision.turn}: {changes}"


def is_a_command(line: str) -> bool:
    """Whether a line of `need` is one command, which must be shown whole to be pasted."""
    return bool(re.fullmatch(r"`untildone amend (?:\S+ )?--known-failure .*`", line))


def restore_command(undone: Finding) -> str:
    """Return the command that restores an undone change."""
    if undone.restore:
        return undone.restore
    return f"git apply {shlex.quote(undone.patch)}" if undone.patch else ""  # format 1


def _check_row(check: Check) -> EvidenceRow:
    text = _CHECK_TITLES.get(check.id, "the check passes")
    evidence = evidence_of(check)
    return EvidenceRow(check.status, check.id, text, evidence, check.output, check.seconds)
