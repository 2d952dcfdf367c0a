"""A pull request's title and body, which is the proof, and the line of its commit status."""

from collections.abc import Iterator

from untildone.contract.model import Contract
from untildone.core.gate_report import KINDS_OF_THE_WORK
from untildone.core.outcome import Outcome
from untildone.core.parts.budget import Spend
from untildone.core.phrases import count, format_duration, money
from untildone.system.subjects import subject
from untildone.views import evidence
from untildone.views.evidence import EvidenceRow
from untildone.views.proof_text import HEADING, proof_lines
from untildone.views.reports import markdown_syntax
from untildone.views.reports.forge_text import block, inert, plain_line
from untildone.views.reports.markdown_syntax import bullets, section, table
from untildone.views.result import Result

_MARKS = {"pass": "✅", "fail": "❌", "error": "⚠️", "pending": "⏳", "skipped": "➖"}
_MOST_ITEMS = (100, 20, 5, 1)  # of each list: the first that fits the forge's limit is used
_MOST_BLOCKS = 5
_CHARACTERS_FOR_EACH_ITEM = 60  # of a diff or an output, so that these shrink with the lists


def title(contract: Contract) -> str:
    goal = contract.goal
    return plain_line(goal.partition("\n")[0] if contract.issue else subject(goal), 200)


def status_line(result: Result) -> str:
    label = "Proved" if result.outcome == Outcome.DONE else f"Not proved ({result.outcome})"
    return plain_line(f"{label}: {result.reason}", 130)


def body(
    result: Result, contract: Contract, commit: str, spend: Spend, issue: int | None, room: int
) -> str:
    """Return the body in at most `room` characters, or else its shortest form.

    `spend` is that of all runs for the pull request. Only the words here can close an issue.
    """
    opening = [_verdict(result), f"Closes #{issue}." if issue else ""]
    closing = f"<sub>{_effort(result, commit, spend)}</sub>"
    for most in _MOST_ITEMS:
        text = "\n\n".join(filter(None, (*opening, *_sections(result, contract, most), closing)))
        if len(text) <= room:
            return text
    return "\n\n".join(filter(None, (*opening, "The evidence is too long for this page.", closing)))


def _verdict(result: Result) -> str:
    reason = inert(result.reason.rstrip("."))
    if result.outcome == Outcome.DONE:
        return f"**Proved:** {reason}."
    ended = evidence.title(result).lower()
    return f"**This work is not proved.** The run stopped short ({ended}): {reason}."


def _sections(result: Result, contract: Contract, most: int) -> Iterator[str]:
    rows, limit = evidence.proof_rows(result), most * _CHARACTERS_FOR_EACH_ITEM
    if not contract.issue and contract.goes_beyond_checks:
        yield f"**Goal:** {inert(contract.goal, 4000)}"
    yield section("Evidence", *_table(rows, most), evidence.FLAKY if result.flaky else "")
    is_of_work = any(edit.kind in KINDS_OF_THE_WORK for edit in result.accepted_edits)
    accepted = (
        "Findings that were accepted" if is_of_work else "Edits to tests and other guarded files"
    )
    yield section(accepted, *_accepted_edits(result, most))
    lines = [f"**{line.label}:** {inert(line.text, 2000)}" for line in proof_lines(result.proof)]
    yield section(HEADING, bullets(lines))
    yield section("Findings", *_findings(result, most))
    known = "\n".join(result.known_failures)
    yield section("Known failures, still failing", block(known, limit=limit) if known else "")
    yield section("Tasks", *_table(evidence.task_rows(result), most))
    amendments = [inert(line, 2000) for line in evidence.history_lines(result)]
    yield section("Amendments", bullets(amendments[-most:]))
    failed = [row for row in rows if row.status != "pass" and row.output]
    for row in failed[: min(most, _MOST_BLOCKS)]:
        yield section(f"Output of {inert(row.id)}", block(row.output, limit=limit))
    if command := result.verify_command:
        # The user's own command is left exact, so that it can be pasted.
        shown = markdown_syntax.block(command, "sh") if len(command) <= 40 * most else ""
        yield section("Verify it yourself", shown, inert(result.verify_note, 1000) if shown else "")


def _table(rows: list[EvidenceRow], most: int) -> Iterator[str]:
    """Yield the table. If it must be cut, what has not passed stays."""
    kept = sorted(rows, key=lambda row: row.status == "pass")[:most] if rows[most:] else rows
    cells: list[tuple[str, ...]] = [
        (f"{_MARKS[row.status]} {row.status}", inert(row.id), inert(row.text), inert(row.evidence))
        for row in kept
    ]
    yield table(("Status", "Item", "What must hold", "Evidence"), cells)
    yield _left_out(len(rows) - most, "more row")


def _accepted_edits(result: Result, most: int) -> Iterator[str]:
    for index, edit in enumerate(result.accepted_edits[:most]):
        who = "a person" if edit.by == "user" else "the judge"
        yield f"**Accepted by {who}:** {inert(edit.message.removeprefix('approved by the user: '))}"
        if edit.reason:
            yield f"Its reason: {inert(edit.reason)}"
        if edit.diff and index < _MOST_BLOCKS:
            yield block(edit.diff, "diff", most * _CHARACTERS_FOR_EACH_ITEM)
    yield _left_out(len(result.accepted_edits) - most, "more edit")


def _findings(result: Result, most: int) -> Iterator[str]:
    findings = evidence.open_findings(result)
    yield bullets([f"**{each.weight}:** {inert(each.message)}" for each in findings[:most]])
    yield _left_out(len(findings) - most, "more finding")


def _effort(result: Result, commit: str, spend: Spend) -> str:
    parts = [count(spend.turns, "turn"), format_duration(spend.seconds)]
    if spend.usage.cost is not None:
        parts.append(f"{money(spend.usage.cost)} (estimated)")
    if spend.usage.tokens:
        parts.append(f"{spend.usage.tokens:,} tokens")
    spent = inert(", ".join(parts))
    return f"This is about commit {commit}. {spent} in all. By untildone, run {result.run}."


def _left_out(number: int, noun: str) -> str:
    return f"Left out: {count(number, noun)}." if number > 0 else ""
