"""What plans and checklists share: one task a turn, closed on the supervisor's own evidence."""

from collections.abc import Mapping
from typing import Any

from untildone.contract.model import Task, TaskStatus
from untildone.core.parts.progress import Turn
from untildone.core.policies.tasks.board import TaskMoved, users_commands
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.mode import Mode, ModeContext
from untildone.modes.tasks.checks import TaskCheck
from untildone.modes.tasks.export import export_tasks
from untildone.modes.tasks.requests import change_plan, set_phase, update_task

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

    def settle(self, session: ModeContext, task: Task, checked: TaskCheck) -> None:
        """Set a task's status from the result of its checks, and the judge's verdict if needed."""
        if checked.failure:
            move(session, task, "blocked" if checked.cannot_run else "in_progress", checked.failure)
        elif self.goes_to_judge(session.state, task):
            _settle_by_judge(session, task, checked)
        else:
            evidence = checked.evidence or "the agent said so; the task has no check of its own"
            move(session, task, "done", evidence)


def move(session: ModeContext, task: Task, status: TaskStatus, evidence: str) -> None:
    """Record a task's new status, and why it has it."""
    session.record(TaskMoved(task.id, status, evidence))


def _settle_by_judge(session: ModeContext, task: Task, checked: TaskCheck) -> None:
    contract, gate = session.state.contract, session.state.progress.gate
    question = session.templates.render("task_question.md.j2", task=task, contract=contract)
    passed = [check for check in gate.checks if check.status == "pass"] if gate else []
    verdict = session.ask_judge(question.strip(), (), (*checked.checks, *passed))
    said = f"the judge {'agreed' if verdict.done else 'refused'}: {verdict.reason[:4000]}"
    move(session, task, "done" if verdict.done else "in_progress", said)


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
