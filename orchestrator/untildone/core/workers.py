"""Parallel workers. Each runs the same loop as the run, on a copy of the tree.

A worker sees a whole `State`: the run's shared parts, joined with the worker's own. So every
rule and every step works on a worker as it does on the run.
"""

import re
from fnmatch import fnmatchcase

from msgspec.structs import replace

from untildone.contract.model import Task
from untildone.core.events import Hired, Role
from untildone.core.parts.pool import WorkerState
from untildone.core.state import State

_WILDCARD = re.compile(r"[*?]|\[[^]]*\]")


def view(state: State, worker: str) -> State:
    """Return the state as one worker sees it."""
    own = state.pool.workers[worker]
    return State(
        start=state.start,
        settings=state.settings,
        budget=state.budget,
        steering=state.steering,
        memory=state.memory,
        trees=own.trees,
        progress=own.progress,
        policy=state.policy.seen_by_worker(own.policy),
        hired=own.hired,
    )


def with_view(state: State, seen: State) -> State:
    """Return the run's state after an event has changed a worker's view to `seen`."""
    assert seen.hired
    own = WorkerState(seen.hired, seen.trees, seen.progress, seen.policy)
    return replace(
        state,
        budget=seen.budget,
        steering=seen.steering,
        memory=seen.memory,
        pool=state.pool.with_worker(own),
    )


def new_worker(state: State, hired: Hired) -> WorkerState:
    """Return a new worker's initial state."""
    if hired.task:
        must_keep = _to_keep_green(state, hired.task)
        progress = state.progress.for_task(hired.task, state.trees.work, must_keep)
    else:
        progress = state.progress.for_worker()
    return WorkerState(hired, state.trees, progress, state.policy.for_worker(hired))


def _to_keep_green(state: State, task: str) -> tuple[str, ...]:
    """Return the tasks that a second try at `task` must not break."""
    named = state.policy.tasks_to_keep_green(task)
    if named is not None:
        return named
    rejected = state.pool.rejected.get(task)
    return rejected.beside if rejected else ()


def role_of_workers(state: State) -> Role | None:
    """Return the role in which this run hires workers, or None if it takes its own turns."""
    if state.hired:
        return None
    if state.settings.jobs > 1:
        return "task"
    return state.policy.race_role if state.settings.race > 1 else None


def next_assignment(state: State, role: Role) -> Hired | None:
    """Return the next worker to hire, or None if there is no free slot or nothing to do."""
    settings, trees = state.settings, state.trees
    slots = range(settings.jobs if role == "task" else settings.race)
    free_slots = (slot for slot in slots if f"w{slot + 1}" not in state.pool.workers)
    slot = next(free_slots, None)
    if slot is None:
        return None
    hired = Hired(f"w{slot + 1}", role, trees.work, trees.disk)
    if role == "task":
        task = _next_free_task(state)
        return replace(hired, task=task.id) if task else None
    # Agents are numbered: the run's own is 0, then come its fallbacks, then its rivals.
    rival = slot % (1 + len(settings.rivals))
    return replace(hired, agent=len(settings.fallback) + rival) if rival else hired


def _next_free_task(state: State) -> Task | None:
    """Return the first ready task that no worker has, and whose files no worker's task names."""
    held = {worker.hired.task for worker in state.pool.workers.values()}
    taken = [glob for task in map(state.policy.task, held) if task for glob in task.files]
    for task in state.policy.ready_tasks():
        overlaps = (_overlap(glob, other) for glob in task.files for other in taken)
        if task.id not in held and not any(overlaps):
            return task
    return None


def _overlap(first: str, second: str) -> bool:
    """Whether two paths or globs could name the same file. In doubt, they could."""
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
        head, *_, tail = _WILDCARD.split(one)
        other_head, *_, other_tail = _WILDCARD.split(other)
        heads_agree = head.startswith(other_head) or other_head.startswith(head)
        return heads_agree and (tail.endswith(other_tail) or other_tail.endswith(tail))
    return one == other or fnmatchcase(one, other) or fnmatchcase(other, one)
