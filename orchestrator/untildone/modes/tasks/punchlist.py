"""A checklist, one item a turn. Only the supervisor writes the marks."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import DEFAULT_GOAL, Contract, Settings, Task, TaskStatus
from untildone.contract.readers.checklist import Checklist, read_checklist
from untildone.core.gate_report import SERVICE, VERIFY
from untildone.core.policies.tasks.board import CLOSED, Marked, TaskMoved
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.mode import ModeContext
from untildone.modes.tasks.base import (
    RECHECKED_EVERY_TURN,
    TaskMode,
    current_task,
    did_work,
    gave_up,
    tree_may_have_changed,
)
from untildone.modes.tasks.checks import TaskCheck, failure_of, try_commands
from untildone.modes.tree_edits import write_file
from untildone.system.secrets import redact


class Punchlist(TaskMode):
    """Reads a checklist, closes each item on its checks or the judge, and ticks it in the file."""

    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        if not contract.checklist:
            raise Invalid("Punchlist mode needs a checklist.", "Give --checklist FILE.")
        if contract.plan or contract.tasks:
            raise Invalid("Both a plan and a checklist are given.", "Keep one of them.")
        path = Path(contract.checklist)
        # Relative, so that a copy of the tree uses its own file.
        name = str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)
        goal = f"Complete every item of {name}" if contract.goal == DEFAULT_GOAL else contract.goal
        return replace(
            contract, goal=goal, checklist=name, tasks=read_checklist(cwd / name, name).tasks
        )

    def require(self, contract: Contract, settings: Settings) -> None:
        unchecked = [
            task for task in contract.tasks if task.status not in CLOSED and not task.ci_commands
        ]
        if unchecked and not settings.has_judge:
            more = f" and {len(unchecked) - 1:,} more" if unchecked[1:] else ""
            line = unchecked[0].line
            place = f"{contract.checklist}:{line}" if line else unchecked[0].title
            raise Invalid(
                f"{place}: there is no judge to decide this item{more}.",
                "Put a line - check: `COMMAND` under each, or choose a judge."
                if line
                else "End it with check: `COMMAND`, or choose a judge.",
            )

    def template(self, state: State) -> str:
        return "punchlist.md.j2"

    def goes_to_judge(self, state: State, task: Task) -> bool:
        return not task.ci_commands

    def review(self, session: ModeContext) -> None:
        state = session.state
        if state.lifecycle.previous_ending or not state.budget.calls:
            _adopt_users_marks(session)
        closed = [task for task in board_of(session.state).tasks if task.status == "done"]
        blocked = board_of(session.state).may_recover
        if item := current_task(session.state):
            self._review_item(session, item)
        self.look_at_blocked_tasks(session, blocked)
        self._reopen_what_broke(session, closed)
        self.look_at_parents(session)

    def check(self, session: ModeContext, task: Task) -> TaskCheck:
        checked = try_commands(session, task)
        return checked if checked.failure else _with_verify(session.state, task, checked)

    def _review_item(self, session: ModeContext, item: Task) -> None:
        if reason := gave_up(session.state):
            self.give_up(session, item, reason)
            return
        if did_work(session.state.last_turn):
            self.settle(session, item, self.check(session, item))
        state = session.state
        stalled = state.progress.stall.reason(state.settings.stall_after)
        still_open = current_task(state)
        if stalled and still_open:
            last_seen = still_open.evidence.partition("\n")[0]
            why = f"{stalled} ({last_seen})" if last_seen else stalled
            findings = board_of(state).findings.get(item.id, ())
            has_failed = bool(last_seen)
            session.record(TaskMoved(item.id, "blocked", why, False, findings, has_failed))

    def _reopen_what_broke(self, session: ModeContext, closed: list[Task]) -> None:
        """Rerun the checks of closed items, and reopen those that now fail."""
        state = session.state
        proved = [task for task in closed if task.ci_commands and not task.marked_by_user]
        is_cheap = len(proved) <= RECHECKED_EVERY_TURN
        if board_of(state).ready and not (is_cheap and tree_may_have_changed(state)):
            return
        results: dict[tuple[str, ...], TaskCheck] = {}
        for task in proved:
            if task.ci_commands not in results:
                results[task.ci_commands] = try_commands(session, task)
            checked = results[task.ci_commands]
            if checked.failure:
                why = f"it was closed, and has broken since: {checked.failure}"
                session.record(TaskMoved(task.id, "pending", why, findings=checked.findings))

    def publish(self, session: ModeContext) -> None:
        super().publish(session)
        checklist = _on_disk(session)
        if checklist is None:
            return
        tasks = board_of(session.state).tasks
        raw = checklist.marked(
            replace(t, evidence=redact(t.evidence)) if t.status == "blocked" else t for t in tasks
        )
        path = Path(os.path.realpath(_path(session)))
        marked = checklist if raw == checklist.raw else Checklist(raw, path.name)
        marks = _marks(marked.tasks)
        if raw != checklist.raw or marks != _last_marks(session.state):
            write_file(session, path, raw)
            session.record(Marked(marks))


def _with_verify(state: State, task: Task, checked: TaskCheck) -> TaskCheck:
    """Fail an item if the verify command or the guard fails.

    The contract's criteria may need every item, so they hold no single one back. Only a whole
    `Task N` section must also pass the file's validation commands, as it must in ralphex.
    """
    gate = state.progress.gate
    assert gate
    ids = {VERIFY, SERVICE}
    if task.is_section:
        ids.update(each.id for each in state.contract.criteria if each.text == each.check)
    verify = tuple(check for check in gate.checks if check.id in ids)
    failure = failure_of(replace(gate, checks=verify), state.settings.has_judge)
    return TaskCheck(failure=f"the verify command must pass too: {failure}") if failure else checked


def _adopt_users_marks(session: ModeContext) -> None:
    """Take over the marks that changed between starts, which are the user's."""
    if not (checklist := _on_disk(session)):
        return
    before = _last_marks(session.state)
    for listed in checklist.tasks:
        if listed.status != before.get(listed.id, "pending"):
            task = board_of(session.state).get(listed.id)
            if task and task.title == listed.title and task.status != listed.status:
                evidence = listed.evidence or "the user opened it again"
                session.record(TaskMoved(task.id, listed.status, evidence, listed.marked_by_user))


def _marks(tasks: Iterable[Task]) -> dict[str, TaskStatus]:
    return {task.id: task.status for task in tasks if task.status != "pending"}


def _last_marks(state: State) -> dict[str, TaskStatus]:
    marks = board_of(state).marks
    return _marks(state.contract.tasks) if marks is None else marks


def _path(session: ModeContext) -> Path:
    return session.workspace.cwd / (session.state.contract.checklist or "")


def _on_disk(session: ModeContext) -> Checklist | None:
    """Read the checklist, or return None if it is gone or unreadable. The run needs no file."""
    with contextlib.suppress(Invalid):
        return read_checklist(_path(session), session.state.contract.checklist or "")
    return None
