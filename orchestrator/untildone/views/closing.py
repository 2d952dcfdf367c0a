"""The closing report: the ending, the evidence, the facts, and what to do next."""

from collections.abc import Iterator
from typing import TextIO

from untildone.core.outcome import Outcome
from untildone.core.phrases import count, listed
from untildone.views import safe
from untildone.views.glance import countdown
from untildone.views.ink import Ink, colour_of
from untildone.views.items import (
    FLAKY,
    Item,
    open_findings,
    proof_items,
    spending,
    task_items,
    title,
    way_back,
)
from untildone.views.result import Snapshot
from untildone.views.results_table import table

_FILES_SHOWN = 12
_TASKS_SHOWN = 20
_RESULTS_SHOWN = 20
_OUTPUT_LINES_SHOWN = 12
_DIFF_LINES_SHOWN = 40
_WIDEST_ID = 12


def closing_report(result: Snapshot, stream: TextIO | None = None) -> str:
    """Coloured and wrapped if `stream`, where it will be printed, is a terminal."""
    ink, sections = (
        Ink(stream),
        (_headline, _accepted, _evidence, _results, _failure, _disputed, _undone, _facts, _need),
    )
    return "\n\n".join(filter(None, ("\n".join(section(result, ink)) for section in sections)))


def _headline(result: Snapshot, ink: Ink) -> Iterator[str]:
    head = title(result).upper() + (
        f" {countdown(result.waiting_until)}:" if result.waiting_until else ":"
    )
    reason = ink.wrap(safe.line(result.reason, 1000), len(head) + 1)
    yield f"{ink.paint(head, 'bold', colour_of(result.condition))} {reason}"


def _accepted(result: Snapshot, ink: Ink) -> Iterator[str]:
    if result.accepted_edits:
        yield ink.paint("The proof itself was edited. Review this:", "bold", "yellow")
    for edit in result.accepted_edits:
        yield f"  ! {ink.wrap(safe.line(edit.message, 400), 4)}"
        yield "    " + ink.wrap(
            safe.line(f"accepted by the {edit.by}: {edit.reason}".rstrip(": "), 400), 4
        )


def _evidence(result: Snapshot, ink: Ink) -> Iterator[str]:
    tasks = task_items(result)
    shown = (
        tasks
        if len(tasks) <= _TASKS_SHOWN
        else [task for task in tasks if task.status != "pass"][:_TASKS_SHOWN]
    )
    items = [
        Item(finding.weight, "guard", finding.message, "") for finding in open_findings(result)
    ]
    items += [*proof_items(result), *shown]
    status_width = max((len(item.status) for item in items), default=0)
    id_width = min(max((len(item.id) for item in items), default=0), _WIDEST_ID)
    indent = status_width + id_width + 6
    for item in items:
        text, evidence = item.brief
        status = ink.paint(item.status.ljust(status_width), colour_of(item.status))
        name = ink.paint(safe.line(item.id).ljust(id_width), "bold")
        yield f"  {status}  {name}  {ink.wrap(safe.line(text, 600), indent)}"
        if evidence:
            yield " " * indent + ink.paint(ink.wrap(safe.line(evidence, 600), indent), "dim")
    if len(shown) < len(tasks):
        yield f"  … and {count(len(tasks) - len(shown), 'more task')}: `untildone tasks` lists them all"
    if result.flaky:
        yield f"  {ink.paint(FLAKY, 'yellow')}"


def _results(result: Snapshot, ink: Ink) -> Iterator[str]:
    lines = table(result.results, result.metric, _RESULTS_SHOWN)
    yield ink.paint(ink.wrap(next(lines, ""), 0), "bold")
    yield from map(ink.cut, lines)


def _failure(result: Snapshot, ink: Ink) -> Iterator[str]:
    if check := next(
        (check for check in result.checks if check.status != "pass" and check.output), None
    ):
        yield f"The end of the output of {safe.line(check.id)}:"
        for text in safe.clean(check.output).split("\n")[-_OUTPUT_LINES_SHOWN:]:
            yield ink.paint(safe.inert(f"  | {text[:300]}".rstrip()), "dim")


def _disputed(result: Snapshot, ink: Ink) -> Iterator[str]:
    """What `approve` would accept."""
    diffs = (finding.diff for finding in open_findings(result) if result.outcome == Outcome.BLOCKED)
    if lines := safe.clean("".join(diffs)).splitlines():
        yield "The change to the proof:"
        yield from (safe.inert(f"  | {text[:300]}".rstrip()) for text in lines[:_DIFF_LINES_SHOWN])
    if len(lines) > _DIFF_LINES_SHOWN:
        yield f"  … and {count(len(lines) - _DIFF_LINES_SHOWN, 'more line')}: `untildone report` has them"


def _undone(result: Snapshot, ink: Ink) -> Iterator[str]:
    if result.undone:
        yield ink.paint(
            "Undone. If a change was yours, its command brings it back:", "bold", "yellow"
        )
    for finding in {finding.message: finding for finding in result.undone}.values():
        yield f"  ! {ink.wrap(safe.line(finding.message, 400), 4)}"
        if finding.patch:
            yield f"    {ink.paint(safe.line(way_back(finding), 1000), 'cyan')}"


def _facts(result: Snapshot, ink: Ink) -> Iterator[str]:
    if result.lane:
        yield f"Run {result.lane}/{result.run}: {', '.join(spending(result))}"
        yield f"Files changed: {ink.wrap(safe.line(listed(result.files_changed, _FILES_SHOWN), 2000), 15) or 'none'}"
    if result.delivered:
        yield f"Delivered: {ink.wrap(safe.line(result.delivered, 600), 11)}"
    if result.withheld:
        yield f"{ink.paint('Not in your tree:', 'bold', 'yellow')} {ink.wrap(safe.line(result.withheld), 18)}"
    if result.outcome == Outcome.STALLED and result.last_message and not result.need_quotes_agent:
        yield f"The agent's last words: {ink.wrap(safe.line(safe.clean(result.last_message)[-400:], 400), 24)}"
    if command := safe.inert(safe.clean(result.verify_command or "").strip()):
        # Lines stay lines, so that what is pasted means the same.
        shown = f"\n{command}".replace("\n", "\n  ") if "\n" in command else f" {command}"
        yield f"Verify it yourself:{ink.paint(shown, 'cyan')}"


def _need(result: Snapshot, ink: Ink) -> Iterator[str]:
    if result.need:
        yield ink.paint("To finish:", "bold")
        yield from (
            f"  {ink.wrap(safe.line(text, 1000), 2)}"
            for text in result.need.splitlines()
            if text.strip()
        )
