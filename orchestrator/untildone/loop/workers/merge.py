"""Merging the workers' results into the run's tree, one at a time."""

from untildone.contract.model import Task
from untildone.core.events import Delivered, Gated, Hired, Notice, Retired, Trees, TreesMoved
from untildone.core.phrases import gate_summary, listed
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.policies.tasks.policy import board_of
from untildone.core.steps import Collect
from untildone.errors import WriteConflict
from untildone.gate.run import run_gate
from untildone.loop.delivery import ignored_changes
from untildone.loop.delivery.obstacle import (
    Obstacle,
    conflict_with_edits,
    failed_writes_as_obstacle,
)
from untildone.loop.session import Session
from untildone.loop.workers.pool import Worker, WorkerPool
from untildone.modes.tasks.checks import failures_among, try_commands
from untildone.system.capture import excerpt
from untildone.system.process import Halted
from untildone.workspace import copies, tracker, writer
from untildone.workspace.merging import merge
from untildone.workspace.workspace import Workspace

MOST_REJECTIONS = 3
_PATCH_BYTES = 12_000


def collect(lead: Session, pool: WorkerPool, step: Collect) -> None:
    """Merge one worker's result, send its task round again, or give that up."""
    worker = pool.worker(step.worker)
    hired = worker.state.hired
    assert hired
    leaving = tuple(lead.state.pool.workers) if hired.role == "attempt" else (step.worker,)
    pool.dismiss(*(name for name in leaving if name != step.worker))
    is_candidate = hired.role == "candidate"
    work = worker.state.trees.disk if is_candidate else worker.state.trees.work
    if step.blocked:
        lead.record(Retired(step.worker, work, blocked=step.blocked))
        pool.release(step.worker)
        return

    merged, conflicts = _merged(lead, hired, work)
    had_its_copy = worker.is_provisioned  # else the copy that passed went with an earlier start
    unseen = (
        [] if is_candidate else copies.changed_unseen(worker.workspace, lead.state.settings.copy)
    )
    if hired.task and (cause := _conflict(conflicts) or _breakage(lead, worker, merged)):
        lead.record(_rejected(lead, worker, work, cause))
        pool.release(step.worker)
        return
    try:
        _write(lead, merged, conflicts)
    except Obstacle as obstacle:
        lead.record(Delivered("nothing", work, obstacle.ending()))
        return

    is_doubtful = bool(unseen) or not had_its_copy or hired.task in board_of(lead.state).closed_in
    lead.record(Retired(step.worker, work, merged))
    try:
        task = board_of(lead.state).get(hired.task)
        if hired.role == "attempt":
            _confirm_attempt(lead, worker.workspace, unseen, is_as_it_passed=merged.work == work)
        elif task and is_doubtful:
            _confirm_task(lead, worker.workspace, unseen, task)
    finally:
        pool.release(*leaving)


def _merged(lead: Session, hired: Hired, work: str) -> tuple[Trees, list[str]]:
    """Return the run's trees with a worker's `work` merged in, and the paths that conflict."""
    checkpoints = lead.workspace.checkpoints
    # No agent works in this tree, so whatever has changed in it is the user's.
    trees = tracker.with_user_changes(checkpoints, lead.state.trees, checkpoints.snapshot())
    if trees != lead.state.trees:
        lead.record(TreesMoved(trees))
    if hired.role == "candidate":
        # If it clashes with one that was kept meanwhile, the measure decides between them.
        entries, conflicts = merge(checkpoints, hired.disk, trees.disk, work)
        return tracker.with_merged(checkpoints, trees, entries | conflicts, is_gated=False), []
    leave_out = lead.state.checklist_paths if hired.task else ()  # the run writes its own marks
    entries, conflicts = merge(checkpoints, hired.work, trees.disk, work, leave_out)
    return tracker.with_merged(checkpoints, trees, entries, is_gated=True), sorted(conflicts)


def _write(lead: Session, merged: Trees, conflicts: list[str]) -> None:
    if conflicts:
        raise conflict_with_edits(conflicts)
    checkpoints = lead.workspace.checkpoints
    with failed_writes_as_obstacle():
        writer.write(checkpoints, checkpoints.changes(lead.state.trees.disk, merged.disk))


def _rejected(lead: Session, worker: Worker, work: str, cause: str) -> Retired:
    hired = worker.state.hired
    assert hired
    if lead.state.pool.times_rejected(hired.task or "") + 1 >= MOST_REJECTIONS:
        reason = f"its work was rejected {MOST_REJECTIONS} times in a row. {cause}"
        return Retired(worker.name, work, blocked=reason)
    file = worker.folder.path / f"rejected-{work[:12]}.diff"
    worker.workspace.checkpoints.write_diff(hired.work, work, file)
    patch = f"The rejected patch (whole in {file}):\n{excerpt(file, _PATCH_BYTES)}"
    return Retired(worker.name, work, rejection=f"{cause}\n\n{patch}")


def _conflict(paths: list[str]) -> str | None:
    if not paths:
        return None
    return f"The patch conflicts with work that was merged meanwhile, in: {listed(paths, 20)}"


def _breakage(lead: Session, worker: Worker, merged: Trees) -> str | None:
    """Try the merged tree in the worker's copy, so that a bad merge never reaches the user's."""
    before = worker.state
    merged_meanwhile, gate = before.progress.merged_meanwhile, before.progress.gate
    assert before.hired
    if lead.state.trees.work == before.hired.work and not merged_meanwhile:
        return None
    if not worker.is_provisioned:
        worker.provision()
    checkpoints = worker.workspace.checkpoints
    with worker.supposing(merged):
        try:
            writer.write(checkpoints, checkpoints.changes(before.trees.disk, merged.disk))
        except WriteConflict as conflict:
            return _conflict(sorted(conflict.reasons))
        others = [task for task in board_of(lead.state).proved if task.id in merged_meanwhile]
        for task, failure in failures_among(worker, [*board_of(before).tasks, *others]):
            what = f"the checks of task {task.id} failed"
            return f"The patch merged cleanly, and then {what}:\n{failure}"
        if not (gate and gate.checks and gate.checks_pass):
            return None
        report = run_gate(worker.context())
        if report.checks_pass:
            return None
        output = next(check.output for check in report.checks if check.status != "pass")
        return f"The patch merged cleanly, and then {gate_summary(report)}:\n{output[-4000:]}"


def _confirm_attempt(
    lead: Session, copy: Workspace, unseen: list[str], is_as_it_passed: bool
) -> None:
    """Run the gate on a race's winner, and end the run if the move alone has made it fail."""
    report = run_gate(lead.context())
    lead.record(Gated(report))
    if is_as_it_passed and not report.checks_pass:
        what = f"the winner passes only in its copy: after the merge {gate_summary(report)}"
        ending = ignored_changes.passes_only_in_copy(lead, copy, unseen, what)
        lead.record(Delivered("nothing", report.work, ending))
    else:
        _keep_unneeded(lead, copy, unseen)


def _confirm_task(lead: Session, copy: Workspace, unseen: list[str], task: Task) -> None:
    """Run a merged task's commands on the run's own tree."""
    try:
        failure = try_commands(lead, task).failure
    except Halted:
        why = "its work was merged, and a halt came before it was checked there"
        lead.record(TaskMoved(task.id, "pending", why))
        raise
    if failure:
        what = "it passes only in its copy"
        ending = ignored_changes.passes_only_in_copy(lead, copy, unseen, what)
        lead.record(TaskMoved(task.id, "blocked", f"{ending.reason}. {ending.need}\n{failure}"))
    else:
        _keep_unneeded(lead, copy, unseen)


def _keep_unneeded(lead: Session, copy: Workspace, unseen: list[str]) -> None:
    if remark := ignored_changes.keep_unneeded(lead, copy, unseen):
        lead.record(Notice(f"merged{remark}", "warning"))
