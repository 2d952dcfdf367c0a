"""Taking in a worker's result, one at a time."""

import posixpath

from untildone.contract.model import Task
from untildone.core.events import Delivered, Gated, Notice, Retired, Trees, TreesMoved
from untildone.core.phrases import gate_summary
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.policies.tasks.policy import board_of
from untildone.core.steps import Collect
from untildone.gate.run import run_gate
from untildone.loop.delivery import ignored_changes
from untildone.loop.delivery.deliver import obstacle_of_conflict
from untildone.loop.session import Session
from untildone.loop.workers.pool import Worker, WorkerPool
from untildone.modes.tasks.checks import failures_among, try_commands
from untildone.system.capture import excerpt
from untildone.system.process import Halted
from untildone.workspace import copies
from untildone.workspace.checkpoints import Checkpoints, Entry
from untildone.workspace.merging import merge
from untildone.workspace.tracker import with_user_changes
from untildone.workspace.workspace import Workspace

_PATCH_BYTES = 12_000
MOST_REJECTIONS = 3


def collect(lead: Session, pool: WorkerPool, step: Collect) -> None:
    worker = pool.worker(step.worker)
    hired, checkpoints = worker.state.hired, lead.workspace.checkpoints
    assert hired
    leaving = tuple(lead.state.pool.workers) if hired.role == "attempt" else (step.worker,)
    pool.dismiss(*(name for name in leaving if name != step.worker))
    work = worker.state.trees.disk if hired.role == "candidate" else worker.state.trees.work
    if step.blocked:
        lead.record(Retired(step.worker, work, blocked=step.blocked))
        pool.release(step.worker)
        return

    # No agent works in this tree, so whatever has changed in it is the user's.
    trees = with_user_changes(checkpoints, lead.state.trees, checkpoints.snapshot())
    if trees != lead.state.trees:
        lead.record(TreesMoved(trees))
    checklist = lead.state.contract.checklist  # the run writes the marks of a merged task itself
    marks = (
        [posixpath.normpath(posixpath.join(lead.workspace.subdir, checklist))]
        if checklist and hired.task
        else []
    )
    base = hired.disk if hired.role == "candidate" else hired.work
    entries, conflicts = merge(checkpoints, base, trees.disk, work, marks)
    if (
        hired.role == "candidate"
    ):  # if it clashes with one that was kept meanwhile, the measure decides between them
        entries, conflicts = entries | conflicts, {}
    merged = _with(checkpoints, trees, entries, is_gated=hired.role != "candidate")

    is_lost = not worker.is_provisioned  # the copy that passed went with an earlier start
    unseen = (
        copies.changed_unseen(worker.workspace, lead.state.settings.copy)
        if hired.role != "candidate"
        else []
    )
    if hired.task and (cause := _conflict(conflicts) or _breakage(lead, worker, merged)):
        lead.record(_sent_back(lead, worker, work, cause))
        pool.release(step.worker)
    elif clashes := sorted(conflicts) or checkpoints.restore(trees.disk, merged.disk):
        lead.record(Delivered("nothing", work, obstacle_of_conflict(clashes)))
    else:
        is_doubtful = bool(unseen) or is_lost or hired.task in board_of(lead.state).closed_in
        lead.record(Retired(step.worker, work, merged))
        try:
            if hired.role == "attempt":
                _confirm_attempt(
                    lead, worker.workspace, unseen, is_as_it_passed=merged.work == work
                )
            elif (task := board_of(lead.state).get(hired.task)) and is_doubtful:
                _confirm_task(lead, worker.workspace, unseen, task)
        finally:
            pool.release(*leaving)


def _sent_back(lead: Session, worker: Worker, work: str, cause: str) -> Retired:
    hired = worker.state.hired
    assert hired
    if lead.state.pool.times_rejected(hired.task or "") + 1 >= MOST_REJECTIONS:
        return Retired(
            worker.name,
            work,
            blocked=f"its work was rejected {MOST_REJECTIONS} times in a row. {cause}",
        )
    return Retired(worker.name, work, rejection=f"{cause}\n\n{_patch(worker, hired.work, work)}")


def _confirm_attempt(
    lead: Session, copy: Workspace, unseen: list[str], is_as_it_passed: bool
) -> None:
    """The gate is owed anyway. If the move alone has turned it red, another race would end the same way."""
    lead.record(Gated(report := run_gate(lead.context())))
    if not report.checks_pass and is_as_it_passed:
        what = f"the winner passes only in its copy: after the merge {gate_summary(report)}"
        lead.record(
            Delivered("nothing", report.work, ignored_changes.blocked(lead, copy, unseen, what))
        )
    else:
        _keep_unneeded(lead, copy, unseen)


def _confirm_task(lead: Session, copy: Workspace, unseen: list[str], task: Task) -> None:
    try:
        failure = try_commands(lead, task).failure
    except Halted:
        lead.record(
            TaskMoved(
                task.id,
                "pending",
                "its work was merged, and a halt came before it was checked there",
            )
        )
        raise
    if failure:
        why = ignored_changes.blocked(lead, copy, unseen, "it passes only in its copy")
        lead.record(TaskMoved(task.id, "blocked", f"{why.reason}. {why.need}\n{failure}"))
    else:
        _keep_unneeded(lead, copy, unseen)


def _keep_unneeded(lead: Session, copy: Workspace, unseen: list[str]) -> None:
    if kept := ignored_changes.keep_unneeded(lead, copy, unseen):
        lead.record(Notice(f"merged{kept}", "warning"))


def _with(
    checkpoints: Checkpoints, trees: Trees, entries: dict[str, Entry | None], is_gated: bool
) -> Trees:
    disk = checkpoints.compose(trees.disk, entries)
    if not is_gated:
        return Trees(trees.baseline, trees.work, trees.settled, disk)
    work, settled = (
        disk if t == trees.disk else checkpoints.compose(t, entries)
        for t in (trees.work, trees.settled)
    )
    return Trees(trees.baseline, work, settled, disk)


def _conflict(conflicts: dict[str, Entry | None]) -> str | None:
    paths = ", ".join(sorted(conflicts)[:20])
    return (
        f"The patch conflicts with work that was merged meanwhile, in: {paths}"
        if conflicts
        else None
    )


def _breakage(lead: Session, worker: Worker, merged: Trees) -> str | None:
    """Try the merged tree in the worker's copy, so that a bad merge never reaches the user's."""
    before = worker.state
    assert before.hired
    if lead.state.trees.work == before.hired.work and not before.progress.merged_meanwhile:
        return None
    if not worker.is_provisioned:
        worker.provision()
    checkpoints = worker.workspace.checkpoints
    with worker.supposing(merged):
        checkpoints.restore(before.trees.disk, merged.disk)
        others = [
            task
            for task in board_of(lead.state).proved
            if task.id in before.progress.merged_meanwhile
        ]
        for task, failure in failures_among(worker, [*board_of(before).tasks, *others]):
            return f"The patch merged cleanly, and then the checks of task {task.id} failed:\n{failure}"
        was_green = (
            before.progress.gate
            and before.progress.gate.checks
            and before.progress.gate.checks_pass
        )
        if was_green and not (report := run_gate(worker.context())).checks_pass:
            output = next(check.output for check in report.checks if check.status != "pass")
            return f"The patch merged cleanly, and then {gate_summary(report)}:\n{output[-4000:]}"
    return None


def _patch(worker: Worker, base: str, work: str) -> str:
    file = worker.folder.path / f"rejected-{work[:12]}.diff"
    worker.workspace.checkpoints.write_diff(base, work, file)
    return f"The rejected patch (whole in {file}):\n{excerpt(file, _PATCH_BYTES)}"
