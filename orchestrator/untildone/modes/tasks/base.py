"""What plans and checklists share: one task a turn, closed only on the supervisor's own evidence."""

from collections.abc import Mapping
from typing import Any

from untildone.contract.model import Task, TaskStatus
from untildone.core.parts.progress import Turn
from untildone.core.policies.tasks.board import TaskMoved, users_commands
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.mode import Mode, ModeContext
from untildone.modes.tasks.checks import Trial
from untildone.modes.tasks.export import export_tasks
from untildone.modes.tasks.requests import change_plan, set_phase, update_task

_TASKS_SHOWN = 30


class TaskMode(Mode):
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
        """Only the user's: a replan must not widen what the agent may run."""
        return users_commands(state.task) if state.task else ()

    def on_request(self, session: ModeContext, request: dict[str, Any]) -> str:
        if request["kind"] == "replan" and session.state.contract.checklist:
            raise Invalid(
                "The items of a checklist are frozen.", "If this one cannot be done, give it up."
            )
        return {"task": update_task, "replan": change_plan, "phase": set_phase}[request["kind"]](
            session, request
        )

    def goes_to_judge(self, state: State, task: Task) -> bool:
        raise NotImplementedError

    def publish(self, session: ModeContext) -> None:
        """Write what the board says into the tree. Unlike `review`, this is for the main tree only."""
        export_tasks(session.workspace.cwd, session.state)

    def conclude(self, session: ModeContext) -> None:
        self.publish(session)

    def settle(self, session: ModeContext, task: Task, trial: Trial) -> None:
        """Move a task on the result of its checks, and on the judge's word where that is needed."""
        if trial.failure:
            move(session, task, "blocked" if trial.cannot_run else "in_progress", trial.failure)
        elif self.goes_to_judge(session.state, task):
            question = session.templates.render(
                "task_question.md.j2", task=task, contract=session.state.contract
            )
            gate = session.state.progress.gate
            passed = tuple(check for check in gate.checks if check.status == "pass") if gate else ()
            verdict = session.ask_judge(question.strip(), (), (*trial.checks, *passed))
            said = f"the judge {'agreed' if verdict.done else 'refused'}: {verdict.reason[:4000]}"
            move(session, task, "done" if verdict.done else "in_progress", said)
        else:
            move(
                session,
                task,
                "done",
                trial.evidence or "the agent said so; the task has no check of its own",
            )


def move(session: ModeContext, task: Task, status: TaskStatus, evidence: str) -> None:
    session.record(TaskMoved(task.id, status, evidence))


def task_in_hand(state: State) -> Task | None:
    """The task of the last turn, if it is still open and waits for nothing."""
    task = state.task
    return (
        task
        if task and task.status == "in_progress" and not board_of(state).waits_for(task)
        else None
    )


def did_work(turn: Turn | None) -> bool:
    """A turn that failed and touched nothing closes no task, however green its checks."""
    return bool(turn and turn.reply and (turn.changed or turn.reply.is_clean))


def gave_up(state: State) -> str:
    """Why the agent gave its task up. A wait for approval, or a reason that the user has answered, is not that."""
    return "" if state.progress.request or state.progress.answered else state.progress.gave_up
