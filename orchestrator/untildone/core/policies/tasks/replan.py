"""Applies a replan: whole or not at all, and never weakening the user's own checks."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from untildone.contract.graph import flaw_of
from untildone.contract.model import Contract, Operation, Phase, Task
from untildone.core.policies.tasks.board import CLOSED, proves_test_first, users_commands
from untildone.errors import Invalid

T = TypeVar("T")


class _Refused(Exception):
    """An operation breaks a rule. The message says which."""


def replan(
    tasks: tuple[Task, ...], operations: Sequence[Operation], contract: Contract
) -> tuple[Task, ...]:
    """Return the plan after all of `operations`. Raises `Invalid`."""
    plan = _EditedPlan(tasks, contract)
    for number, operation in enumerate(operations, 1):
        try:
            plan.apply(operation)
        except _Refused as refused:
            raise Invalid(
                f"Operation {number} ({operation.verb}): {refused}.", "Nothing was changed."
            ) from None
    if flaw := flaw_of(plan.tasks):
        raise Invalid(f"After this replan {flaw.problem}.", "Nothing was changed.")
    if not plan.tasks:
        raise Invalid("After this replan there would be no task.", "Nothing was changed.")
    return tuple(plan.tasks)


def describe(operation: Operation) -> str:
    """Return an operation in one line, for the log."""
    targets = ", ".join(operation.targets)
    if operation.verb == "reorder":
        return f"reorder {targets}: after {', '.join(operation.dependencies) or 'nothing'}"
    link = {"replace": "with", "split": "into", "merge": "into"}.get(operation.verb, "")
    brought = "; ".join(
        f"{task.id} ({task.title})" + "".join(f" `{command}`" for command in task.ci_commands)
        for task in operation.tasks
    )
    return " ".join(filter(None, [operation.verb, targets, link, brought]))


class _EditedPlan:
    """The tasks while the operations of one replan are applied to them."""

    def __init__(self, tasks: tuple[Task, ...], contract: Contract) -> None:
        self.tasks = list(tasks)
        self._is_test_first = proves_test_first(contract)
        self._users_steps = {step for task in contract.tasks for step in task.validation_steps}

    def apply(self, operation: Operation) -> None:
        old = [self._open(target) for target in operation.targets]
        new = [replace(task, agent_commands=task.ci_commands, line=0) for task in operation.tasks]
        taken = {task.id for task in self.tasks}.difference(operation.targets)
        for task in new:
            if task.id in taken:
                raise _Refused(f"the id {task.id} is in use")
            taken.add(task.id)
        if operation.verb == "insert":
            self.tasks += new
        elif operation.verb == "reorder":
            self._depend(old[0].id, operation.dependencies)
        elif operation.verb == "remove":
            self._remove(old[0])
        else:
            self._substitute(old, new)
        for first, then in operation.blocks:
            self._depend(then, (*self._open(then).dependencies, first))

    def _open(self, task_id: str) -> Task:
        task = next((task for task in self.tasks if task.id == task_id), None)
        if task is None:
            raise _Refused(f"there is no task {task_id}")
        if task.status in CLOSED:
            raise _Refused(f"{task_id} is {task.status}, and a closed task cannot change")
        return task

    def _depend(self, task_id: str, dependencies: Iterable[str]) -> None:
        changed = replace(self._open(task_id), dependencies=_unique(dependencies))
        self.tasks = [changed if task.id == task_id else task for task in self.tasks]

    def _rewire(self, gone: set[str], instead: tuple[str, ...]) -> None:
        """Make the tasks that depend on those `gone` depend on `instead`."""
        for task in list(self.tasks):
            if task.id in gone or gone.isdisjoint(task.dependencies):
                continue
            rewired: list[str] = []
            for dependency in task.dependencies:
                rewired += instead if dependency in gone else [dependency]
            if _unique(rewired) != task.dependencies:
                self._depend(task.id, rewired)

    def _remove(self, task: Task) -> None:
        if task.status not in ("pending", "blocked"):
            raise _Refused(
                f"{task.id} is in progress, and only a pending or blocked task can be removed"
            )
        if users_commands(task) or self._steps_of_user(task):
            raise _Refused(
                f"{task.id} has checks that the user wrote; "
                "replace, split and merge carry them over"
            )
        if self._is_test_first and task.phase == "red":
            raise _Refused(f"{task.id} is a red task, and this run proves that tests come first")
        self._rewire({task.id}, task.dependencies)
        self.tasks.remove(task)

    def _substitute(self, old: list[Task], new: list[Task]) -> None:
        """Replace tasks. The last new one comes after the others, and gets the old checks."""
        gone = {task.id for task in old}
        needs = [
            dependency for task in old for dependency in task.dependencies if dependency not in gone
        ]
        *parts, last = (_in_place_of(task, old, needs) for task in new)
        last = replace(
            last, dependencies=_unique([*last.dependencies, *(part.id for part in parts)])
        )
        self._rewire(gone, (last.id,))
        place = min(index for index, task in enumerate(self.tasks) if task.id in gone)
        self.tasks = [task for task in self.tasks if task.id not in gone]
        self.tasks[place:place] = [*parts, self._with_old_checks(last, old)]

    def _with_old_checks(self, last: Task, old: list[Task]) -> Task:
        commands = _unique(command for task in old for command in users_commands(task))
        steps = _unique(step for task in old for step in self._steps_of_user(task))
        judged = [task for task in old if self._steps_of_user(task) and not users_commands(task)]
        if commands and judged:
            raise _Refused(
                f"{judged[0].id} has no command, "
                "so the others' commands cannot stand in for its steps"
            )
        return replace(
            last,
            phase=self._phase(old) if commands or steps or self._is_test_first else last.phase,
            ci_commands=_unique([*commands, *last.ci_commands]),
            agent_commands=tuple(
                command for command in last.ci_commands if command not in commands
            ),
            validation_steps=_unique([*steps, *last.validation_steps]),
        )

    def _phase(self, old: list[Task]) -> Phase:
        if all(task.phase == old[0].phase for task in old):
            return old[0].phase
        if self._is_test_first:
            raise _Refused(
                "this run proves that tests come first, so tasks of different phases stay apart"
            )
        return "none"

    def _steps_of_user(self, task: Task) -> list[str]:
        return [step for step in task.validation_steps if step in self._users_steps]


def _in_place_of(task: Task, old: list[Task], needs: list[str]) -> Task:
    """Return a new task with the guidance and dependencies of those that it replaces."""

    def with_old(field: str) -> tuple[object, ...]:
        return _unique(entry for each in (*old, task) for entry in getattr(each, field))

    kept = ("guardrails", "styleguide_rules", "prerequisites", "context", "learnings", "gotchas")
    files = task.files or with_old("files")
    dependencies = _unique([*needs, *task.dependencies])
    return replace(
        task, dependencies=dependencies, files=files, **{field: with_old(field) for field in kept}
    )


def _unique(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
