"""The policy of modes that work through tasks."""

import shlex
from typing import ClassVar, Self

from msgspec.structs import replace

from untildone.contract.model import Contract, Record, Task, TaskStatus
from untildone.core import done
from untildone.core.events import (
    Amended,
    Ending,
    Event,
    Hired,
    Relayed,
    Retired,
    Revised,
    TurnStarted,
)
from untildone.core.gate_report import Finding
from untildone.core.outcome import Outcome
from untildone.core.parts.batches import Closed
from untildone.core.parts.pool import WorkerState
from untildone.core.parts.progress import Progress
from untildone.core.phrases import ANSWER, RESUME, count
from untildone.core.policies.tasks import board as on
from untildone.core.policies.tasks.board import Board, unchanged_ids
from untildone.core.policy import Policy, Stop
from untildone.core.state import State

REPLAN_ASKS = 2
_SKIPS_OFFERED = 20
_NO_TASKS = Board()


class TaskPolicy(Record, Policy, frozen=True):
    """One task a turn, until every task is closed."""

    events: ClassVar[tuple[type[Event], ...]] = (
        on.TaskMoved,
        on.TaskClaimed,
        on.TaskAnnotated,
        on.PhaseSet,
        on.Replanned,
        on.Marked,
        on.Reported,
        on.RedSeen,
        on.Unpinned,
        on.CommandsDoubted,
    )
    has_own_evidence: ClassVar[bool] = True
    can_skip: ClassVar[bool] = True  # `untildone amend` may skip its tasks

    board: Board = _NO_TASKS

    @classmethod
    def initial(cls, contract: Contract) -> Self:
        return cls(Board(contract.tasks))

    def apply(self, event: Event, before: State) -> Self:
        board = self.board.apply(event)
        match event:
            case TurnStarted():
                board = board.begun(before.trees)
            case Hired() if task := board.get(event.task):
                board = board.apply(on.TaskMoved(task.id, "in_progress", task.evidence))
            case Relayed(event=on.TaskAnnotated() | on.CommandsDoubted()):
                board = board.apply(event.event)
            case Revised():
                board = _amended(board, before.contract, before.revisions.waiting[0])
        return self if board is self.board else replace(self, board=board)

    def user_acted(self) -> Self:
        return replace(self, board=self.board.unblocked())

    def inherited_from(self, earlier: State) -> tuple[Event, ...]:
        old = board_of(earlier)
        closed = [task for task in old.tasks if task.status in on.CLOSED]
        new_ids = unchanged_ids(closed, self.board.tasks)
        events: list[Event] = [
            replace(seen, task=new_ids[seen.task]) for seen in old.reds if seen.task in new_ids
        ]
        if old.doubted:
            events.append(on.CommandsDoubted(old.doubted))
        for task in closed:
            if task.id in new_ids and (task.id in old.closed_in or task.status == "skipped"):
                moved = on.TaskMoved(new_ids[task.id], task.status, task.evidence)
                events.append(replace(moved, marked_by_user=task.marked_by_user, inherited=True))
        return tuple(events)

    def progress_after(self, event: Event, progress: Progress) -> Progress:
        match event:
            case on.TaskMoved(status="done"):
                progress = progress.with_stall(progress.stall.closing([f"task {event.task}"]))
                task = self.task(event.task)
                adds_checks = task and self.board.doubted.intersection(task.ci_commands)
                return progress.with_gate_due() if adds_checks else progress
            case on.TaskMoved(status="blocked"):  # the loop moves on to another task
                return progress.giving_up("").with_stall(progress.stall.restarted())
            case on.Unpinned() | on.CommandsDoubted():  # the last gate had other files or checks
                return progress.with_gate_due()
            case on.Reported():  # a read-only turn changes no file
                return progress.with_stall(progress.stall.not_idle())
        return progress

    def closed_by(self, event: Event) -> Closed | None:
        match event:
            case on.TaskMoved(status="done", inherited=False) if task := self.task(event.task):
                evidence = "ticked by the user" if event.marked_by_user else event.evidence
                return Closed(task.title, evidence or "closed", task.id)
        return None

    def is_complete(self, state: State) -> bool:
        return not self.board.open

    def stop(self, state: State) -> Stop | None:
        if self.board.ready or not self.board.open:
            return None
        blocked = [task for task in self.board.open if task.status == "blocked"]
        why = "; ".join(
            f"{task.id}: {task.evidence or 'marked blocked in the plan'}"[:500]
            for task in blocked[:3]
        )
        reason = f"{count(len(blocked), 'task')} cannot be done: {why}"
        need = f"{why}\n{ANSWER}"
        if self.can_skip:
            skips = " ".join(f"--skip {shlex.quote(task.id)}" for task in blocked[:_SKIPS_OFFERED])
            need += f"\nOr finish without: `untildone amend {skips}`, then {RESUME}."
        return Stop("blocked", reason, need)

    def has_open_tasks(self) -> bool:
        return bool(self.board.open)

    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for found in self.board.findings.values() for finding in found)

    def gap(self, state: State) -> str:
        still_open = self.board.open
        return f"Still open: {count(len(still_open), 'task')}." if still_open else ""

    def task(self, task_id: str | None) -> Task | None:
        return self.board.get(task_id)

    def ready_tasks(self) -> tuple[Task, ...]:
        for_the_review = self.board.finished_parents  # a worker would see none of their work
        return tuple(task for task in self.board.ready if task not in for_the_review)

    def for_worker(self, hired: Hired) -> Self:
        if task := self.board.get(hired.task):
            return replace(self, board=Board((replace(task, dependencies=()),)))
        return self

    def tasks_to_keep_green(self, task_id: str) -> tuple[str, ...] | None:
        if task_id in self.board.closed_in:  # it was reopened, so any other task may have broken it
            return tuple(task.id for task in self.board.proved)
        return None

    def task_result(self, task_id: str, own: Policy, retired: Retired) -> Event | None:
        assert isinstance(own, TaskPolicy)
        if (task := self.board.get(task_id)) and task.status == "skipped":
            return None
        status: TaskStatus = "pending"
        if retired.trees:
            status = "done"
        elif retired.blocked:
            status = "blocked"
        evidence = "; ".join(task.evidence for task in own.board.tasks)
        why = retired.blocked or retired.rejection or evidence
        return on.TaskMoved(
            task_id,
            status,
            why,
            may_recover=task_id in own.board.may_recover,
            known_failures=own.board.known_failures.get(task_id, ()),
        )

    def why_task_is_stuck(self, worker: State, ending: Ending) -> str:
        (task,) = board_of(worker).tasks
        why = task.evidence if task.status == "blocked" else ending.reason
        if ending.outcome != Outcome.STALLED:
            return why
        for other in self.board.open:
            if other.id != task.id and set(other.ci_commands) & set(task.ci_commands):
                return (
                    f"{why} (it must pass without task {other.id}'s work; "
                    "a command that needs both belongs in --verify)"
                )
        return why


class PlanPolicy(TaskPolicy, frozen=True):
    """A plan: when every task is closed and the gate still fails, the agent may add tasks."""

    def achievement(self, state: State) -> str:
        return "every task is closed"

    def stop(self, state: State) -> Stop | None:
        if self.board.open or self.board.replan_asks < REPLAN_ASKS:
            return super().stop(state)
        reason = (
            f"every task is closed, and {REPLAN_ASKS} requests for a new plan "
            "did not make the gate pass"
        )
        return Stop("blocked", reason, f"What is the plan missing? {done.gap(state)} {ANSWER}")


class ChecklistPolicy(TaskPolicy, frozen=True):
    """A checklist, whose items are fixed at the start."""

    def achievement(self, state: State) -> str:
        return "every item is closed"


def _amended(board: Board, before: Contract, amended: Amended) -> Board:
    board = board.revised(before.tasks, amended.contract.tasks)
    for task in amended.skip:
        board = board.apply(on.TaskMoved(task, "skipped", "skipped by the user", True))
    for task in amended.unskip:
        board = board.apply(on.TaskMoved(task, "pending"))
    return board


def board_of(state: State | WorkerState) -> Board:
    """Return the tasks of a run or of a worker. The board is empty in a mode that has none."""
    return state.policy.board if isinstance(state.policy, TaskPolicy) else _NO_TASKS
