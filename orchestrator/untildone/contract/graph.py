"""The dependencies between tasks."""

import graphlib
from collections.abc import Sequence
from typing import NamedTuple

from untildone.contract.model import Task

MOST_TASKS = 2000


class Flaw(NamedTuple):
    task: Task
    problem: str
    remedy: str


def flaw_of(tasks: Sequence[Task]) -> Flaw | None:
    """The first reason why these tasks are no plan."""
    if len(tasks) > MOST_TASKS:
        return Flaw(
            tasks[MOST_TASKS],
            f"there are over {MOST_TASKS:,} tasks",
            "Split the work into several runs.",
        )
    known: dict[str, Task] = {}
    for task in tasks:
        if task.id in known:
            return Flaw(task, f"the id {task.id} is used twice", "Give each task its own id.")
        known[task.id] = task
    for task in tasks:
        if unknown := [dependency for dependency in task.dependencies if dependency not in known]:
            return Flaw(
                task,
                f"{task.id} depends on the unknown task {unknown[0]}",
                "Correct the id, or add the task.",
            )
    try:
        _sorter(tasks).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        problem = f"the dependencies form a cycle: {' -> '.join(cycle[:20])}"
        return Flaw(known[cycle[0]], problem, "Remove one of them.")
    return None


def stages(tasks: Sequence[Task]) -> list[list[Task]]:
    """The tasks in groups, each of which depends only on earlier groups."""
    position = {task.id: index for index, task in enumerate(tasks)}
    sorter, found = _sorter(tasks), []
    sorter.prepare()
    while ready := sorter.get_ready():
        found.append(
            [tasks[index] for index in sorted(position[each] for each in ready if each in position)]
        )
        sorter.done(*ready)
    return found


def _sorter(tasks: Sequence[Task]) -> "graphlib.TopologicalSorter[str]":
    return graphlib.TopologicalSorter({task.id: task.dependencies for task in tasks})
