"""The parts of a report that every format shares, so that all of them tell one story."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from untildone.core.criteria import CriterionStatus, evidence_of
from untildone.core.gate_report import HIDDEN, VERIFY, Check, Finding
from untildone.core.phrases import count, format_duration, money
from untildone.core.replies import Verdict
from untildone.views.result import Snapshot

FLAKY = "The checks are flaky: they both failed and passed on the same tree."
_CHECK_TITLES = {VERIFY: "the verify command passes", HIDDEN: "the hidden check passes"}
_TASK_STATUS = {"done": "pass", "blocked": "fail", "skipped": "skipped"}


class Item(NamedTuple):
    """One thing that must hold. The status is pass, fail, error, pending or skipped."""

    status: str
    id: str
    text: str
    evidence: str
    output: str = ""
    seconds: float = 0.0

    @property
    def brief(self) -> tuple[str, str]:
        """The text and the evidence, without a text that the id already says."""
        return (self.evidence, "") if self.id in (VERIFY, "judge") else (self.text, self.evidence)


def proof_items(result: Snapshot) -> list[Item]:
    return gate_items(result.criteria, result.checks, result.verify_command, result.verdict)


def gate_items(
    criteria: Sequence[CriterionStatus],
    checks: Sequence[Check],
    verify_command: str | None,
    verdict: Verdict | None,
) -> list[Item]:
    """The criteria, the other checks, then the judge."""
    others = {check.id: check for check in checks}
    items = []
    for each in criteria:
        ran = (check.output, check.seconds) if (check := others.pop(each.id, None)) else ("", 0.0)
        items.append(Item(each.status, each.id, each.text, each.evidence, *ran))
    for check in others.values():
        title = _CHECK_TITLES.get(check.id, "the check passes")
        items.append(
            Item(check.status, check.id, title, evidence_of(check), check.output, check.seconds)
        )
    if verify_command and VERIFY not in others:
        items.append(
            Item("pending", VERIFY, _CHECK_TITLES[VERIFY], f"`{verify_command}`: not checked yet")
        )
    if verdict:
        items.append(
            Item("pass" if verdict.done else "fail", "judge", "the judge agrees", verdict.reason)
        )
    return items


def task_items(result: Snapshot) -> list[Item]:
    return [
        Item(_TASK_STATUS.get(task.status, "pending"), task.id, task.title, task.evidence)
        for task in result.tasks
    ]


def open_findings(result: Snapshot) -> list[Finding]:
    """Those that are not already told as accepted edits."""
    accepted = {edit.message for edit in result.accepted_edits}
    return [finding for finding in result.findings if finding.message not in accepted]


def title(result: Snapshot) -> str:
    return result.condition.replace("_", " ").capitalize()


def spending(result: Snapshot) -> Iterator[str]:
    yield count(result.iterations, "turn")
    yield format_duration(result.seconds)
    if result.cost_usd is not None:
        yield f"{money(result.cost_usd)} (estimated)"
    if result.tokens:
        yield f"{result.tokens:,} tokens"


def way_back(undone: Finding) -> str:
    """From the top of the tree."""
    return f"git apply {shlex.quote(undone.patch)}" if undone.patch else ""
