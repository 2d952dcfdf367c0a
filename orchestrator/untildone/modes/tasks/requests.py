"""Answers `untildone agent task`, `replan` and `phase`. No request is trusted."""

from typing import Any, get_args

from untildone.contract.model import Phase, Task
from untildone.contract.readers.replan import read_operations
from untildone.core.events import GaveUp, Requested
from untildone.core.policies.tasks.board import (
    CLOSED,
    PhaseSet,
    Replanned,
    TaskAnnotated,
    TaskClaimed,
    proves_test_first,
)
from untildone.core.policies.tasks.policy import board_of
from untildone.core.policies.tasks.replan import describe, replan
from untildone.errors import Invalid
from untildone.modes.mode import ModeContext
from untildone.system.ask_before import covered
from untildone.system.secrets import redact
from untildone.system.text import one_line

_TEXT_CHARACTERS = 1000


def update_task(session: ModeContext, request: dict[str, Any]) -> str:
    """Record that the agent claims a task, gives it up, or has a lesson about it."""
    board, name = board_of(session.state), _text(request.get("id"))
    task = board.get(name)
    if task is None:
        raise Invalid(
            f"There is no task {name!r}.",
            f"This turn's task is {board.current}." if board.current else "",
        )
    status, reason = request.get("status"), _text(request.get("text"))
    learnings, gotchas = _texts(request.get("learnings")), _texts(request.get("gotchas"))
    if status not in ("done", "blocked") and not (learnings or gotchas):
        raise Invalid("There is nothing to record.", "Give done, blocked, --learning or --gotcha.")
    answer = "Recorded."
    if status == "done":
        answer = _claim(session, task)
    elif status == "blocked":
        answer = _block(session, task, reason)
    if learnings or gotchas:
        session.record(TaskAnnotated(task.id, learnings, gotchas))
    return answer


def _claim(session: ModeContext, task: Task) -> str:
    board, contract = board_of(session.state), session.state.contract
    if task.status in CLOSED:
        return f"{task.id} is closed already."
    if waits := board.waits_for(task):
        raise Invalid(
            f"{task.id} waits for {', '.join(waits)}.",
            "It gets its own turn when they have closed.",
        )
    needs_its_turn = task.status == "blocked" or contract.checklist or proves_test_first(contract)
    if task.id != board.current and needs_its_turn:
        raise Invalid(
            f"{task.id} is not this turn's task.", "It can close only after a turn of its own."
        )
    session.record(TaskClaimed(task.id))
    return f"Recorded. When your turn ends, {task.id} closes unless one of its checks fails."


def _block(session: ModeContext, task: Task, reason: str) -> str:
    if not reason:
        raise Invalid(
            "A blocked task needs a reason.",
            "Say what stands in the way, and what the user must answer.",
        )
    if task.id != board_of(session.state).current or task.status in CLOSED:
        raise Invalid(f"{task.id} is not this turn's task.", "Leave a note on it with --gotcha.")
    session.record(GaveUp(reason))
    return "Recorded. End your turn now."


def set_phase(session: ModeContext, request: dict[str, Any]) -> str:
    """Record the phase that the agent says it is in, unless `--tdd` fixes it."""
    phase, task = request.get("phase"), session.state.task
    if phase not in get_args(Phase):
        raise Invalid("There is no such phase.", f"The phases are {', '.join(get_args(Phase))}.")
    if task and proves_test_first(session.state.contract) and task.phase not in ("none", phase):
        raise Invalid(
            f"{task.id} is a task of the phase {task.phase}.",
            "The phase changes when the task closes.",
        )
    session.record(PhaseSet(phase))  # type: ignore[arg-type]
    return f"The phase is {phase}."


def change_plan(session: ModeContext, request: dict[str, Any]) -> str:
    """Apply the agent's replan, whole or not at all."""
    state, source = session.state, request.get("operations")
    if state.settings.jobs > 1 and board_of(state).current:
        raise Invalid(
            "The plan cannot change while tasks run side by side.",
            "Leave a note, or give this task up.",
        )
    reason = _text(request.get("text"))
    if not reason or not isinstance(source, str):
        raise Invalid(
            "A replan needs a reason and operations.", "See `untildone agent replan --help`."
        )
    operations = read_operations(source)
    tasks = replan(board_of(state).tasks, operations, state.contract)
    added = [task for operation in operations for task in operation.tasks]
    _require_approval(session, [command for task in added for command in task.ci_commands])
    described = tuple(one_line(describe(operation), 4000) for operation in operations)
    session.record(Replanned(reason, described, tasks))
    ready = ", ".join(task.id for task in board_of(session.state).ready[:10])
    return f"The plan has changed. Ready now: {ready or 'nothing'}."


def _require_approval(session: ModeContext, commands: list[str]) -> None:
    """Apply askBefore to new commands now, since the supervisor will run them unattended."""
    state = session.state
    for command in commands:
        matches = covered(command, state.contract.ask_before)
        if command in state.steering.approved or not matches:
            continue
        _, rule = matches[0]
        if command != one_line(command, 2000):  # the user must see all of what they approve
            raise Invalid(
                f"A command that uses `{rule}` must be one short line.", "Nothing was changed."
            )
        if command in state.steering.denied:
            raise Invalid(f"The user has refused `{command}`.", "Nothing was changed.")
        session.record(Requested(command, rule))
        raise Invalid(
            f"`{command}` needs the user's approval.",
            "Nothing was changed. End your turn, and they are asked.",
        )


def _text(value: object) -> str:
    return one_line(redact(value), _TEXT_CHARACTERS) if isinstance(value, str) else ""


def _texts(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(_text, value))) if isinstance(value, list) else ()
