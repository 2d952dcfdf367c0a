"""The tasks of a plan or checklist as they stand, and the events that move them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from untildone.contract.model import Contract, Phase, Record, Task, TaskStatus
from untildone.core.events import (
    Event,
    Opened,
    Relayed,
    Reviewed,
    RolledBack,
    Trees,
    TurnEnded,
    TurnStarted,
)
from untildone.core.gate_report import Finding
from untildone.core.replies import Reply

CLOSED = ("done", "skipped")
REMEMBERED_LESSONS = 20


class TaskMoved(Event, frozen=True):
    """A task has a new status."""

    task: str
    status: TaskStatus
    evidence: str = ""
    marked_by_user: bool = False
    findings: tuple[Finding, ...] = ()  # of the guard, in the task's own checks
    may_recover: bool = False  # it is blocked, and a change to the tree could close it
    known_failures: tuple[str, ...] = ()  # the tests that were excused in its own checks
    inherited: bool = False  # an earlier run gave it this status


class TaskClaimed(Event, frozen=True):
    """The agent says that a task is done. The review after the turn decides."""

    task: str


class TaskAnnotated(Event, frozen=True):
    """The agent left lessons on a task."""

    task: str
    learnings: tuple[str, ...] = ()
    gotchas: tuple[str, ...] = ()


class PhaseSet(Event, frozen=True):
    """The agent named the phase that it is in."""

    phase: Phase


class Replanned(Event, frozen=True):
    """The agent changed the plan."""

    reason: str
    operations: tuple[str, ...]  # each in a line
    tasks: tuple[Task, ...]  # the whole plan after them


class Marked(Event, frozen=True):
    """The supervisor has brought the checklist's marks up to date."""

    marks: dict[str, TaskStatus]  # what the file now says of each item that is not open


class Reported(Event, frozen=True):
    """A role of a bug hunt has written its report, complete or not."""

    task: str
    text: str


class Pin(Record, frozen=True):
    """A test file, written during the run, that the guard treats as an original test."""

    mode: str
    blob: str
    displaced: str = ""  # the blob that the user's tree then had in its place


class RedSeen(Event, frozen=True):
    """The supervisor saw new tests fail."""

    task: str
    command: str
    by_agent: bool
    tests: tuple[str, ...]  # where the runner names them
    pins: dict[str, Pin]


class Unpinned(Event, frozen=True):
    """The user changed these pinned files, so the user's versions count."""

    paths: tuple[str, ...]


class CommandsDoubted(Event, frozen=True):
    """These commands of tasks have passed with a finding that the judge must rule on."""

    commands: frozenset[str]


class Board(Record, frozen=True):
    """The tasks, and what the run has learned about them."""

    tasks: tuple[Task, ...] = ()
    replan_asks: int = 0  # turns given since every task was closed
    current: str | None = None  # the task of the running or last turn
    phase: Phase = "none"
    claimed: tuple[str, ...] = ()  # in the running or last turn, and not yet reviewed
    marks: dict[str, TaskStatus] | None = None  # None: as at the start
    reports: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)
    reds: tuple[RedSeen, ...] = ()
    pins: dict[str, Pin] = {}  # noqa: RUF012
    began: str = ""  # the checkpoint of the work when the current task was begun
    began_on: str = ""  # and of the baseline
    turn: int = 0
    closed_in: dict[str, int] = {}  # noqa: RUF012 (the turn, for each task that the run closed)
    findings: dict[str, tuple[Finding, ...]] = {}  # noqa: RUF012 (by task, from its last move)
    known_failures: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (likewise)
    may_recover: frozenset[str] = frozenset()  # blocked tasks that a change could close
    doubted: frozenset[str] = frozenset()  # commands; they join the gate once their task is done
    turn_is_fresh: bool = False  # a turn ended in this start, and has not been reviewed

    def get(self, task_id: str | None) -> Task | None:
        return next((task for task in self.tasks if task.id == task_id), None)

    @property
    def open(self) -> tuple[Task, ...]:
        return tuple(task for task in self.tasks if task.status not in CLOSED)

    @property
    def ready(self) -> tuple[Task, ...]:
        """The open tasks that wait for nothing, with any that is in progress first."""
        waiting = {task.id for task in self.open}
        ready = (
            task
            for task in self.open
            if task.status != "blocked" and waiting.isdisjoint(task.dependencies)
        )
        return tuple(sorted(ready, key=lambda task: task.status != "in_progress"))

    @property
    def finished_parents(self) -> tuple[Task, ...]:
        """The tasks whose subtasks this run has closed, and that have not been checked since."""
        untried = (task for task in self.ready if task.status == "pending" and not task.evidence)
        parents = (task for task in untried if task.has_subtasks)
        return tuple(task for task in parents if self.closed_in.keys() & task.dependencies)

    @property
    def proved(self) -> tuple[Task, ...]:
        """The tasks that this run closed by making their commands pass."""
        done = (task for task in self.tasks if task.status == "done")
        return tuple(task for task in done if task.id in self.closed_in and task.phase != "red")

    def waits_for(self, task: Task) -> tuple[str, ...]:
        """Return the task's dependencies that are still open."""
        waiting = {each.id for each in self.open}
        return tuple(dependency for dependency in task.dependencies if dependency in waiting)

    def unblocked(self) -> "Board":
        """Reopen the blocked tasks, after the user has answered."""
        tasks = tuple(
            replace(task, status="pending") if task.status == "blocked" else task
            for task in self.tasks
        )
        return replace(self, tasks=tasks, replan_asks=0)

    def revised(self, before: tuple[Task, ...], after: tuple[Task, ...]) -> "Board":
        """Follow a change to the contract's tasks. Unchanged ones keep their state."""
        if after[: len(before)] == before:
            return replace(self, tasks=self.tasks + after[len(before) :])
        new_ids = unchanged_ids(before, after)
        held = {new_ids[task.id]: task for task in self.tasks if task.id in new_ids}
        of_files = {task.id for task in (*before, *after)}
        of_replans = tuple(task for task in self.tasks if task.id not in of_files)
        new_ids |= {task.id: task.id for task in of_replans}
        marks = self.marks or {}
        return replace(
            self,
            tasks=(*(_with_state_of(held.get(task.id), task) for task in after), *of_replans),
            current=None,
            claimed=(),
            marks=self.marks and {new_ids[old]: marks[old] for old in marks.keys() & new_ids},
            closed_in={
                new_ids[old]: self.closed_in[old] for old in self.closed_in.keys() & new_ids
            },
            findings={},
            may_recover=frozenset(),
        )

    def begun(self, trees: Trees) -> "Board":
        """At a task's first turn, note the checkpoints that its changes are measured from."""
        if self.began or not self.current:
            return self
        return replace(self, began=trees.work, began_on=trees.baseline)

    def apply(self, event: Event) -> "Board":
        """Return the board after any event."""
        match event:
            case TaskMoved():
                return self._moved(event)
            case TaskClaimed() if event.task not in self.claimed:
                return replace(self, claimed=(*self.claimed, event.task))
            case TaskAnnotated() if task := self.get(event.task):
                learnings = (*task.learnings, *event.learnings)[-REMEMBERED_LESSONS:]
                gotchas = (*task.gotchas, *event.gotchas)[-REMEMBERED_LESSONS:]
                return self._changing(task.id, learnings=learnings, gotchas=gotchas)
            case PhaseSet():
                return replace(self, phase=event.phase)
            case Replanned():
                unchanged = {task.id for task in set(self.tasks).intersection(event.tasks)}
                claimed = tuple(task for task in self.claimed if task in unchanged)
                return replace(self, tasks=event.tasks, claimed=claimed)
            case Marked():
                return replace(self, marks=event.marks)
            case Reported():
                return replace(self, reports={**self.reports, event.task: event.text})
            case RedSeen():
                return replace(self, reds=(*self.reds, event), pins=self.pins | event.pins)
            case CommandsDoubted():
                return replace(self, doubted=self.doubted | event.commands)
            case Unpinned():
                pins = {path: pin for path, pin in self.pins.items() if path not in event.paths}
                return replace(self, pins=pins)
        return self._after_core_event(event) if self.tasks else self

    def _moved(self, event: TaskMoved) -> "Board":
        board = self._changing(
            event.task,
            status=event.status,
            evidence=event.evidence,
            marked_by_user=event.marked_by_user,
        )
        findings = {**self.findings, event.task: event.findings}
        excused = {**self.known_failures, event.task: event.known_failures}
        others = self.may_recover - {event.task}
        board = replace(
            board,
            findings={task: found for task, found in findings.items() if found},
            known_failures={task: tests for task, tests in excused.items() if tests},
            may_recover=others | {event.task} if event.may_recover else others,
        )
        if event.status in CLOSED and not (event.status == "skipped" and event.marked_by_user):
            board = replace(board, closed_in={**self.closed_in, event.task: self.turn})
        return replace(board, claimed=tuple(each for each in self.claimed if each != event.task))

    def _after_core_event(self, event: Event) -> "Board":
        match event:
            case TurnStarted():
                return replace(self._starting(self.get(event.task)), turn=event.turn)
            case Relayed(event=TurnStarted(turn=turn)):
                return replace(self, turn=turn)
            case RolledBack(turn=int(turn)):
                return self._as_after(turn)
            case TurnEnded():
                was_replan = self.replan_asks > 0 and self.current is None
                refund = was_replan and _had_no_chance(event.reply)
                return replace(
                    self,
                    replan_asks=self.replan_asks - refund,
                    turn_is_fresh=event.reply.cut != "crash",
                )
            case Opened() | Reviewed() if self.turn_is_fresh:
                return replace(self, turn_is_fresh=False)
        return self

    def _starting(self, task: Task | None) -> "Board":
        if task is None:
            return replace(
                self, replan_asks=self.replan_asks + 1, current=None, phase="none", claimed=()
            )
        board = replace(self._changing(task.id, status="in_progress"), claimed=())
        if task.id == self.current:
            return board
        return replace(board, current=task.id, phase=task.phase, began="")

    def _as_after(self, turn: int) -> "Board":
        """Reopen the tasks that were closed after `turn`, whose work was rolled back."""
        undone = {task for task, closed_in in self.closed_in.items() if closed_in > turn}
        why = f"the tree was rolled back to turn {turn}"
        tasks = tuple(
            replace(t, status="pending", evidence=why) if t.id in undone else t for t in self.tasks
        )
        reds = tuple(seen for seen in self.reds if seen.task not in undone)
        pins = {path: pin for seen in reds for path, pin in seen.pins.items() if path in self.pins}
        return replace(self, tasks=tasks, reds=reds, pins=pins, current=None, findings={})

    def _changing(self, task_id: str, **changes: object) -> "Board":
        tasks = tuple(
            replace(task, **changes) if task.id == task_id else task for task in self.tasks
        )
        return replace(self, tasks=tasks)


def unchanged_ids(before: Iterable[Task], after: Iterable[Task]) -> dict[str, str]:
    """Return the new id of each task that asks for the same in both lists, by its old id.

    Ids alone do not tell, since a checklist's follow from the order of its items.
    """
    waiting = defaultdict(list)
    for task in before:
        waiting[_what_it_asks(task)].append(task.id)
    pairs = ((waiting[_what_it_asks(task)], task) for task in after)
    return {old_ids.pop(0): task.id for old_ids, task in pairs if old_ids}


def _what_it_asks(task: Task) -> tuple[object, ...]:
    return task.title, task.phase, task.ci_commands, task.validation_steps


def _with_state_of(held: Task | None, task: Task) -> Task:
    if held is None:
        return task
    return replace(
        task,
        status=held.status,
        evidence=held.evidence,
        marked_by_user=held.marked_by_user,
        learnings=held.learnings,
        gotchas=held.gotchas,
    )


def users_commands(task: Task) -> tuple[str, ...]:
    """Return the task's commands without those that a replan added."""
    return tuple(command for command in task.ci_commands if command not in task.agent_commands)


def proves_test_first(contract: Contract) -> bool:
    """Whether each red task's test must be seen to fail before the code is written."""
    return contract.tdd and contract.goal_type != "exploratory"


def _had_no_chance(reply: Reply) -> bool:
    """Whether the turn ended for a reason that was not the agent's."""
    if reply.cut in ("halt", "crash"):
        return True
    return reply.fault is not None and (reply.fault.passes_with_time or reply.fault.is_fatal)
