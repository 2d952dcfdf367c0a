"""A run's tasks: as a list, as a path through the dependencies, and as the replans that changed them."""

import time
from collections.abc import Iterable, Iterator

from untildone.contract.graph import stages
from untildone.contract.model import Task
from untildone.core.events import Event, TurnStarted
from untildone.core.phrases import count
from untildone.core.policies.tasks.board import Board, Replanned
from untildone.system.secrets import redact
from untildone.system.text import one_line

_MARKS = {"pending": "[ ]", "in_progress": "[>]", "done": "[x]", "blocked": "[!]", "skipped": "[-]"}


def task_list(board: Board) -> str:
    width = max(len(task.id) for task in board.tasks)
    lines = []
    for task in board.tasks:
        lines.append(_line(task, width))
        waits = board.waits_for(task) if task.status == "pending" else ()
        details = [f"waits for {', '.join(waits)}" if waits else "", task.evidence]
        lines += [f"{'':{width + 6}}{_clean(detail)}" for detail in details if detail]
    return "\n".join([*lines, "", _tally(board)])


def task_path(board: Board) -> str:
    """Tasks of one stage do not depend on each other."""
    width = max(len(task.id) for task in board.tasks)
    lines = []
    for number, stage in enumerate(stages(board.tasks), 1):
        lines.append(f"Stage {number}")
        for task in stage:
            after = f"  <- {_clean(', '.join(task.dependencies))}" if task.dependencies else ""
            lines.append(f"  {_line(task, width)}{after}")
            lines += [f"{'':{width + 8}}$ {_clean(command)}" for command in task.ci_commands]
    return "\n".join([*lines, "", _tally(board)])


def task_records(board: Board) -> list[dict[str, object]]:
    stage_of = {
        task.id: number for number, stage in enumerate(stages(board.tasks), 1) for task in stage
    }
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


def replan_records(events: Iterable[Event]) -> list[dict[str, object]]:
    return [
        {
            "turn": turn,
            "at": each.at,
            "reason": redact(each.reason),
            "operations": list(map(redact, each.operations)),
        }
        for turn, each in _replans(events)
    ]


def replan_log(events: Iterable[Event]) -> str:
    lines = []
    for turn, replan in _replans(events):
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(replan.at))
        lines.append(f"{when}, turn {turn}: {_clean(replan.reason, 1000)}")
        lines += [f"  {_clean(operation, 1000)}" for operation in replan.operations]
    return "\n".join(lines) or "The plan has not changed."


def _replans(events: Iterable[Event]) -> Iterator[tuple[int, Replanned]]:
    turn = 0
    for event in events:
        if isinstance(event, TurnStarted):
            turn = event.turn
        elif isinstance(event, Replanned):
            yield turn, event


def _line(task: Task, width: int) -> str:
    phase = "" if task.phase == "none" else f" ({task.phase})"
    return f"{_MARKS[task.status]} {task.id:{width}}  {_clean(task.title)}{phase}"


def _tally(board: Board) -> str:
    parts = [f"{len(board.tasks) - len(board.open)} of {count(len(board.tasks), 'task')} closed"]
    if blocked := sum(task.status == "blocked" for task in board.tasks):
        parts.append(f"{blocked} blocked")
    return ", ".join(parts) + (f". Next: {board.ready[0].id}" if board.ready else ".")


def _clean(text: str, width: int = 200) -> str:
    return one_line(redact(text), width)
