"""The closing report, as plain text."""

from collections.abc import Iterator

from untildone.core.outcome import Outcome
from untildone.core.standing import evidence_of
from untildone.core.words import count, money, span
from untildone.system.text import one_line, plain
from untildone.views.result import Result

_FILES_SHOWN = 12
_OUTPUT_LINES_SHOWN = 12


def closing_report(result: Result) -> str:
    headline = [f"{result.outcome.upper().replace('_', ' ')}: {one_line(result.reason, 1000)}"]
    sections = (headline, _items(result), _failure(result), _facts(result), _need(result))
    return "\n\n".join(filter(None, ("\n".join(section) for section in sections)))


def _items(result: Result) -> Iterator[str]:
    for finding in result.findings:
        yield f"  guard    {one_line(finding.message, 400)}"
    criteria = {criterion.id for criterion in result.criteria}
    for criterion in result.criteria:
        yield f"  {criterion.status:8} {criterion.id}  {one_line(criterion.text)}"
        yield f"           {one_line(criterion.evidence, 400)}"
    for check in result.checks:
        if check.id not in criteria:
            yield f"  {check.status:8} {check.id}  {one_line(evidence_of(check), 400)}"
    for task in result.tasks:
        yield f"  {task.status:8} {task.id}  {one_line(task.title)}"
    if result.verdict:
        yield f"  {'pass' if result.verdict.done else 'fail':8} judge  {one_line(result.verdict.reason, 600)}"
    if result.flaky:
        yield "  note     the checks are flaky: they both failed and passed on the same tree"


def _failure(result: Result) -> Iterator[str]:
    if check := next((check for check in result.checks if check.status != "pass" and check.output), None):
        yield f"The end of the output of {check.id}:"
        yield from (f"  | {line[:300]}" for line in plain(check.output).splitlines()[-_OUTPUT_LINES_SHOWN:])


def _facts(result: Result) -> Iterator[str]:
    if result.lane:
        spent = [count(result.iterations, "turn"), span(result.seconds)]
        spent += [f"{money(result.cost_usd)} (estimated)"] if result.cost_usd is not None else []
        spent += [f"{result.tokens:,} tokens"] if result.tokens else []
        yield f"Run {result.lane}/{result.run}: {', '.join(spent)}"
        names = ", ".join(one_line(path) for path in result.files_changed[:_FILES_SHOWN])
        more = len(result.files_changed) - _FILES_SHOWN
        yield f"Files changed: {names or 'none'}{f' and {more:,} more' if more > 0 else ''}"
    if result.delivered:
        yield f"Delivered: {one_line(result.delivered, 600)}"
    if result.verify_command:
        yield f"Verify it yourself: {one_line(result.verify_command, 600)}"
    if result.outcome == Outcome.STALLED and result.last_message and "The agent asked" not in result.need:
        yield f"The agent's last words: {one_line(result.last_message[-400:], 400)}"


def _need(result: Result) -> Iterator[str]:
    if result.need:
        yield "To finish:"
        yield from (f"  {one_line(line, 1000)}" for line in result.need.splitlines() if line.strip())
