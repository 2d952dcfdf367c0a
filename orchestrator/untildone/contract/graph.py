"""The dependencies between tasks."""

import graphlib
from collections.abc import Sequence
from typing import NamedTuple

from untildone.contract.model import Task

MOST_TASKS = 2000


class Flaw(NamedTuple):
    """What is wrong with a plan, and the task where it shows."""

    task: Task
    problem: str
    remedy: str


def flaw_of(tasks: Sequence[Task]) -> Flaw | None:
    """Return the first reason why these tasks are not a valid plan."""
    if len(tasks) > MOST_TASKS:
        problem = f"there are over {MOST_TASKS:,} tasks"
        return Flaw(tasks[MOST_TASKS], problem, "Split the work into several runs.")
    known: dict[str, Task] = {}
    for task in tasks:
        if task.id in known:
            return Flaw(task, f"the id {task.id} is used twice", "Give each task its own id.")
        known[task.id] = task
    for task in tasks:
        for dependency in task.dependencies:
            if dependency not in known:
                problem = f"{task.id} depends on the unknown task {dependency}"
                return Flaw(task, problem, "Correct the id, or add the task.")
    try:
        _sorter(tasks).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        problem = f"the dependencies form a cycle: {' -> '.join(cycle[:20])}"
        return Flaw(known[cycle[0]], problem, "Remove one of them.")
    return None


def stages(tasks: Sequence[Task]) -> list[list[Task]]:
    """Return the tasks in groups, each of which depends only on earlier groups."""
    position = {task.id: index for index, task in enumerate(tasks)}
    groups = []
    sorter = _sorter(tasks)
    sorter.prepare()
    while ready := sorter.get_ready():
        indexes = sorted(position[task_id] for task_id in ready if task_id in position)
        groups.append([tasks[index] for index in indexes])
        sorter.done(*ready)
    return groups


def _sorter(tasks: Sequence[Task]) -> "graphlib.TopologicalSorter[str]":
    return graphlib.TopologicalSorter({task.id: task.dependencies for task in tasks})
