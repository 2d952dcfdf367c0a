"""What plans and checklists share: one task a turn, closed on the supervisor's own evidence."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from untildone.contract.model import Criterion, Task, TaskStatus
from untildone.contract.readers.checklist import Checklist
from untildone.core import refutation
from untildone.core.parts.progress import Turn
from untildone.core.phrases import format_trials
from untildone.core.policies.tasks.board import TaskMoved, users_commands
from untildone.core.policies.tasks.policy import board_of
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.mode import Mode, ModeContext
from untildone.modes.tasks.checks import TaskCheck, as_criteria
from untildone.modes.tasks.export import export_tasks
from untildone.modes.tasks.requests import change_plan, set_phase, update_task

# With more tasks than this to check again, that happens only before the run ends.
RECHECKED_EVERY_TURN = 20
_TASKS_SHOWN = 30
_REQUESTS = {"task": update_task, "replan": change_plan, "phase": set_phase}


class TaskMode(Mode):
    """The effects common to modes that give each turn one task."""

    def variables(self, state: State) -> Mapping[str, object]:
        board, task = board_of(state), state.task
        others = [each for each in board.open if each is not task]
        return {
            "closed_tasks": len(board.tasks) - len(board.open),
            "all_tasks": len(board.tasks),
            "other_tasks": others[:_TASKS_SHOWN],
            "more_tasks": max(0, len(others) - _TASKS_SHOWN),
            "may_replan": state.settings.jobs == 1 or task is None,
            "task_goes_to_judge": bool(task and self.goes_to_judge(state, task)),
        }

    def commands(self, state: State) -> tuple[str, ...]:
        """Return only the user's commands, since a replan must not widen what the agent may run."""
        return users_commands(state.task) if state.task else ()

    def extra_checks(self, state: State) -> tuple[Criterion, ...]:
        """Return the doubted commands of the tasks that are done, each once."""
        board = board_of(state)
        done = (task for task in board.tasks if board.doubted and task.status == "done")
        checks = (check for task in done for check in as_criteria(task, task.ci_commands))
        return tuple({each.check: each for each in checks if each.check in board.doubted}.values())

    def new_task(self, text: str) -> Task:
        """Read the text as a checklist's item, so that it can end in a check."""
        if not text.strip():
            raise Invalid("--add is empty.", "Say what is to be done.")
        item = f"- [ ] {' '.join(text.split())}".encode(errors="replace")
        return replace(Checklist(item, "--add").tasks[0], line=0)

    def on_request(self, session: ModeContext, request: dict[str, Any]) -> str:
        if request["kind"] == "replan" and session.state.contract.checklist:
            raise Invalid(
                "The items of a checklist are frozen.", "If this one cannot be done, give it up."
            )
        return _REQUESTS[request["kind"]](session, request)

    def goes_to_judge(self, state: State, task: Task) -> bool:
        """Whether the task needs the judge's verdict to close."""
        raise NotImplementedError

    def publish(self, session: ModeContext) -> None:
        """Export the tasks as they stand."""
        export_tasks(session)

    def conclude(self, session: ModeContext) -> None:
        self.publish(session)

    def check(self, session: ModeContext, task: Task) -> TaskCheck:
        """Run all that must pass for the task to close, apart from the judge."""
        raise NotImplementedError

    def give_up(self, session: ModeContext, task: Task, reason: str) -> None:
        """Block a task that the agent has given up.

        Checks that pass now will not show later that it was done, so it can only recover if they
        fail, or if the judge decides it.
        """
        checked = self.check(session, task)
        if not checked.failure and refutation.is_disputed(session.state, task.id):
            self.settle(session, task, checked)  # the judge is heard before the user is
            return
        may_recover = bool(checked.failure) or self.goes_to_judge(session.state, task)
        blocked = TaskMoved(task.id, "blocked", reason, findings=checked.findings)
        session.record(replace(blocked, may_recover=may_recover))

    def look_at_blocked_tasks(self, session: ModeContext, blocked_before: frozenset[str]) -> None:
        """Close those of `blocked_before` that later changes to the tree have made pass."""
        state, board = session.state, board_of(session.state)
        is_last_look = not board.ready
        is_cheap = len(blocked_before) <= RECHECKED_EVERY_TURN
        if not (is_last_look or (is_cheap and tree_may_have_changed(state))):
            return
        for task in board.tasks:
            # The user's answer has made a task pending again, and an approval may close it.
            if task.status not in ("blocked", "pending") or task.id not in blocked_before:
                continue
            is_judged = self.goes_to_judge(state, task)
            if is_judged and not is_last_look:  # each verdict costs money
                continue
            checked = self.check(session, task)
            if checked.failure:
                continue
            if not is_judged:
                _close(session, task, checked, checked.evidence)
            elif (verdict := _ask_judge(session, task, checked)).done:
                _close(session, task, checked, _said(verdict))

    def look_at_parents(self, session: ModeContext) -> None:
        """Check each task whose subtasks this run has closed. One that passes needs no turn."""
        while parents := board_of(session.state).finished_parents:
            parent = parents[0]
            checked = self.check(session, parent)
            if checked.failure:
                is_done, evidence = False, checked.failure
            elif self.goes_to_judge(session.state, parent):
                verdict = _ask_judge(session, parent, checked)
                is_done, evidence = verdict.done, _said(verdict)
            else:
                is_done = bool(parent.ci_commands)
                evidence = checked.evidence or "its subtasks are closed, and it has no check"
            if is_done:
                _close(session, parent, checked, evidence)
            else:
                session.record(TaskMoved(parent.id, "pending", evidence, findings=checked.findings))

    def settle(self, session: ModeContext, task: Task, checked: TaskCheck) -> None:
        """Set a task's status from the result of its checks, and the judge's verdict if needed."""
        if checked.failure:
            status: TaskStatus = "blocked" if checked.cannot_run else "in_progress"
            moved = TaskMoved(task.id, status, checked.failure, findings=checked.findings)
            session.record(replace(moved, may_recover=checked.cannot_run))
        elif self.goes_to_judge(session.state, task):
            verdict = _ask_judge(session, task, checked)
            if verdict.done:
                _close(session, task, checked, _said(verdict))
            else:
                move(session, task, "in_progress", _said(verdict))
        else:
            evidence = checked.evidence or "the agent said so; the task has no check of its own"
            _close(session, task, checked, evidence)


def move(session: ModeContext, task: Task, status: TaskStatus, evidence: str) -> None:
    """Record a task's new status, and why it has it."""
    session.record(TaskMoved(task.id, status, evidence))


def _close(session: ModeContext, task: Task, checked: TaskCheck, evidence: str) -> None:
    excused = tuple(test for check in checked.checks for test in check.known_failures)
    session.record(TaskMoved(task.id, "done", evidence, known_failures=excused))


def _ask_judge(session: ModeContext, task: Task, checked: TaskCheck) -> Verdict:
    contract, gate = session.state.contract, session.state.progress.gate
    question = session.templates.render("task_question.md.j2", task=task, contract=contract)
    passed = [check for check in gate.checks if check.status == "pass"] if gate else []
    return session.ask_judge(question.strip(), (), (*checked.checks, *passed), task.id)


def _said(verdict: Verdict) -> str:
    ran = f" after it ran {format_trials(verdict.tried)}" if verdict.tried else ""
    return f"the judge {'agreed' if verdict.done else 'refused'}{ran}: {verdict.reason[:4000]}"


def tree_may_have_changed(state: State) -> bool:
    """Whether the last turn changed a file, or the user may have done so since."""
    return bool(state.lifecycle.previous_ending or (state.last_turn and state.last_turn.changed))


def current_task(state: State) -> Task | None:
    """Return the task of the last turn, if it is still in progress and waits for nothing."""
    task = state.task
    if task and task.status == "in_progress" and not board_of(state).waits_for(task):
        return task
    return None


def did_work(turn: Turn | None) -> bool:
    """Whether the turn changed a file or ended cleanly. No other turn can close a task."""
    return bool(turn and turn.reply and (turn.changed or turn.reply.is_clean))


def gave_up(state: State) -> str:
    """Return why the agent gave its task up, or "" if it awaits approval or has its answer."""
    return "" if state.progress.request or state.progress.answered else state.progress.gave_up
