"""What a new run for a pull request takes over from the one before it on this machine."""

from msgspec.structs import replace

from untildone.commands.issue.job import Job
from untildone.contract.model import StartingPoint
from untildone.core.events import Answered, Delivered, Told
from untildone.core.outcome import Outcome
from untildone.core.phrases import listed
from untildone.gate import guard
from untildone.loop.session import Session
from untildone.store.publication import publication_of
from untildone.store.runs import Run, select_events
from untildone.workspace import repository
from untildone.workspace.authorship import all_work
from untildone.workspace.diffs import stored_checkpoints
from untildone.workspace.merging import merge


def with_unpushed_work(
    job: Job, point: StartingPoint, last: Run | None
) -> tuple[StartingPoint, str]:
    """Add the last run's work that the branch lacks. If that conflicts, also return a warning."""
    earlier = last.state.settings.starts_from if last else None
    if not (last and earlier):
        return point, ""
    root, checkpoints = job.connection.project.root, stored_checkpoints(last.folder)
    deliveries = [event for _, event in select_events(last.folder, Delivered)]
    pushed = [each.work for each in deliveries if repository.holds(root, point.top, each.commit)]
    was_dropped = earlier.tip and not repository.holds(root, point.top, earlier.tip)
    if not pushed and (was_dropped or publication_of(last.folder).commit):
        return point, ""  # a person has taken it off the branch
    work = all_work(checkpoints, last.state.trees)
    # What the baseline has gained is no work: the ignored files that the guard follows.
    gained = checkpoints.changed_paths(earlier.base_tree, last.state.trees.baseline)
    since = pushed[-1] if pushed else earlier.top_tree
    entries, conflicts = merge(checkpoints, since, point.top_tree, work, leave_out=gained)
    if conflicts:
        return point, (
            f"the unpushed work of run {last.folder.name} is left out, as it conflicts with the "
            f"branch in {listed(sorted(conflicts))}; `untildone diff {last.folder.name}` shows it"
        )
    return replace(point, work=checkpoints.compose(point.top_tree, entries)), ""


def take_over_steering(session: Session, last: Run) -> None:
    """Keep the user's approvals and denials, and an unfinished run's hints."""
    steering, ending = last.state.steering, last.state.lifecycle.ending
    guard.inherit_approvals(last.folder.path, session.folder.path)
    for approved, subjects in ((True, steering.approved), (False, steering.denied)):
        if subjects:
            session.record(Answered(approved, subjects))
    if not (ending and ending.outcome == Outcome.DONE and publication_of(last.folder).commit):
        for note in steering.told:
            session.record(Told(note.text))
