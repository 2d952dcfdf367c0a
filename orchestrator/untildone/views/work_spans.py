"""The pairs of checkpoints between which a run's work, and its workers', lies."""

from typing import NamedTuple

from untildone.core.state import State
from untildone.core.workers import view


class WorkSpan(NamedTuple):
    """Two checkpoints, whose difference is some work."""

    before: str
    after: str


def work_span(state: State) -> WorkSpan:
    """Return the span of the run's work, including what the gate has not seen yet."""
    trees = state.trees
    is_ungated = state.budget.calls and trees.disk != trees.settled and trees.work == trees.settled
    return WorkSpan(trees.baseline, trees.disk if is_ungated else trees.work)


def unmerged_spans(state: State) -> dict[str, WorkSpan]:
    """Return the spans of workers, and of tasks whose work was rejected or set aside, by name."""
    spans = {}
    for name, worker in state.pool.workers.items():
        spans[name] = WorkSpan(worker.hired.work, work_span(view(state, name)).after)
    assigned = {worker.hired.task for worker in state.pool.workers.values()}
    for task, rejected in state.pool.rejected.items():
        if task not in assigned:
            spans[f"task {task}"] = WorkSpan(rejected.base, rejected.work)
    for batch in state.progress.batches.set_aside:
        (edits,) = batch.spans
        spans[f"task {batch.task}"] = WorkSpan(edits.before, edits.after)
    return {name: span for name, span in spans.items() if span.before != span.after}
