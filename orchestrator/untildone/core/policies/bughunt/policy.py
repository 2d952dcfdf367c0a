"""The policy of a bug hunt: each role is a task, which closes when its report is complete."""

from typing import ClassVar

from untildone.core.policies.tasks.policy import TaskPolicy
from untildone.core.state import State


class BugHuntPolicy(TaskPolicy, frozen=True):
    """The rules for tasks, with the roles as the tasks."""

    can_skip: ClassVar[bool] = False

    def achievement(self, state: State) -> str:
        return "the reports are complete"
