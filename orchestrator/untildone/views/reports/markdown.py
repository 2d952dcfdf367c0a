"""The report as Markdown, short enough for a pull request or a job summary."""

from collections import deque
from collections.abc import Iterator

from untildone.core.phrases import count, listed
from untildone.store.folders import RunFolder
from untildone.system.text import clip
from untildone.views import evidence, proof_text, trials
from untildone.views.evidence import EvidenceRow
from untildone.views.measurements import measurement_table
from untildone.views.proof import Strength
from untildone.views.reports.markdown_syntax import block, bullets, prose, section, table, text
from untildone.views.result import RunSummary
from untildone.views.timeline import turns_of

_TURNS_SHOWN = 50
_TASKS_SHOWN = 200
_FILES_SHOWN = 50
_OUTPUTS_SHOWN = 5
_TRIALS_SHOWN = 12
_TRIAL_CHARACTERS = 1500
_MARKS = {"pass": "✅", "fail": "❌", "error": "⚠️", "pending": "⏳", "skipped": "➖"}
_MARKS |= {"closed": "✅", "kept": "✅", "reverted": "↩️", "unchanged": "➖"}


def markdown_report(result: RunSummary, folder: RunFolder | None = None) -> str:
    """Return the report of any result. Given the run's folder, it also lists the turns."""
    rows = evidence.proof_rows(result)
    failed = [row for row in rows if row.status != "pass" and row.output][:_OUTPUTS_SHOWN]
    verify = block(result.verify_command, "sh") if result.verify_command else ""
    parts = (
        f"# {evidence.title(result)}: {prose(result.reason)}",
        section(evidence.accepted_heading(result), *_accepted_edits(result)),
        bullets(_facts(result)),
        section(
            "Changed by you", bullets([prose(x, 4000) for x in evidence.history_lines(result)])
        ),
        section("To finish", *map(_need, result.need.splitlines())),
        section("Evidence", _evidence_table(rows), evidence.FLAKY if result.flaky else ""),
        section(proof_text.HEADING, strength_list(result.proof)),
        section(trials.HEADING, *_trials(rows)),
        section("Known failures, still failing", *_known_failures(result)),
        section("Refused by the sandbox", _refusals(result)),
        section("Measurements", *_measurements(result)),
        section("Guard findings", *_findings(result)),
        section("Undone", _undone(result)),
        section("Tasks", *_tasks(result)),
        *(section(f"Output of {text(row.id)}", block(row.output)) for row in failed),
        section("Verify it yourself", verify, prose(result.verify_note, 1000) if verify else ""),
        section("Turns", *_turns(folder)) if folder else "",
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def strength_list(strength: Strength | None) -> str:
    """Return the strength of a proof as a list, or "" if nothing is proved."""
    lines = proof_text.proof_lines(strength)
    return bullets(
        [f"**{label}:** {prose(words, proof_text.LONGEST_LINE)}" for label, words in lines]
    )


def _need(line: str) -> str:
    return block(line[1:-1], "sh") if evidence.is_a_command(line) else prose(line, 1000)


def _trials(rows: list[EvidenceRow]) -> Iterator[str]:
    tried = list(dict.fromkeys(each for row in rows for each in row.tried))
    tried.sort(key=lambda each: not each.is_counterexample)
    for each in tried[:_TRIALS_SHOWN]:
        yield block(clip(trials.transcript([each]), _TRIAL_CHARACTERS))
    yield _left_out(len(tried) - _TRIALS_SHOWN, "more command")


def _known_failures(result: RunSummary) -> Iterator[str]:
    if tests := result.known_failures:
        yield block("\n".join(tests[:_TASKS_SHOWN]))
    if len(tests) > _TASKS_SHOWN:
        yield f"And {len(tests) - _TASKS_SHOWN:,} more, which the JSON report lists."


def _refusals(result: RunSummary) -> str:
    refused = result.sandbox_refused
    rows: list[tuple[str, ...]] = [(text(it.action), text(it.option or "none")) for it in refused]
    return table(("A command tried to", "The option that allows it"), rows)


def _accepted_edits(result: RunSummary) -> Iterator[str]:
    for edit in result.accepted_edits:
        yield f"**Accepted by the {edit.by}:** {prose(edit.message)}"
        if edit.reason:
            yield f"Its reason: {prose(edit.reason)}"
        if edit.diff:
            yield block(edit.diff, "diff")


def _facts(result: RunSummary) -> list[str]:
    facts = {"Goal": result.goal or ""}
    if result.lane:
        facts["Run"] = f"{result.lane}/{result.run}: {', '.join(evidence.spending(result))}"
        facts["Files changed"] = listed(result.files_changed, _FILES_SHOWN) or "none"
    facts |= {"Delivered": result.delivered, "Not in your tree": result.withheld}
    return [f"**{name}:** {prose(value, 4000)}" for name, value in facts.items() if value]


def _evidence_table(rows: list[EvidenceRow]) -> str:
    cells: list[tuple[str, ...]] = [
        (f"{_MARKS[row.status]} {row.status}", text(row.id), prose(row.text), prose(row.evidence))
        for row in rows
    ]
    return table(("Status", "Item", "What must hold", "Evidence"), cells)


def _measurements(result: RunSummary) -> Iterator[str]:
    if measured := measurement_table(result.results, result.metric, _TURNS_SHOWN):
        rows = [(*map(text, cells), prose(reason)) for cells, reason in measured.rows]
        yield text(measured.headline)
        yield table((*map(text, measured.header), "why not"), rows)
        yield measured.footnote


def _findings(result: RunSummary) -> Iterator[str]:
    findings = evidence.open_findings(result)
    yield bullets([f"**{each.weight}**: {prose(each.message)}" for each in findings])
    yield from (block(each.diff, "diff") for each in findings if each.diff)


def _undone(result: RunSummary) -> str:
    entries = [f"{each.message}. {evidence.restore_command(each)}" for each in result.undone]
    return bullets([prose(entry, 1400) for entry in entries])


def _tasks(result: RunSummary) -> Iterator[str]:
    rows = evidence.task_rows(result)
    yield _evidence_table(rows[:_TASKS_SHOWN])
    yield _left_out(len(rows) - _TASKS_SHOWN, "more task")


def _turns(folder: RunFolder) -> Iterator[str]:
    last_turns = deque(enumerate(turns_of(folder)), _TURNS_SHOWN)
    first_index = last_turns[0][0] if last_turns else 0
    rows: list[tuple[str, ...]] = [
        (f"{_MARKS[turn.status]} {text(turn.label)}", prose(turn.effort), prose(turn.result))
        for _, turn in last_turns
    ]
    yield _left_out(first_index, "earlier row")
    yield table(("Turn", "The agent", "The gate"), rows)


def _left_out(number: int, noun: str) -> str:
    return f"Left out: {count(number, noun)}. The HTML report has them all." if number > 0 else ""
