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


def owed(board: Board, task: Task) -> list[RedSeen]:
    """The red tests that must pass for `task` to close.

    Where several green tasks share one red task, each answers for its own commands, and the last for the red tests.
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
    """The nearest red tasks that `green` depends on, or else the last one above it in the plan."""
    by_id, reached, waiting = {task.id: task for task in tasks}, set(), list(green.dependencies)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += () if by_id[name].phase == "red" else by_id[name].dependencies
    above = [task.id for task in tasks[: list(by_id).index(green.id)] if task.phase == "red"]
    return {name for name in reached if by_id[name].phase == "red"} or set(above[-1:])
