"""A commit's message: its subject, what changed, and what proved it."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from untildone.core.accepted_edits import accepted_edits
from untildone.core.criteria import criterion_statuses, evidence_of
from untildone.core.gate_report import HIDDEN, KINDS_OF_THE_WORK, Check
from untildone.core.parts.batches import Batch
from untildone.core.phrases import green_start_proof, listed
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.loop.delivery.portion import Portion
from untildone.system.references import without_references
from untildone.system.secrets import redact
from untildone.system.subjects import WIDTH, subject
from untildone.system.text import one_line, plain
from untildone.workspace.commit_plan import CommitPlan

SIGNATURE = " by untildone, run "  # on the last line, before the run's id
PROVED = f"Proved{SIGNATURE}"
NOT_PROVED = "This work is not proved"
_VERBS = {"all": "Proved", "closed": "Committed", "unproved": "Delivered"}
_MOST_ITEMS = 30
_ITEM_CHARACTERS = 400
_PARAGRAPH_CHARACTERS = 2000


def message(state: State, portion: Portion, plan: CommitPlan) -> str:
    """Return the message for a commit of `portion`. It has no secret, and no hidden check."""
    batch = portion.batch
    title = batch.closed[0].title if batch else _title(state)
    first_line = subject(title, "WIP: " if portion.scope == "unproved" else "")
    parts = [first_line]
    if not first_line.endswith(_line(title, _PARAGRAPH_CHARACTERS).removesuffix(".")):
        parts.append(_paragraph(title))
    if portion.scope == "unproved":
        parts.append(_paragraph(_why_unproved(state)))
    elif batch:
        parts.append(_paragraph(f"Toward the goal: {_goal(state)}"))
    parts.append(_section("Changed", _changed_files(portion, plan)))
    parts += _about_batch(state, batch, portion.shared) if batch else _about_run(state, portion)
    if left_in := state.progress.batches.left_in:
        text = f"It includes edits for a task that was given up, in {listed(left_in)}."
        parts.append(_paragraph(text))
    revisions = state.revisions.applied
    amendments = (f"revision {each.number}: {'; '.join(each.changes)}" for each in revisions)
    parts.append(_section("Amendments", amendments))
    parts.append(f"{_VERBS[portion.scope]}{SIGNATURE}{state.start.run}.")
    text = "\n\n".join(filter(None, parts)) + "\n"
    return without_references(text) if state.settings.pr or state.contract.issue else text


def _goal(state: State) -> str:
    """Return the goal. Of an issue, that is its title."""
    goal = state.contract.goal
    return goal.partition("\n")[0] if state.contract.issue else goal


def _title(state: State) -> str:
    point = state.settings.starts_from
    if point and point.merge and not state.delivery.count:
        return f"Merge the base into {state.settings.branch}"
    return f"Revise: {_goal(state)}" if point and point.tip else _goal(state)


def _why_unproved(state: State) -> str:
    ending = state.lifecycle.ending
    how = f"ended {ending.outcome}: {ending.reason.rstrip('.')}" if ending else "was cut short"
    return f"{NOT_PROVED}. The run {how}."


def _changed_files(portion: Portion, plan: CommitPlan) -> Iterator[str]:
    new = {change.path for change in portion.work.changes if change.before is None}
    for path, entry in sorted((plan.entries | plan.entangled).items()):
        if entry is None:
            yield f"{path} (deleted)"
        else:
            yield f"{path} (new)" if path in new else path


def _about_batch(state: State, batch: Batch, shared: Sequence[str]) -> Iterator[str]:
    proof = [
        f"{closed.task} ({closed.title}): {closed.evidence}" if closed.task else closed.evidence
        for closed in batch.closed
    ]
    if not any(proof):
        return
    waiting, gate = state.progress.batches.waiting, state.progress.gate
    if gate and len(waiting) == 1 and state.settings.jobs == 1:  # else it saw another tree
        proof += [_check(check) for check in gate.checks if check.status == "pass"]
    yield _section("Proof", proof)
    yield from _exceptions(state, (closed.task for closed in batch.closed))
    if given_up := [each.task for each in waiting if each.given_up and each.turn < batch.turn]:
        yield _paragraph(f"It was checked beside the unfinished task {listed(given_up)}.")
    if shared:
        yield _paragraph(f"It includes other work of the run, in {listed(shared)}.")


def _about_run(state: State, portion: Portion) -> Iterator[str]:
    is_proved = portion.scope == "all"
    yield _section("Proof" if is_proved else "The last checks", _proof(state, is_proved))
    tasks = board_of(state).tasks
    yield from _exceptions(state, (task.id for task in tasks))
    closed = (task for task in tasks if task.status == "done" and task.evidence)
    yield _section("Closed tasks", (f"{t.id} ({t.title}): {t.evidence}" for t in closed))
    skipped = (task for task in tasks if task.status == "skipped")
    yield _section("Skipped tasks", (f"{task.id} ({task.title})" for task in skipped))
    still_open = board_of(state).open
    yield _section("Open tasks", (f"{t.id} ({t.title}): {t.status}" for t in still_open))


def _proof(state: State, is_proved: bool) -> Iterator[str]:
    gate, verdict = state.progress.gate, state.progress.verdict
    texts = {criterion.id: criterion.text for criterion in state.contract.criteria}
    yield from (_check(check) for check in (gate.checks if gate else ()) if check.id not in texts)
    for each in criterion_statuses(state.contract, gate, verdict):
        yield f"{each.id} ({each.text}): {each.evidence}"
    if verdict:
        yield f"the judge {'agreed' if verdict.done else 'refused'}: {verdict.reason}"
    if not is_proved:
        return
    yield state.policy.achievement(state)
    if state.green_at_start and not verdict:
        yield green_start_proof(gate)
    if state.progress.flaky:
        yield "the checks are flaky: they have both passed and failed on one tree"


def _exceptions(state: State, tasks: Iterable[str]) -> Iterator[str]:
    """Yield the sections on what the checks let through, and a reviewer should look at."""
    gate, of_tasks = state.progress.gate, board_of(state).known_failures
    excused = [*(gate.known_failures if gate else ())]
    excused += (test for task in tasks for test in of_tasks.get(task, ()))
    yield _section("Known failures, which were excused", dict.fromkeys(excused))
    yield _section("Edits to tests and other guarded files", _findings(state, of_the_work=False))
    yield _section("Findings on the work", _findings(state, of_the_work=True))


def _findings(state: State, of_the_work: bool) -> Iterator[str]:
    gate = state.progress.gate
    if gate is None:
        return
    wanted = (each for each in gate.findings if (each.kind in KINDS_OF_THE_WORK) == of_the_work)
    gate = replace(gate, findings=tuple(wanted))
    accepted = list(accepted_edits(gate, state.progress.verdict, state.steering.approved))
    for edit in accepted:
        why = f" ({edit.reason})" if edit.reason else ""
        yield f"accepted by the {edit.by}{why}: {edit.message}"
    for finding in gate.weighing("judgeable", "refused"):
        if all(finding.message != edit.message for edit in accepted):
            yield f"not accepted so far: {finding.message}"


def _check(check: Check) -> str:
    if check.id == HIDDEN:
        return f"the hidden check {'passed' if check.status == 'pass' else 'failed'}"
    return evidence_of(check) if check.command else f"{check.id}: {evidence_of(check)}"


def _section(title: str, items: Iterable[str]) -> str:
    """Return a titled list, or "" if it is empty. Items are not wrapped, as they hold commands."""
    rest = filter(None, items)
    lines = [f"- {_line(item)}" for item in islice(rest, _MOST_ITEMS)]
    if more := sum(1 for _ in rest):
        lines.append(f"- and {more:,} more")
    return "\n".join([f"{title}:", *lines]) if lines else ""


def _paragraph(text: str) -> str:
    line = _line(text, _PARAGRAPH_CHARACTERS)
    return textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False)


def _line(text: str, limit: int = _ITEM_CHARACTERS) -> str:
    return one_line(redact(plain(text)), limit)
