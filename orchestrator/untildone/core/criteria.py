"""Where each criterion stands, for prompts and reports alike."""

from typing import Literal

from untildone.contract.model import Contract, Record
from untildone.core.gate_report import Check, GateReport
from untildone.core.phrases import format_tests
from untildone.core.replies import Verdict


class CriterionStatus(Record, frozen=True):
    id: str
    text: str
    status: Literal["pass", "fail", "error", "pending"]
    evidence: str


def criterion_statuses(
    contract: Contract, gate: GateReport | None, verdict: Verdict | None
) -> list[CriterionStatus]:
    checks = {check.id: check for check in gate.checks} if gate else {}
    found = []
    for criterion in contract.criteria:
        if check := checks.get(criterion.id):
            found.append(
                CriterionStatus(criterion.id, criterion.text, check.status, evidence_of(check))
            )
        elif verdict and (ruling := verdict.ruling(criterion.id)):
            status: Literal["pass", "fail"] = "pass" if ruling.passed else "fail"
            found.append(
                CriterionStatus(
                    criterion.id,
                    criterion.text,
                    status,
                    f"judge: {ruling.evidence or verdict.reason}",
                )
            )
        else:
            why = (
                "the judge rules on it once the checks pass"
                if criterion.is_prose
                else "not checked yet"
            )
            found.append(CriterionStatus(criterion.id, criterion.text, "pending", why))
    return found


def evidence_of(check: Check) -> str:
    seen = f"{check.summary}, {format_tests(check.tests)}" if check.tests else check.summary
    seen += "; the test count is unavailable" if check.uncounted else ""
    return f"`{check.command}`: {seen}" if check.command else seen
