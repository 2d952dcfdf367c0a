"""A dev loop with a task graph: each turn gets the next task that is ready."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import DEFAULT_GOAL, Contract, Settings, Task
from untildone.contract.readers.task_file import read_task_file
from untildone.core.policies.tasks.board import CLOSED, RedSeen, proves_test_first, users_commands
from untildone.core.policies.tasks.policy import board_of
from untildone.core.policies.tasks.tdd import DEFAULT_PLAN, red_tests_due
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.modes.mode import ModeContext, has_gate
from untildone.modes.tasks import phases
from untildone.modes.tasks.base import TaskMode, current_task, did_work, gave_up, move
from untildone.modes.tasks.checks import TaskCheck, failures_among, try_commands
from untildone.modes.tasks.red_tests import red_commands, see_red, still_red
from untildone.workspace.objects import Entry

_PLAN_GOAL = "Complete every task of the plan"


class PlanMode(TaskMode):
    """Reads a plan, and closes each task on its commands, its red tests or the judge."""

    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        if contract.plan and contract.tasks:
            raise Invalid(
                f"Both {contract.source} and {contract.plan} hold tasks.",
                "Keep them in one of the two.",
            )
        if contract.plan:
            plan = read_task_file(cwd / contract.plan, contract.plan, as_plan=True)
            contract = replace(contract, tasks=plan.tasks)
        if contract.tdd and not contract.tasks:
            if contract.goal == DEFAULT_GOAL and not contract.criteria:
                raise Invalid(
                    "--tdd needs something to write a test for.", "Give --goal TEXT or --plan FILE."
                )
            return replace(contract, tasks=DEFAULT_PLAN)
        if contract.goal == DEFAULT_GOAL:
            contract = replace(contract, goal=_PLAN_GOAL)
        return contract

    def require(self, contract: Contract, settings: Settings) -> None:
        todo = [task for task in contract.tasks if task.status not in CLOSED]
        has_task_checks = any(task.ci_commands or _is_judged(task, settings) for task in todo)
        has_judged_goal = settings.has_judge and contract.goal not in (DEFAULT_GOAL, _PLAN_GOAL)
        if not (has_gate(contract) or has_task_checks or has_judged_goal):
            raise Invalid(
                "The plan has nothing to check.",
                "Give --verify CMD, or give an open task ciCommands, "
                "or choose a judge and give --goal or validationSteps.",
            )
        if contract.tdd:
            phases.require_provable(contract, settings)

    def new_task(self, text: str) -> Task:
        task = super().new_task(text)
        return task if task.ci_commands else replace(task, validation_steps=(task.title,))

    def template(self, state: State) -> str:
        return "plan.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        task = state.task
        commands = red_commands(state.contract, task) if task and _is_red(state, task) else ()
        return {
            **super().variables(state),
            "red_commands": commands,
            "task_has_red_tests": bool(task and _is_green(state, task)),
        }

    def pinned_files(self, state: State) -> Mapping[str, Entry]:
        return {path: Entry(pin.mode, pin.blob) for path, pin in board_of(state).pins.items()}

    def goes_to_judge(self, state: State, task: Task) -> bool:
        if _is_red(state, task) and proves_test_first(state.contract):
            return False  # its evidence is the test that was seen to fail
        return _is_judged(task, state.settings)

    def review(self, session: ModeContext) -> None:
        phases.unpin_edited_tests(session)
        task, blocked = current_task(session.state), board_of(session.state).may_recover
        if task:
            self._review_turn(session, task)
        board = board_of(session.state)
        for claimed in filter(None, map(board.get, board.claimed)):
            self._try_to_close(session, claimed)
        self.look_at_blocked_tasks(session, blocked)
        self.look_at_parents(session)

        board, gate = board_of(session.state), session.state.progress.gate
        if board.reds and not board.open and gate and gate.checks_pass:
            _review_test_first(session, just_checked=task is not None)
        state = session.state
        if not (board_of(state).open or has_gate(state.contract) or state.hired):
            _reopen_what_broke(session, just_closed=task)

    def check(self, session: ModeContext, task: Task) -> TaskCheck:
        return _with_red_tests(session, task, try_commands(session, task))

    def _review_turn(self, session: ModeContext, task: Task) -> None:
        state = session.state
        is_analysis = task.phase == "analysis" and proves_test_first(state.contract)
        undone = phases.undo_production_changes(session) if is_analysis else None
        can_be_checked = (
            task.ci_commands
            or self.goes_to_judge(state, task)
            or _is_red(state, task)
            or _is_green(state, task)
        )
        reason = gave_up(state)
        if reason and _is_red(state, task):  # only its own turn can show a new test failing
            move(session, task, "blocked", reason)
        elif reason:
            self.give_up(session, task, reason)
        elif undone:
            move(session, task, "in_progress", undone)
        elif did_work(state.last_turn) and can_be_checked:
            self._try_to_close(session, task)

    def _try_to_close(self, session: ModeContext, task: Task) -> None:
        state, board = session.state, board_of(session.state)
        if _is_red(state, task) and task.id == board.current:
            checked = see_red(session, task, phases.own_changes(session))
            if not checked.failure:
                move(session, task, "done", checked.evidence)
                return
            if proves_test_first(state.contract) or task.id not in board.claimed:
                self.settle(session, task, checked)
                return
        self.settle(session, task, self.check(session, task))


def _reopen_what_broke(session: ModeContext, just_closed: Task | None) -> None:
    """Rerun the closed tasks' commands. With no gate, only they can prove the final tree."""
    just_checked = just_closed.id if just_closed else None
    earlier = [task for task in board_of(session.state).proved if task.id != just_checked]
    for task, failure in failures_among(session, earlier):
        move(session, task, "pending", f"it had closed, and has broken since:\n{failure}")


def _is_judged(task: Task, settings: Settings) -> bool:
    """Whether only a judge can decide the task. An analysis leaves it nothing to look at."""
    has_only_steps = bool(task.validation_steps) and not users_commands(task)
    return has_only_steps and settings.has_judge and task.phase != "analysis"


def _is_red(state: State, task: Task) -> bool:
    return state.contract.tdd and task.phase == "red" and bool(red_commands(state.contract, task))


def _is_green(state: State, task: Task) -> bool:
    return task.phase == "green" and bool(red_tests_due(board_of(state), task))


def _with_red_tests(session: ModeContext, task: Task, checked: TaskCheck) -> TaskCheck:
    """Add the result of the red tests that this task must turn green."""
    reds = red_tests_due(board_of(session.state), task)
    if checked.failure or not reds:
        return checked
    passed = f"the tests of {', '.join(seen.task for seen in reds)} pass"
    evidence = "; ".join(filter(None, (checked.evidence, passed)))
    return TaskCheck(checked.checks, _first_still_red(session, reds), evidence)


def _first_still_red(session: ModeContext, reds: Sequence[RedSeen]) -> str | None:
    return next(filter(None, (still_red(session, seen) for seen in reds)), None)


def _review_test_first(session: ModeContext, just_checked: bool) -> None:
    """Check the red tests before the run ends, and on a failure reopen the last coding task."""
    board = board_of(session.state)
    done = [task for task in board.tasks if task.status == "done"]
    done.sort(key=lambda task: board.closed_in.get(task.id, 0))
    coding = [task for task in done if task.phase not in ("red", "analysis")]
    failure = _first_still_red(session, board.reds) if coding and not just_checked else None
    failure = failure or phases.weakened_by_red(session)
    if failure:
        move(session, (coding or done)[-1], "in_progress", failure)
