"""What a run leaves in `distilled.md` for whoever comes next. No model is asked."""

from collections.abc import Iterable, Iterator

from untildone.core import events as on
from untildone.core.gate_report import KINDS_OF_THE_WORK
from untildone.core.phrases import listed
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.store.folders import RunFolder
from untildone.store.runs import select_events
from untildone.views import evidence
from untildone.views.measurements import metric_line
from untildone.views.reports.markdown_syntax import bullets, prose, section
from untildone.views.result import RunSummary

_MOST_ENTRIES = 60
_FILES_SHOWN = 50
_EVENTS_WITH_LESSONS = (on.Noted, on.Told, on.GaveUp, on.Judged, on.TurnEnded)


def lessons_report(state: State, result: RunSummary, folder: RunFolder) -> str:
    """Return the problem, the solution, what was learnt and what is left, as Markdown."""
    contract = state.contract
    learnings, gotchas = _lessons_in_journal(folder)
    for task in board_of(state).tasks:
        learnings += [f"{task.id}: {each}" for each in task.learnings]
        gotchas += [f"{task.id}: {each}" for each in task.gotchas]
    for row in result.results:
        if row.hypothesis and row.action == "keep":
            learnings.append(f"Kept: {row.hypothesis} ({row.reason})")
        elif row.hypothesis and row.action == "revert":
            gotchas.append(f"Reverted: {row.hypothesis} ({row.reason})")
    gotchas += [finding.message for finding in evidence.open_findings(result)]
    if result.flaky:
        gotchas.append(evidence.FLAKY)

    problem = [f"{criterion.id}: {criterion.text}" for criterion in contract.criteria]
    problem += [f"Constraint: {each}" for each in contract.constraints]
    ending = f"{evidence.title(result)}: {prose(result.reason)}."
    spent = ", ".join(evidence.spending(result))
    parts = (
        f"# Distilled: {prose(contract.goal, 120)}",
        f"{ending} Run {result.lane}/{result.run}: {spent}.",
        section("Problem", prose(contract.goal, 4000), _short_list(problem, if_empty="")),
        section("Shape of the solution", _short_list(_solution(result))),
        section("Learnings", _short_list(learnings)),
        section("Gotchas", _short_list(gotchas)),
        section("Useful surfaces", _short_list(_surfaces(state))),
        section("Follow-ups", _short_list(_follow_ups(result))),
    )
    return "\n\n".join(parts) + "\n"


def _lessons_in_journal(folder: RunFolder) -> tuple[list[str], list[str]]:
    """Return the learnings and the gotchas of the run and its workers."""
    learnings: list[str] = []
    gotchas: list[str] = []
    for _, event in select_events(folder, *_EVENTS_WITH_LESSONS):
        match event:
            case on.Noted():
                learnings.append(event.text)
            case on.Told():
                learnings.append(f"The user said: {event.text}")
            case on.GaveUp():
                gotchas.append(f"The agent gave up: {event.reason}")
            case on.Judged(verdict=verdict) if verdict and not verdict.done:
                gotchas.append(f"The judge refused: {verdict.reason}")
            case on.TurnEnded():
                gotchas += [finding.message for finding in event.undone]
    return learnings, gotchas


def _solution(result: RunSummary) -> Iterator[str]:
    yield f"Files changed: {listed(result.files_changed, _FILES_SHOWN) or 'none'}"
    yield from (f"{task.id}: {task.title}" for task in result.tasks if task.status == "done")
    if result.metric and result.results:
        yield metric_line(result.metric)
    if result.verdict and result.verdict.done:
        yield f"The judge: {result.verdict.reason}"
    if result.last_message:
        yield f"The agent's own account, which proves nothing: {result.last_message}"


def _surfaces(state: State) -> Iterator[str]:
    contract = state.contract
    if contract.verify_command:
        yield f"verify: `{contract.verify_command}`"
    if contract.measure:
        yield f"measure: `{contract.measure}`"
    yield from (f"{each.kind}: {each.location} {each.notes}" for each in contract.surfaces)
    yield from (f"evidence: `{each.path or each.run}`" for each in contract.evidence)
    for task in board_of(state).tasks:
        yield from (f"{each.path or each.url}: {each.why}".rstrip(": ") for each in task.context)


def _follow_ups(result: RunSummary) -> Iterator[str]:
    for edit in result.accepted_edits:
        what = "finding" if edit.kind in KINDS_OF_THE_WORK else "edit to guarded files"
        yield f"Review the {what} that the {edit.by} accepted: {edit.message}"
    if result.withheld:
        yield f"Not in your tree: {result.withheld}"
    if result.need:
        yield result.need
    for row in (*evidence.proof_rows(result), *evidence.task_rows(result)):
        if row.status != "pass":
            yield f"{row.id} ({row.status}): {row.text}. {row.evidence}"


def _short_list(entries: Iterable[str], if_empty: str = "None recorded.") -> str:
    """List each entry once. Of very many, list the first and the last."""
    distinct = list(dict.fromkeys(entries))
    left_out = len(distinct) - _MOST_ENTRIES
    if left_out > 0:
        half = _MOST_ENTRIES // 2
        distinct[half:-half] = [f"… and {left_out:,} more: see `untildone log`"]
    return bullets([prose(entry, 2000) for entry in distinct]) or if_empty
