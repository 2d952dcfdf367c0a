"""The edits to guarded files that were let through, for reports and commit messages."""

from collections.abc import Iterator, Sequence
from typing import Literal

from untildone.contract.model import Record
from untildone.core.gate_report import PROOF, Finding, GateReport
from untildone.core.replies import Verdict


class AcceptedEdit(Record, frozen=True):
    """A change to guarded files that the judge or the user accepted."""

    by: Literal["judge", "user"]
    message: str
    paths: Sequence[str] = ()
    reason: str = ""
    diff: str = ""
    kind: str = "unknown"  # of the finding


def accepted_edits(
    gate: GateReport, verdict: Verdict | None, approved: Sequence[str]
) -> Iterator[AcceptedEdit]:
    """Yield the gate's findings that the user has `approved`, or that the verdict accepts."""
    on_edits = verdict and verdict.ruling(PROOF)
    for finding in gate.findings:
        if finding.key and finding.key in approved:
            yield _accepted(finding, "user", "")
        elif finding.weight == "judgeable" and on_edits and on_edits.passed:
            yield _accepted(finding, "judge", on_edits.evidence)


def _accepted(finding: Finding, by: Literal["judge", "user"], reason: str) -> AcceptedEdit:
    return AcceptedEdit(by, finding.message, finding.paths, reason, finding.diff, finding.kind)
