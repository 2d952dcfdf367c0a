"""The status of each criterion, for prompts and reports alike."""

from typing import Literal

from untildone.contract.model import Contract, Criterion, Record
from untildone.core.gate_report import Check, GateReport
from untildone.core.phrases import format_tests, format_trials
from untildone.core.replies import Verdict

Status = Literal["pass", "fail", "error", "pending"]


class CriterionStatus(Record, frozen=True):
    """Whether one criterion holds, and what shows it."""

    id: str
    text: str
    status: Status
    evidence: str


def criterion_statuses(
    contract: Contract, gate: GateReport | None, verdict: Verdict | None
) -> list[CriterionStatus]:
    """Return the status of each of the contract's criteria, in order."""
    checks = {check.id: check for check in gate.checks} if gate else {}
    return [
        CriterionStatus(each.id, each.text, *_status(each, checks.get(each.id), verdict))
        for each in contract.criteria
    ]


def _status(
    criterion: Criterion, check: Check | None, verdict: Verdict | None
) -> tuple[Status, str]:
    if check:
        return check.status, evidence_of(check)
    if verdict and (ruling := verdict.ruling(criterion.id)):
        tried = verdict.tried_for(criterion.id)
        ran = f"ran {format_trials(tried)}: " if tried else ""
        evidence = f"judge: {ran}{ruling.evidence or verdict.reason}"
        return "pass" if ruling.passed else "fail", evidence
    if criterion.is_prose:
        return "pending", "the judge rules on it once the checks pass"
    return "pending", "not checked yet"


def evidence_of(check: Check) -> str:
    """Return a check's command and result, in one line."""
    seen = f"{check.summary}, {format_tests(check.tests)}" if check.tests else check.summary
    if check.uncounted:
        seen += "; the test count is unavailable"
    return f"`{check.command}`: {seen}" if check.command else seen
