"""A task's unfinished edits leave the tree if it is skipped, and come back if it is taken up.

With --commit-each they also leave while other tasks are worked on, so that each commit holds the
tree that its task was checked on, and no part of another task.
"""

from untildone.core.events import EditsRestored, EditsSetAside
from untildone.core.parts.batches import Span
from untildone.gate.undo import undo
from untildone.loop.session import Session
from untildone.workspace import repository, tracker, writer
from untildone.workspace.merging import merge
from untildone.workspace.tracker.batches import without_spans


def set_aside(session: Session, title: str) -> None:
    """Take the edits of a given-up task out of the tree, and keep them as a patch."""
    state, checkpoints = session.state, session.workspace.checkpoints
    before = state.trees
    waiting = state.progress.batches.cut(before.work, before.baseline).waiting
    batch = next(each for each in waiting if each.given_up and each.title == title)
    staying = set(state.checklist_paths)
    if not session.workspace.is_copy:
        paths = {p for s in batch.spans for p in checkpoints.changed_paths(s.before, s.after)}
        staying |= repository.committed_among(session.workspace.root, paths)
    work, shared = without_spans(checkpoints, before.work, batch.spans, staying)

    entries = checkpoints.edits(before.work, work)
    after = tracker.with_work(checkpoints, before, entries)
    patch = ""
    if entries:
        cause = f"task {batch.task} was given up"
        patch = undo(session.context(), before.disk, after.disk, cause, sorted(entries)).patch
    span = Span(work, before.work, before.baseline)
    session.record(EditsSetAside(batch.task, title, span, after, patch, tuple(sorted(shared))))


def restore(session: Session, task_id: str) -> None:
    """Give a task its unfinished edits back, unless they conflict with the work since."""
    state, checkpoints = session.state, session.workspace.checkpoints
    task, before = state.policy.task(task_id), state.trees
    assert task
    (span,) = next(b.spans for b in state.progress.batches.set_aside if b.title == task.title)
    entries, conflicts = merge(checkpoints, span.before, before.disk, span.after)
    after = before if conflicts else tracker.with_work(checkpoints, before, entries)
    writer.write(checkpoints, checkpoints.changes(before.disk, after.disk))
    session.record(EditsRestored(task_id, after, tuple(sorted(conflicts))))
