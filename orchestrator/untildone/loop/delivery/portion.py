"""Which part of a run's work one delivery takes."""

from typing import NamedTuple

from untildone.core.events import Scope
from untildone.core.parts.batches import Batch
from untildone.loop.session import Session
from untildone.workspace import repository
from untildone.workspace.authorship import all_work, authorship_for_commit
from untildone.workspace.commit_plan import RunChanges
from untildone.workspace.tracker.batches import with_spans


class Portion(NamedTuple):
    """The changes to commit."""

    scope: Scope
    work: RunChanges
    batch: Batch | None = None  # if the scope is "closed"
    shared: tuple[str, ...] = ()  # paths in which the batch cannot be told from other work


def portion_for(session: Session, scope: Scope, parent: str) -> Portion:
    """Return the run's own changes in this scope, after its last commit that `parent` holds."""
    state, checkpoints = session.state, session.workspace.checkpoints
    holds = repository.ancestry(session.workspace.project.root, parent, state.start.head)
    authorship = authorship_for_commit(session.run, checkpoints, holds)
    trees = state.trees
    tree = all_work(checkpoints, trees) if scope == "unproved" else trees.work
    batches = state.progress.batches.cut(trees.work, trees.baseline)
    batch = batches.next_closed if scope == "closed" else None
    shared: set[str] = set()
    if batch and len(batches.waiting) > 1:
        tree, shared = with_spans(checkpoints, authorship.users, batch.spans, trees)
    changes = checkpoints.changes(authorship.users, tree)
    work = RunChanges(checkpoints, tree, changes, authorship.mixed)
    return Portion(scope, work, batch, tuple(sorted(shared.difference(state.checklist_paths))))


def label(batch: Batch) -> str:
    """Return what a closed batch is called in a summary."""
    tasks = [closed.task for closed in batch.closed if closed.task]
    if tasks:
        return f"task {', '.join(tasks)}"
    return f"the gain of turn {batch.turn}" if batch.closed[0].evidence else "the rollback"
