"""Working one issue from its start to its pull request.

    fetch the branch --> run in a copy --> push --> pull request --> status --> question
           ^                                |
           +---- a person has pushed -------+

Nothing but the forge needs to remember a step, so any machine can do the next.
"""

import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from untildone.commands import wrap
from untildone.commands.issue.allowance import what_is_left
from untildone.commands.issue.connection import Connection
from untildone.commands.issue.goal import request_for_pull_request
from untildone.commands.issue.job import Branch, Job, fetch_branch
from untildone.commands.issue.owed import Allowance, Owed
from untildone.commands.issue.publish import publish, say_not_published
from untildone.commands.issue.running import run_on
from untildone.commands.issue.trust import text_digest
from untildone.commands.request import resolve
from untildone.commands.supervise import supervise
from untildone.core import endings
from untildone.core.outcome import Outcome
from untildone.errors import Busy, Refusal
from untildone.forge.records import Issue
from untildone.loop.recovery import recover_crashed_runs
from untildone.loop.session import Observer
from untildone.store.claims import Claim
from untildone.store.publication import note_publication
from untildone.store.runs import Run
from untildone.views.result import Result

MOST_TRIES = 3
_HALTS = (Outcome.PAUSED, Outcome.STOPPED, Outcome.INTERRUPTED)


def work_issue(
    connection: Connection,
    issue: Issue,
    claim: Claim,
    owed: Owed,
    allowance: Allowance | None,
    observer: Observer,
    still_wanted: Callable[[], bool],
) -> Result:
    """Do what is owed on a claimed issue, and announce the result. Raises `Invalid`."""

    def work(observer: Observer) -> Run:
        request = request_for_pull_request(connection, issue)
        job = Job(connection, request, *resolve(request), claim, owed, allowance, still_wanted)
        if claim.record.accepted != text_digest(issue):
            claim.save(accepted=text_digest(issue))
        return work_to_pull_request(job, observer)

    return supervise(work, observer, connection.request)


def work_to_pull_request(job: Job, observer: Observer) -> Run:
    """Run the job and publish its work. If a person pushes meanwhile, prove it again on theirs."""
    if job.claim:
        observer = replace(observer, observe=job.claim.watching(observer.observe))
    recover_crashed_runs(job.connection.project)
    with wrap.holding_lane(job.connection.project, job.settings):
        for _ in range(MOST_TRIES):
            branch = fetch_branch(job.connection, _branch_name(job))
            with observer.signals.handled():
                run = run_on(job, branch, observer)
            if _finish(job, run, branch, observer):
                return run
            request = replace(job.request, fresh=False)
            job = replace(job, request=request, allowance=what_is_left(run), resumed=None)
        cause = f"The branch {branch.name} has moved each of the {MOST_TRIES} times."
        _note_obstacle(run, Busy(cause, "Run the same command again when it is at rest."))
        return run


def _branch_name(job: Job) -> str:
    """Return the job's branch, which an amendment may have changed."""
    last = None if job.request.fresh else job.connection.project.latest(job.settings.lane)
    revisions = Run.open(last).state.revisions if last and not job.resumed else None
    return (revisions.applied_to(job.settings) if revisions else job.settings).branch or ""


def _finish(job: Job, run: Run, branch: Branch, observer: Observer) -> bool:
    """Publish, or record why not. Return False if the branch has moved."""
    ending = run.state.lifecycle.ending
    assert ending
    if ending.outcome in _HALTS:
        return True
    try:
        if observer.signals.received or not job.still_wanted():
            cause = "The work was called off."
            _note_obstacle(
                run, Refusal(cause, "If it is still wanted, run the same command again.")
            )
            return True
        if job.claim:
            job.claim.confirm()
        return publish(job, run, branch)
    except Refusal as refusal:
        if _note_obstacle(run, refusal) == Outcome.BLOCKED:  # no pass tries again by itself
            with contextlib.suppress(Refusal):  # the token may be what was refused
                say_not_published(job, refusal)
        return True


def _note_obstacle(run: Run, refusal: Refusal) -> Outcome:
    """End the command with this refusal: exit 0 says that the pull request is there."""
    ending = run.state.lifecycle.ending
    assert ending
    achieved = "the work is proved" if ending.outcome == Outcome.DONE else ending.reason
    outcome = Outcome.BLOCKED if refusal.outcome == Outcome.INVALID else Outcome(refusal.outcome)
    reason = f"it is not published in full. {refusal.cause}"
    obstacle = endings.undeliverable(achieved, reason, refusal.remedy, outcome)
    note_publication(run.folder, obstacle=obstacle)
    return outcome
