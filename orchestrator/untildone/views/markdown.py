"""The report as Markdown, short enough for a pull request or a job summary."""

from collections import deque
from collections.abc import Iterable

from untildone.core.phrases import count, listed
from untildone.store.folders import RunFolder
from untildone.views.chapter import Chapter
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
from untildone.views.markup import block, bullets, prose, section, table, text
from untildone.views.result import Snapshot
from untildone.views.results_table import comparison
from untildone.views.timeline import chapters_of

_TURNS_SHOWN = 50
_TASKS_SHOWN = 200
_FILES_SHOWN = 50
_OUTPUTS_SHOWN = 5
_MARKS = {"pass": "✅", "fail": "❌", "error": "⚠️", "pending": "⏳", "skipped": "➖"}
_MARKS |= {"closed": "✅", "kept": "✅", "reverted": "↩️", "unchanged": "➖"}


def markdown(result: Snapshot, folder: RunFolder | None = None) -> str:
    """Of any result, also a refusal's or `check`'s. With the run's `folder`, its turns are listed too."""
    items, tasks = proof_items(result), task_items(result)
    failed = [item for item in items if item.status != "pass" and item.output][:_OUTPUTS_SHOWN]
    findings = [f"**{each.weight}**: {prose(each.message)}" for each in open_findings(result)]
    parts = (
        f"# {title(result)}: {prose(result.reason)}",
        section("The proof itself was edited", *_accepted(result)),
        bullets(_facts(result)),
        section("To finish", *(prose(line, 1000) for line in result.need.splitlines())),
        section("Evidence", _table(items), FLAKY if result.flaky else ""),
        section("Measurements", *_measurements(result)),
        section(
            "Guard findings",
            bullets(findings),
            *(block(each.diff, "diff") for each in open_findings(result) if each.diff),
        ),
        section(
            "Undone",
            bullets([prose(f"{each.message}. {way_back(each)}", 1400) for each in result.undone]),
        ),
        section(
            "Tasks", _table(tasks[:_TASKS_SHOWN]), _left_out(len(tasks) - _TASKS_SHOWN, "more task")
        ),
        *(section(f"Output of {text(item.id)}", block(item.output)) for item in failed),
        section(
            "Verify it yourself",
            block(result.verify_command, "sh") if result.verify_command else "",
        ),
        section("Turns", *_turns(chapters_of(folder) if folder else ())),
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def _accepted(result: Snapshot) -> Iterable[str]:
    for edit in result.accepted_edits:
        yield f"**Accepted by the {edit.by}:** {prose(edit.message)}"
        yield edit.reason and f"Its reason: {prose(edit.reason)}"
        yield edit.diff and block(edit.diff, "diff")


def _facts(result: Snapshot) -> list[str]:
    facts = {"Goal": result.goal or ""}
    if result.lane:
        facts["Run"] = f"{result.lane}/{result.run}: {', '.join(spending(result))}"
        facts["Files changed"] = listed(result.files_changed, _FILES_SHOWN) or "none"
    facts |= {"Delivered": result.delivered, "Not in your tree": result.withheld}
    return [f"**{name}:** {prose(value, 4000)}" for name, value in facts.items() if value]


def _table(items: list[Item]) -> str:
    rows = [
        (f"{_MARKS[it.status]} {it.status}", text(it.id), prose(it.text), prose(it.evidence))
        for it in items
    ]
    return table(("Status", "Item", "What must hold", "Evidence"), list(rows))


def _measurements(result: Snapshot) -> Iterable[str]:
    if compared := comparison(result.results, result.metric, _TURNS_SHOWN):
        rows = [(*map(text, cells), prose(why)) for cells, why in compared.rows]
        yield text(compared.headline)
        yield table((*map(text, compared.header), "why not"), rows)
        yield compared.footnote


def _turns(chapters: Iterable[Chapter]) -> tuple[str, str]:
    last = deque(enumerate(chapters), _TURNS_SHOWN)
    rows = [
        (f"{_MARKS[each.status]} {text(each.label)}", prose(each.effort), prose(each.result))
        for _, each in last
    ]
    return _left_out(last[0][0] if last else 0, "earlier row"), table(
        ("Turn", "The agent", "The gate"), list(rows)
    )


def _left_out(number: int, noun: str) -> str:
    return f"Left out: {count(number, noun)}. The HTML report has them all." if number > 0 else ""
