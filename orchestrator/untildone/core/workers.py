"""Parallel workers. Each is the same loop on a copy of the tree, with a state of its own.

What a run has only one of (the budget, usage limits, the user's words) lives in the run's state. It flows down into
a worker's state before each of its events, and back up afterwards.
"""

import re
from fnmatch import fnmatchcase

from msgspec.structs import replace

from untildone.core.events import Hired, Retired, Role
from untildone.core.policies.tasks.board import Board
from untildone.core.progress import Progress
from untildone.core.state import RejectedMerge, State

_WILDCARD = re.compile(r"[*?]|\[[^]]*\]")
_SHARED = ("spend", "calls", "agent_trouble", "verdicts", "notes", "approved", "denied")
_HANDED_DOWN = (
    *_SHARED,
    "settings",
    "granted_at",
    "turn_cap",
    "now",
    "waited",
    "told",
    "halt",
    "cancelled",
    "lab",
)


def role_of_workers(state: State) -> Role | None:
    if state.hired is None and state.settings.jobs > 1:
        return "task"
    if state.hired is None and state.settings.race > 1:
        return "candidate" if state.contract.measures else "attempt"
    return None


def view(state: State, worker: str) -> State:
    return replace(state.workers[worker], **{name: getattr(state, name) for name in _HANDED_DOWN})


def absorb(state: State, worker: str, child: State) -> State:
    shared = {name: getattr(child, name) for name in _SHARED}
    return replace(state, workers={**state.workers, worker: child}, **shared)


def newcomer(state: State, hired: Hired) -> State:
    """It starts where the run stands. With a task, that task is all that it has to do."""
    child = replace(
        state, hired=hired, workers={}, conversations={}, gave_up="", request=None, recheck=None
    )
    child = replace(child, previous_ending=None, review_due=False, stage="rest")
    if task := state.board.get(hired.task):
        board = Board((replace(task, dependencies=()),))
        child = replace(child, merged_meanwhile=_to_keep_green(state, task.id), setbacks={})
        return replace(child, board=board, history=(), progress=Progress(seen=(state.trees.work,)))
    return child


def _to_keep_green(state: State, task: str) -> tuple[str, ...]:
    """A task that goes round again must not win by breaking those that it clashed with."""
    if task in state.board.closed_in:
        return tuple(each.id for each in state.board.proved)
    return state.setbacks[task].beside if task in state.setbacks else ()


def setbacks_after(state: State, retired: Retired) -> dict[str, RejectedMerge]:
    child = state.workers[retired.worker]
    assert child.hired
    task = child.hired.task or ""
    if retired.trees:
        return {
            other: replace(setback, times=0)
            for other, setback in state.setbacks.items()
            if other != task
        }
    times = 0 if retired.blocked else 1 + times_sent_back(state, task)
    return {
        **state.setbacks,
        task: RejectedMerge(child.hired.work, retired.work, child.merged_meanwhile, times),
    }


def times_sent_back(state: State, task: str) -> int:
    return state.setbacks[task].times if task in state.setbacks else 0


def next_assignment(state: State, role: Role) -> Hired | None:
    settings, staff = (
        state.settings,
        [worker.hired for worker in state.workers.values() if worker.hired],
    )
    seats = range(settings.jobs if role == "task" else settings.race)
    seat = next((seat for seat in seats if f"w{seat + 1}" not in state.workers), None)
    if seat is None:
        return None
    if role != "task":
        rival = seat % (1 + len(settings.rivals))
        return Hired(
            f"w{seat + 1}",
            role,
            state.trees.work,
            state.trees.disk,
            rival and len(settings.fallback) + rival,
        )
    taken = [task for hired in staff if (task := state.board.get(hired.task))]
    held = {hired.task for hired in staff}
    for task in state.board.ready:
        if task.id not in held and not any(
            _overlap(a, b) for other in taken for a in task.files for b in other.files
        ):
            return Hired(f"w{seat + 1}", role, state.trees.work, state.trees.disk, task=task.id)
    return None


def _overlap(first: str, second: str) -> bool:
    """Whether two paths or globs could name the same file. In doubt they do, and the tasks wait for each other."""
    for one, other in zip(_parts(first), _parts(second), strict=False):
        if "**" in (one, other):
            return True
        if not _could_be_equal(one, other):
            return False
    return True


def _parts(glob: str) -> list[str]:
    return [part for part in glob.split("/") if part not in ("", ".")]


def _could_be_equal(one: str, other: str) -> bool:
    if _WILDCARD.search(one) and _WILDCARD.search(other):
        (head, *_, tail), (other_head, *_, other_tail) = (
            _WILDCARD.split(one),
            _WILDCARD.split(other),
        )
        heads_agree = head.startswith(other_head) or other_head.startswith(head)
        return heads_agree and (tail.endswith(other_tail) or other_tail.endswith(tail))
    return one == other or fnmatchcase(one, other) or fnmatchcase(other, one)
