"""A run's tasks: as a list, in the order of their dependencies, and the replans."""

import time
from collections.abc import Iterator

from untildone.contract.graph import stages
from untildone.contract.model import Task
from untildone.core.events import Event, TurnStarted
from untildone.core.phrases import count
from untildone.core.policies.tasks.board import Board, Replanned
from untildone.store.folders import RunFolder
from untildone.store.runs import select_events
from untildone.system.secrets import redact
from untildone.system.text import one_line

_MARKS = {"pending": "[ ]", "in_progress": "[>]", "done": "[x]", "blocked": "[!]", "skipped": "[-]"}


def task_list(board: Board) -> str:
    """Return each task with its status, what it waits for, and its evidence."""
    width = max(len(task.id) for task in board.tasks)
    indent = " " * (width + 6)
    lines = []
    for task in board.tasks:
        lines.append(_task_line(task, width))
        waits_for = board.waits_for(task) if task.status == "pending" else ()
        if waits_for:
            lines.append(indent + _clean(f"waits for {', '.join(waits_for)}"))
        if task.evidence:
            lines.append(indent + _clean(task.evidence))
    return "\n".join([*lines, "", _totals(board)])


def task_stages(board: Board) -> str:
    """Return the tasks in stages. The tasks of one stage do not depend on each other."""
    width = max(len(task.id) for task in board.tasks)
    lines = []
    for number, stage in enumerate(stages(board.tasks), 1):
        lines.append(f"Stage {number}")
        for task in stage:
            after = f"  <- {_clean(', '.join(task.dependencies))}" if task.dependencies else ""
            lines.append(f"  {_task_line(task, width)}{after}")
            lines += [f"{'':{width + 8}}$ {_clean(command)}" for command in task.ci_commands]
    return "\n".join([*lines, "", _totals(board)])


def task_records(board: Board) -> list[dict[str, object]]:
    """Return the tasks as `--json` gives them."""
    stage_of: dict[str, int] = {}
    for number, stage in enumerate(stages(board.tasks), 1):
        stage_of |= {task.id: number for task in stage}
    return [
        {
            "id": task.id,
            "title": redact(task.title),
            "status": task.status,
            "phase": task.phase,
            "stage": stage_of[task.id],
            "dependencies": task.dependencies,
            "validationSteps": [redact(step) for step in task.validation_steps],
            "ciCommands": [redact(command) for command in task.ci_commands],
            "files": task.files,
            "evidence": redact(task.evidence),
        }
        for task in board.tasks
    ]


def replan_records(folder: RunFolder) -> list[dict[str, object]]:
    """Return the replans as `--json` gives them."""
    return [
        {
            "turn": turn,
            "worker": worker or None,
            "at": replan.at,
            "reason": redact(replan.reason),
            "operations": [redact(operation) for operation in replan.operations],
        }
        for worker, turn, replan in _replans(folder)
    ]


def replan_log(folder: RunFolder) -> str:
    """Return each replan with its reason and operations."""
    lines = []
    for worker, turn, replan in _replans(folder):
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(replan.at))
        who = f"[{worker}] " if worker else ""
        lines.append(f"{when}, {who}turn {turn}: {_clean(replan.reason, 1000)}")
        lines += [f"  {_clean(operation, 1000)}" for operation in replan.operations]
    return "\n".join(lines) or "The plan has not changed."


def _replans(folder: RunFolder) -> Iterator[tuple[str, int, Replanned]]:
    """Yield each replan after the worker that made it and the number of that worker's turn."""
    turn_of: dict[str, int] = {}
    last_turn = 0
    kinds: tuple[type[Event], ...] = (TurnStarted, Replanned)
    for worker, event in select_events(folder, *kinds):
        if isinstance(event, TurnStarted):
            turn_of[worker] = last_turn = event.turn
        elif isinstance(event, Replanned):
            yield worker, turn_of.get(worker, last_turn), event


def _task_line(task: Task, width: int) -> str:
    phase = "" if task.phase == "none" else f" ({task.phase})"
    return f"{_MARKS[task.status]} {task.id:{width}}  {_clean(task.title)}{phase}"


def _totals(board: Board) -> str:
    totals = f"{len(board.tasks) - len(board.open)} of {count(len(board.tasks), 'task')} closed"
    if blocked := sum(task.status == "blocked" for task in board.tasks):
        totals += f", {blocked} blocked"
    return f"{totals}. Next: {board.ready[0].id}" if board.ready else f"{totals}."


def _clean(text: str, width: int = 200) -> str:
    return one_line(redact(text), width)
