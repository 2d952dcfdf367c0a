"""The report that a command ends with: the ending, the evidence, and what to do next."""

from collections.abc import Iterator
from typing import TextIO

from untildone.core.outcome import Outcome
from untildone.core.phrases import count, listed
from untildone.views import evidence, proof_text, sanitize
from untildone.views.evidence import EvidenceRow
from untildone.views.measurements import table_lines
from untildone.views.result import RunSummary
from untildone.views.status.cache import countdown
from untildone.views.terminal.style import Style, colour_of

_FILES_SHOWN = 12
_TASKS_SHOWN = 20
_MEASUREMENTS_SHOWN = 20
_OUTPUT_LINES_SHOWN = 12
_DIFF_LINES_SHOWN = 40
_WIDEST_ID = 12


def final_report(result: RunSummary, stream: TextIO | None = None) -> str:
    """Return the report, coloured and wrapped if it is to be printed to a terminal."""
    style = Style(stream)
    sections = (
        _headline(result, style),
        _accepted_edits(result, style),
        _evidence(result, style),
        _strength(result, style),
        _measurements(result, style),
        _failing_output(result, style),
        _counterexample(result, style),
        _edit_to_approve(result),
        _undone(result, style),
        _facts(result, style),
        _need(result, style),
    )
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _headline(result: RunSummary, style: Style) -> Iterator[str]:
    label = evidence.title(result).upper()
    if result.waiting_until:
        label += f" {countdown(result.waiting_until)}"
    reason = sanitize.line(result.reason, 1000)
    yield _labelled(style, f"{label}:", reason, "bold", colour_of(result.condition))


def _accepted_edits(result: RunSummary, style: Style) -> Iterator[str]:
    if result.accepted_edits:
        yield style.paint(f"{evidence.accepted_heading(result)}. Review this:", "bold", "yellow")
    for edit in result.accepted_edits:
        reason = f"accepted by the {edit.by}: {edit.reason}".rstrip(": ")
        yield _labelled(style, "  !", sanitize.line(edit.message, 400))
        yield _labelled(style, "   ", sanitize.line(reason, 400))


def _evidence(result: RunSummary, style: Style) -> Iterator[str]:
    tasks = evidence.task_rows(result)
    if len(tasks) > _TASKS_SHOWN:
        tasks = [task for task in tasks if task.status != "pass"][:_TASKS_SHOWN]
    findings = evidence.open_findings(result)
    rows = [
        EvidenceRow(finding.weight, evidence.finder_of(finding), finding.message, "")
        for finding in findings
    ]
    rows += [*evidence.proof_rows(result), *tasks]

    status_width = max((len(row.status) for row in rows), default=0)
    id_width = min(max((len(row.id) for row in rows), default=0), _WIDEST_ID)
    indent = status_width + id_width + 6
    for row in rows:
        text, detail = row.brief
        status = style.paint(row.status.ljust(status_width), colour_of(row.status))
        name = style.paint(sanitize.line(row.id).ljust(id_width), "bold")
        yield f"  {status}  {name}  {style.wrap(sanitize.line(text, 600), indent)}"
        if detail:
            yield " " * indent + style.paint(style.wrap(sanitize.line(detail, 600), indent), "dim")
    if left_out := len(result.tasks) - len(tasks):
        yield f"  … and {count(left_out, 'more task')}: `untildone tasks` lists them all"
    if result.flaky:
        yield f"  {style.paint(evidence.FLAKY, 'yellow')}"


def _strength(result: RunSummary, style: Style) -> Iterator[str]:
    lines = proof_text.proof_lines(result.proof)
    if lines:
        yield style.paint(f"{proof_text.HEADING}:", "bold")
    width = max((len(line.label) for line in lines), default=0)
    for label, text in lines:
        yield _labelled(
            style, f"  {label.ljust(width)} ", sanitize.line(text, proof_text.LONGEST_LINE)
        )


def _measurements(result: RunSummary, style: Style) -> Iterator[str]:
    lines = table_lines(result.results, result.metric, _MEASUREMENTS_SHOWN)
    yield style.paint(style.wrap(next(lines, ""), 0), "bold")
    yield from map(style.cut, lines)


def _failing_output(result: RunSummary, style: Style) -> Iterator[str]:
    failing = [check for check in result.checks if check.status != "pass" and check.output]
    for check in failing[:1]:
        yield f"The end of the output of {sanitize.line(check.id)}:"
        for line in sanitize.clean(check.output).split("\n")[-_OUTPUT_LINES_SHOWN:]:
            yield style.paint(_quoted(line), "dim")


def _counterexample(result: RunSummary, style: Style) -> Iterator[str]:
    tried = (each for row in evidence.proof_rows(result) for each in row.tried)
    failing = [each.trial for each in tried if each.is_counterexample and not each.trial.passed]
    for trial in failing[:1]:
        yield f"The judge's counterexample fails ({sanitize.line(trial.summary)}):"
        for line in sanitize.clean(trial.command).split("\n")[:_DIFF_LINES_SHOWN]:
            yield f"    {style.paint(sanitize.escape_ci(line), 'cyan')}"
        for line in sanitize.clean(trial.output).splitlines()[-_OUTPUT_LINES_SHOWN:]:
            yield style.paint(_quoted(line), "dim")


def _edit_to_approve(result: RunSummary) -> Iterator[str]:
    if result.outcome not in (Outcome.BLOCKED, Outcome.BUDGET):
        return
    findings = evidence.open_findings(result)
    diff = "".join(finding.diff for finding in findings)
    lines = sanitize.clean(diff).splitlines()
    if lines:
        yield f"{evidence.diff_heading(findings)}:"
        yield from map(_quoted, lines[:_DIFF_LINES_SHOWN])
    if len(lines) > _DIFF_LINES_SHOWN:
        left_out = count(len(lines) - _DIFF_LINES_SHOWN, "more line")
        yield f"  … and {left_out}: `untildone report` has them"


def _undone(result: RunSummary, style: Style) -> Iterator[str]:
    if result.undone:
        heading = "Undone. If a change was yours, its command brings it back:"
        yield style.paint(heading, "bold", "yellow")
    for finding in {finding.message: finding for finding in result.undone}.values():
        yield _labelled(style, "  !", sanitize.line(finding.message, 400))
        if command := evidence.restore_command(finding):
            yield f"    {style.paint(sanitize.line(command, 1000), 'cyan')}"


def _facts(result: RunSummary, style: Style) -> Iterator[str]:
    if result.lane:
        yield f"Run {result.lane}/{result.run}: {', '.join(evidence.spending(result))}"
        files = sanitize.line(listed(result.files_changed, _FILES_SHOWN), 2000)
        yield _labelled(style, "Files changed:", files or "none")
    if result.known_failures:
        tests = sanitize.line(listed(result.known_failures, _FILES_SHOWN), 2000)
        yield _labelled(style, "Known failures, still failing:", tests, "yellow")
    for line in evidence.history_lines(result):
        yield style.wrap(sanitize.line(line, 1000), 2)
    if result.delivered:
        yield _labelled(style, "Delivered:", sanitize.line(result.delivered, 600))
    if result.pull_request:
        yield _labelled(style, "Pull request:", sanitize.line(result.pull_request.url, 600), "bold")
    if result.withheld:
        withheld = sanitize.line(result.withheld)
        yield _labelled(style, "Not in your tree:", withheld, "bold", "yellow")
    if result.outcome == Outcome.STALLED and result.last_message and not result.need_quotes_agent:
        message = sanitize.line(sanitize.clean(result.last_message)[-400:], 400)
        yield _labelled(style, "The agent's last message:", message)
    if command := sanitize.escape_ci(sanitize.clean(result.verify_command or "").strip()):
        # Not wrapped, so that the command means the same when it is pasted.
        shown = f"\n{command}".replace("\n", "\n  ") if "\n" in command else f" {command}"
        yield f"Verify it yourself:{style.paint(shown, 'cyan')}"
        if result.verify_note:
            yield f"  {style.wrap(sanitize.line(result.verify_note, 1000), 2)}"


def _need(result: RunSummary, style: Style) -> Iterator[str]:
    if result.need:
        yield style.paint("To finish:", "bold")
    for line in result.need.splitlines():
        if evidence.is_a_command(line):
            yield f"    {style.paint(sanitize.escape_ci(sanitize.clean(line[1:-1])), 'cyan')}"
        elif line.strip():
            yield f"  {style.wrap(sanitize.line(line, 1000), 2)}"


def _labelled(style: Style, label: str, text: str, *label_styles: str) -> str:
    return f"{style.paint(label, *label_styles)} {style.wrap(text, len(label) + 1)}"


def _quoted(line: str) -> str:
    return sanitize.escape_ci(f"  | {line[:300]}".rstrip())
