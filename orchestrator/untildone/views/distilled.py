"""What a run leaves for whoever comes next, from its journal alone: no model is asked."""

import re
from collections.abc import Iterable

from untildone.core import events as on
from untildone.core.phrases import listed
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.store.codec import decode
from untildone.store.folders import RunFolder
from untildone.store.journal import Journal
from untildone.views.items import FLAKY, open_findings, proof_items, spending, task_items, title
from untildone.views.markup import bullets, prose, section
from untildone.views.result import Snapshot
from untildone.views.results_table import headline

_MOST_ENTRIES = 60
_FILES_SHOWN = 50
# The few lines that hold a lesson are found without decoding the rest, which keeps a long run's ending quick.
_MAY_TEACH = re.compile(rb'"(?:Noted"|Told"|GaveUp"|Judged"|undone": ?\[\{)')


def distilled(state: State, result: Snapshot, folder: RunFolder) -> str:
    contract, tasks = state.contract, board_of(state).tasks
    learnings, gotchas = _lessons(folder)
    learnings += [f"{task.id}: {each}" for task in tasks for each in task.learnings]
    gotchas += [f"{task.id}: {each}" for task in tasks for each in task.gotchas]
    for each in result.results:
        if each.hypothesis and each.action in ("keep", "revert"):
            lessons, fate = (learnings, "Kept") if each.action == "keep" else (gotchas, "Reverted")
            lessons.append(f"{fate}: {each.hypothesis} ({each.reason})")
    gotchas += [finding.message for finding in open_findings(result)] + (
        [FLAKY] if result.flaky else []
    )
    problem = [f"{criterion.id}: {criterion.text}" for criterion in contract.criteria]
    problem += [f"Constraint: {each}" for each in contract.constraints]
    parts = (
        f"# Distilled: {prose(contract.goal, 120)}",
        f"{title(result)}: {prose(result.reason)}. Run {result.lane}/{result.run}: {', '.join(spending(result))}.",
        section("Problem", prose(contract.goal, 4000), _list(problem, "")),
        section("Shape of the solution", _list(_solution(result))),
        section("Learnings", _list(learnings)),
        section("Gotchas", _list(gotchas)),
        section("Useful surfaces", _list(_surfaces(state))),
        section("Follow-ups", _list(_follow_ups(result))),
    )
    return "\n\n".join(parts) + "\n"


def _lessons(folder: RunFolder) -> tuple[list[str], list[str]]:
    learnings: list[str] = []
    gotchas: list[str] = []
    for line in filter(_MAY_TEACH.search, Journal(folder.journal).read()):
        recorded = decode(line)
        match event := recorded.event if isinstance(recorded, on.Relayed) else recorded:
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


def _solution(result: Snapshot) -> Iterable[str]:
    yield f"Files changed: {listed(result.files_changed, _FILES_SHOWN) or 'none'}"
    yield from (f"{task.id}: {task.title}" for task in result.tasks if task.status == "done")
    if result.metric and result.results:
        yield headline(result.metric)
    if result.verdict and result.verdict.done:
        yield f"The judge: {result.verdict.reason}"
    if result.last_message:
        yield f"The agent's own account, which proves nothing: {result.last_message}"


def _surfaces(state: State) -> Iterable[str]:
    contract = state.contract
    if contract.verify_command:
        yield f"verify: `{contract.verify_command}`"
    if contract.measure:
        yield f"measure: `{contract.measure}`"
    yield from (f"{each.kind}: {each.location} {each.notes}" for each in contract.surfaces)
    yield from (f"evidence: `{each.path or each.run}`" for each in contract.evidence)
    for task in board_of(state).tasks:
        yield from (f"{each.path or each.url}: {each.why}".rstrip(": ") for each in task.context)


def _follow_ups(result: Snapshot) -> Iterable[str]:
    for edit in result.accepted_edits:
        yield f"Review the edit to the proof that the {edit.by} accepted: {edit.message}"
    if result.withheld:
        yield f"Not in your tree: {result.withheld}"
    if result.need:
        yield result.need
    for item in (*proof_items(result), *task_items(result)):
        if item.status != "pass":
            yield f"{item.id} ({item.status}): {item.text}. {item.evidence}"


def _list(entries: Iterable[str], otherwise: str = "None recorded.") -> str:
    """Each entry once. Of very many, the first and the last."""
    distinct, half = list(dict.fromkeys(entries)), _MOST_ENTRIES // 2
    if len(distinct) > _MOST_ENTRIES:
        distinct[half:-half] = [
            f"… and {len(distinct) - _MOST_ENTRIES:,} more: see `untildone log`"
        ]
    return bullets([prose(entry, 2000) for entry in distinct]) or otherwise
