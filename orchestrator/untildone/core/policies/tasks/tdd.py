"""The rules of test-first order: which failing tests a task must turn green."""

from collections.abc import Sequence

from untildone.contract.model import Task
from untildone.core.policies.tasks.board import Board, RedSeen

DEFAULT_PLAN = (
    Task("red", "Write a test that fails because the goal is not met yet", phase="red"),
    Task(
        "green", "Meet the goal, so that the new test passes", phase="green", dependencies=("red",)
    ),
)


def red_tests_due(board: Board, task: Task) -> list[RedSeen]:
    """Return the red tests that must pass for `task` to close.

    Where several green tasks share one red task, only the last of them must pass its tests.
    """
    others = [each for each in board.open if each.id != task.id]
    if task.phase == "red" or (others and task.phase not in ("green", "refactor")):
        return []
    later = {
        red for each in others if each.phase == "green" for red in reds_before(board.tasks, each)
    }
    if task.phase == "green" and not task.ci_commands:
        later -= reds_before(board.tasks, task)
    return [seen for seen in board.reds if seen.task not in later]


def reds_before(tasks: Sequence[Task], green: Task) -> set[str]:
    """Return the nearest red tasks that `green` depends on, or else the last one above it."""
    by_id = {task.id: task for task in tasks}
    reached: set[str] = set()
    waiting = list(green.dependencies)
    while waiting:
        task = by_id[waiting.pop()]
        if task.id not in reached and task.phase != "red":
            waiting += task.dependencies
        reached.add(task.id)
    nearest = {name for name in reached if by_id[name].phase == "red"}
    position = list(by_id).index(green.id)
    above = [task.id for task in tasks[:position] if task.phase == "red"]
    return nearest or set(above[-1:])
