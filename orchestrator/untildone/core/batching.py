"""How events move the batches, and which step they make due: a commit, or setting edits aside."""

from msgspec.structs import replace

from untildone.core import events as on
from untildone.core.events import Event
from untildone.core.parts.batches import Batch, Batches
from untildone.core.state import State
from untildone.core.steps import CommitBatch, RestoreEdits, SetEditsAside
from untildone.core.workers import role_of_workers


def step_due(state: State) -> CommitBatch | SetEditsAside | RestoreEdits | None:
    """Take a skipped task's unfinished edits out of the tree, so that they are not delivered.

    With --commit-each, do so for every task but the next, and commit what has closed.
    """
    batches, commits_each = state.progress.batches, state.settings.commit_each
    if state.hired and state.hired.role != "attempt":
        return None
    if commits_each and batches.next_closed and not state.hired:
        return CommitBatch()
    if not (batches.set_aside or any(batch.given_up for batch in batches.waiting)):
        return None
    task = next(iter(state.policy.ready_tasks()), None)
    takes_own_turns = not role_of_workers(state)
    resumed = task.title if task and takes_own_turns else None
    if task or state.policy.is_complete(state):
        for batch in batches.waiting:
            must_go = commits_each or _is_skipped(state, batch)
            if batch.given_up and batch.title != resumed and must_go:
                return SetEditsAside(batch.title)
    if task and any(batch.title == resumed for batch in batches.set_aside):
        return RestoreEdits(task.id)
    return None


def _is_skipped(state: State, batch: Batch) -> bool:
    task = state.policy.task(batch.task) if batch.given_up else None
    return task is not None and task.title == batch.title and task.status == "skipped"


def after_event(before: State, event: Event, after: State) -> State:
    """Return `after` with its batches brought up to date."""
    batches = _moved(before, event, after)
    if after.policy is not before.policy:
        if closed := after.policy.closed_by(event):
            task, trees = after.policy.task(closed.task), after.trees
            turn = after.budget.spend.turns
            batches = batches.closing(closed, task, turn, trees.work, trees.baseline)
        batches = batches.following(after.policy.task)
    return _with_batches(after, batches)


def before_merge(state: State, event: on.Retired) -> State:
    """Have the changes that a worker is about to bring join the right batch."""
    if event.trees is None:
        return state
    worker = state.pool.workers[event.worker]
    if worker.hired.role == "attempt":  # the winner has kept batches of its own
        own = worker.trees
        batches = worker.progress.batches.cut(own.work, own.baseline, event.trees.work)
        return _with_batches(state, batches)
    return _with_batches(state, _turning_to(state, worker.hired.task, state.budget.spend.turns))


def _moved(before: State, event: Event, after: State) -> Batches:
    batches, old, new = after.progress.batches, before.trees, after.trees
    turn = after.budget.spend.turns
    match event:
        case on.TurnStarted():
            return _turning_to(after, event.task, event.turn)
        case on.Inherited():
            return replace(event.batches, since=new.work)
        case on.EditsSetAside():
            return batches.setting_aside(event.title, event.span, event.left_in)
        case on.EditsRestored():
            batches = _turning_to(before, event.task, turn)
            return batches.without_set_aside(batches.waiting[-1].title)
        case on.RolledBack():
            batches = batches.cut(old.work, old.baseline, new.work)
            is_same = event.trees.work == event.before.work
            return batches if is_same else batches.rolled_back(event.turn, turn)
        case on.Delivered(scope="closed", obstacle=None) if event.work:
            return batches.committed(new.work, new.baseline)
        case on.Delivered(scope="all") if event.commit:
            return batches.all_committed(turn)
    if isinstance(event, on.Opened | on.Pulled) or new.baseline != old.baseline:
        is_edited = new.work != old.work  # by the user, whose edits belong to no batch
        return batches.cut(old.work, old.baseline, new.work) if is_edited else batches
    return batches


def _turning_to(state: State, task: str | None, turn: int) -> Batches:
    trees = state.trees
    batches = state.progress.batches
    return batches.turning_to(state.policy.task(task), turn, trees.work, trees.baseline)


def _with_batches(state: State, batches: Batches) -> State:
    if batches is state.progress.batches:
        return state
    return replace(state, progress=replace(state.progress, batches=batches))
