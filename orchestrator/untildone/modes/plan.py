"""A dev loop with a task graph: each turn gets the next task that is ready."""

from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import DEFAULT_GOAL, Contract, Settings, Task
from untildone.contract.plan_reader import read_plan
from untildone.core.state import State
from untildone.core.tasks import users_commands
from untildone.errors import Invalid
from untildone.modes.mode import Host
from untildone.modes.task_checks import try_commands
from untildone.modes.task_mode import TaskMode, did_work, gave_up, move, task_in_hand


class Plan(TaskMode):
    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        if contract.plan and contract.tasks:
            raise Invalid(f"Both {contract.source} and {contract.plan} hold tasks.", "Keep them in one of the two.")
        goal = None
        if contract.plan:
            tasks, goal, verify = read_plan(cwd / contract.plan, contract.plan)
            contract = replace(contract, tasks=tasks, verify_command=contract.verify_command or verify)
        if contract.goal == DEFAULT_GOAL:
            contract = replace(contract, goal=goal or "Complete every task of the plan")
        return contract

    def require(self, contract: Contract, settings: Settings) -> None:
        has_gate = contract.verify_command or contract.criteria or contract.hidden_verify or settings.has_judge
        if not (has_gate or any(task.ci_commands for task in contract.tasks)):
            raise Invalid(
                "The plan has nothing to check.", "Give its tasks ciCommands, give --verify, or choose a judge."
            )

    def template(self, state: State) -> str:
        return "plan.md.j2"

    def goes_to_judge(self, state: State, task: Task) -> bool:
        """An analysis leaves nothing in the tree that a judge could look at."""
        is_unproved = bool(task.validation_steps) and not users_commands(task)
        return is_unproved and state.settings.has_judge and task.phase != "analysis"

    def review(self, host: Host) -> None:
        state, task = host.state, task_in_hand(host.state)
        if task and (reason := gave_up(state)):
            move(host, task, "blocked", reason)
        elif task and did_work(state.last_turn) and (task.ci_commands or self.goes_to_judge(state, task)):
            self._try_to_close(host, task)
        for claimed in filter(None, map(host.state.board.get, host.state.board.claimed)):
            self._try_to_close(host, claimed)

    def _try_to_close(self, host: Host, task: Task) -> None:
        self.settle(host, task, try_commands(host, task))
