"""The closing report, as plain text: the ending, the evidence, the facts, and what to do next."""

from collections.abc import Iterator

from untildone.core.outcome import Outcome
from untildone.core.proof import VERIFY
from untildone.core.words import count
from untildone.views import safe
from untildone.views.glance import countdown
from untildone.views.items import FLAKY, Item, listed, open_findings, proof_items, spending, task_items, title
from untildone.views.result import Snapshot

_FILES_SHOWN = 12
_TASKS_SHOWN = 20
_OUTPUT_LINES_SHOWN = 12
_WIDEST_ID = 12


def closing_report(result: Snapshot) -> str:
    sections = (_headline, _accepted, _evidence, _failure, _facts, _need)
    return "\n\n".join(filter(None, ("\n".join(section(result)) for section in sections)))


def _headline(result: Snapshot) -> Iterator[str]:
    left = f" {countdown(result.waiting_until)}" if result.waiting_until else ""
    yield f"{title(result).upper()}{left}: {safe.line(result.reason, 1000)}"


def _accepted(result: Snapshot) -> Iterator[str]:
    if result.accepted_edits:
        yield "The proof itself was edited. Review this:"
    for edit in result.accepted_edits:
        yield f"  ! {safe.line(edit.message, 400)}"
        yield f"    accepted by the {edit.by}" + (f": {safe.line(edit.reason, 400)}" if edit.reason else "")


def _evidence(result: Snapshot) -> Iterator[str]:
    tasks = task_items(result)
    shown = tasks if len(tasks) <= _TASKS_SHOWN else [task for task in tasks if task.status != "pass"][:_TASKS_SHOWN]
    items = [Item(finding.weight, "guard", finding.message, "") for finding in open_findings(result)]
    items += [*proof_items(result), *shown]
    status_width = max((len(item.status) for item in items), default=0)
    id_width = min(max((len(item.id) for item in items), default=0), _WIDEST_ID)
    for item in items:
        # The names of these two say it all.
        text, evidence = (item.evidence, "") if item.id in (VERIFY, "judge") else (item.text, item.evidence)
        yield f"  {item.status:{status_width}}  {safe.line(item.id):{id_width}}  {safe.line(text, 600)}"
        if evidence:
            yield f"  {'':{status_width}}  {'':{id_width}}  {safe.line(evidence, 600)}"
    if len(shown) < len(tasks):
        yield f"  … and {count(len(tasks) - len(shown), 'more task')}: `untildone tasks` lists them all"
    if result.flaky:
        yield f"  {FLAKY}"


def _failure(result: Snapshot) -> Iterator[str]:
    if check := next((check for check in result.checks if check.status != "pass" and check.output), None):
        yield f"The end of the output of {safe.line(check.id)}:"
        for text in safe.clean(check.output).split("\n")[-_OUTPUT_LINES_SHOWN:]:
            yield safe.inert(f"  | {text[:300]}".rstrip())


def _facts(result: Snapshot) -> Iterator[str]:
    if result.lane:
        yield f"Run {result.lane}/{result.run}: {', '.join(spending(result))}"
        yield f"Files changed: {safe.line(listed(result.files_changed, _FILES_SHOWN), 2000) or 'none'}"
    if result.delivered:
        yield f"Delivered: {safe.line(result.delivered, 600)}"
    if result.outcome == Outcome.STALLED and result.last_message and "The agent asked" not in result.need:
        yield f"The agent's last words: {safe.line(safe.clean(result.last_message)[-400:], 400)}"
    if command := safe.inert(safe.clean(result.verify_command or "").strip()):
        # Lines stay lines, so that what is pasted means the same.
        yield "Verify it yourself:" + (f"\n{command}".replace("\n", "\n  ") if "\n" in command else f" {command}")


def _need(result: Snapshot) -> Iterator[str]:
    if result.need:
        yield "To finish:"
        yield from (f"  {safe.line(text, 1000)}" for text in result.need.splitlines() if text.strip())
