"""A dev loop with a task graph: each turn gets the next task that is ready."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import DEFAULT_GOAL, Contract, Settings, Task
from untildone.contract.readers.plan import read_plan
from untildone.core.policies.tasks.board import CLOSED, RedSeen, proves_test_first, users_commands
from untildone.core.policies.tasks.policy import board_of
from untildone.core.policies.tasks.tdd import DEFAULT_PLAN, owed
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.mode import ModeContext, has_gate
from untildone.modes.tasks import phases
from untildone.modes.tasks.base import TaskMode, did_work, gave_up, move, task_in_hand
from untildone.modes.tasks.checks import Trial, failures_among, try_commands
from untildone.modes.tasks.red_tests import red_commands, see_red, still_red
from untildone.workspace.checkpoints import Entry


class Plan(TaskMode):
    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        if contract.plan and contract.tasks:
            raise Invalid(
                f"Both {contract.source} and {contract.plan} hold tasks.",
                "Keep them in one of the two.",
            )
        goal = None
        if contract.plan:
            tasks, goal, verify = read_plan(cwd / contract.plan, contract.plan)
            contract = replace(
                contract, tasks=tasks, verify_command=contract.verify_command or verify
            )
        if contract.tdd and not contract.tasks:
            if contract.goal == DEFAULT_GOAL and not contract.criteria:
                raise Invalid(
                    "--tdd needs something to write a test for.", "Give --goal TEXT or --plan FILE."
                )
            return replace(contract, tasks=DEFAULT_PLAN)
        if contract.goal == DEFAULT_GOAL:
            contract = replace(contract, goal=goal or "Complete every task of the plan")
        return contract

    def require(self, contract: Contract, settings: Settings) -> None:
        todo = [task for task in contract.tasks if task.status not in CLOSED]
        if not (
            has_gate(contract)
            or any(task.ci_commands or _is_judged(task, settings) for task in todo)
        ):
            remedy = "Give --verify CMD, or give an open task ciCommands, or validationSteps and a judge."
            raise Invalid("The plan has nothing to check.", remedy)
        if contract.tdd:
            phases.require_provable(contract, settings)

    def template(self, state: State) -> str:
        return "plan.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        task = state.task
        return {
            **super().variables(state),
            "red_commands": red_commands(state.contract, task)
            if task and _is_red(state, task)
            else (),
            "task_has_red_tests": bool(task and _is_green(state, task)),
        }

    def pinned_files(self, state: State) -> Mapping[str, Entry]:
        return {path: Entry(pin.mode, pin.blob) for path, pin in board_of(state).pins.items()}

    def goes_to_judge(self, state: State, task: Task) -> bool:
        return _is_judged(task, state.settings) and not (
            _is_red(state, task) and proves_test_first(state.contract)
        )

    def review(self, session: ModeContext) -> None:
        phases.follow_the_users_tests(session)
        if task := task_in_hand(session.state):
            self._review_turn(session, task)
        for claimed in filter(
            None, map(board_of(session.state).get, board_of(session.state).claimed)
        ):
            self._try_to_close(session, claimed)
        state = session.state
        if (
            board_of(state).reds
            and not board_of(state).open
            and state.progress.gate
            and state.progress.gate.checks_pass
        ):
            _review_test_first(session, just_checked=task is not None)
        if not (board_of(session.state).open or has_gate(state.contract) or state.hired):
            _reopen_what_broke(session, just_closed=task)

    def _review_turn(self, session: ModeContext, task: Task) -> None:
        state = session.state
        is_analysis = task.phase == "analysis" and proves_test_first(state.contract)
        undone = phases.undo_production_changes(session) if is_analysis else None
        has_proof = (
            task.ci_commands
            or self.goes_to_judge(state, task)
            or _is_red(state, task)
            or _is_green(state, task)
        )
        if reason := gave_up(state):
            move(session, task, "blocked", reason)
        elif undone:
            move(session, task, "in_progress", undone)
        elif did_work(state.last_turn) and has_proof:
            self._try_to_close(session, task)

    def _try_to_close(self, session: ModeContext, task: Task) -> None:
        state = session.state
        if _is_red(state, task) and task.id == board_of(state).current:
            trial = see_red(session, task, phases.own_changes(session))
            if not trial.failure:
                return move(session, task, "done", trial.evidence)
            if proves_test_first(state.contract) or task.id not in board_of(state).claimed:
                return self.settle(session, task, trial)
        return self.settle(
            session, task, _with_red_tests(session, task, try_commands(session, task))
        )


def _reopen_what_broke(session: ModeContext, just_closed: Task | None) -> None:
    """With no gate the tasks' commands are the whole proof, so they must hold on the final tree."""
    earlier = [
        task
        for task in board_of(session.state).proved
        if not (just_closed and just_closed.id == task.id)
    ]
    for task, failure in failures_among(session, earlier):
        move(session, task, "pending", f"it had closed, and has broken since:\n{failure}")


def _is_judged(task: Task, settings: Settings) -> bool:
    """An analysis leaves nothing in the tree that a judge could look at."""
    is_unproved = bool(task.validation_steps) and not users_commands(task)
    return is_unproved and settings.has_judge and task.phase != "analysis"


def _is_red(state: State, task: Task) -> bool:
    return state.contract.tdd and task.phase == "red" and bool(red_commands(state.contract, task))


def _is_green(state: State, task: Task) -> bool:
    return task.phase == "green" and bool(owed(board_of(state), task))


def _with_red_tests(session: ModeContext, task: Task, trial: Trial) -> Trial:
    if trial.failure or not (reds := owed(board_of(session.state), task)):
        return trial
    passed = f"the tests of {', '.join(seen.task for seen in reds)} pass"
    return Trial(
        trial.checks,
        _first_still_red(session, reds),
        "; ".join(filter(None, (trial.evidence, passed))),
    )


def _first_still_red(session: ModeContext, reds: Sequence[RedSeen]) -> str | None:
    return next(filter(None, (still_red(session, seen) for seen in reds)), None)


def _review_test_first(session: ModeContext, just_checked: bool) -> None:
    """The run is about to end. The last task that may change code answers for what is amiss."""
    board = board_of(session.state)
    done = sorted(
        (task for task in board.tasks if task.status == "done"),
        key=lambda t: board.closed_in.get(t.id, 0),
    )
    builders = [task for task in done if task.phase not in ("red", "analysis")]
    failure = _first_still_red(session, board.reds) if builders and not just_checked else None
    if failure := failure or phases.weakened_by_red(session):
        move(session, (builders or done)[-1], "in_progress", failure)
