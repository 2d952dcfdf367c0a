"""Driving the run for a pull request: the lane's last one if it still fits, or else a new one."""

from msgspec.structs import replace

from untildone.commands import wrap
from untildone.commands.issue import branch_settings
from untildone.commands.issue.allowance import within
from untildone.commands.issue.carrying_over import take_over_steering, with_unpushed_work
from untildone.commands.issue.exposure import notices
from untildone.commands.issue.hints import (
    Conversation,
    pass_on,
    read_conversation,
    without_rulings_known_to,
)
from untildone.commands.issue.job import Branch, Job
from untildone.commands.issue.markers import digest, marker_in
from untildone.commands.issue.round_criterion import only_needs_proving, round_criteria
from untildone.commands.issue.starting_point import starting_point
from untildone.commands.steering import steer
from untildone.contract import round_facts
from untildone.contract.load import numbered
from untildone.core.events import Notice
from untildone.core.outcome import Outcome
from untildone.errors import Refusal
from untildone.forge.records import Comment
from untildone.loop.delivery.for_pull_request import commits_of
from untildone.loop.lifecycle import begin_run, reopen_run
from untildone.loop.session import Observer, Session
from untildone.store.publication import note_publication, publication_of
from untildone.store.runs import Run
from untildone.workspace.history import is_of_another_history


class Unanswered(Refusal):
    """A question on the issue is still open, so another run would only ask it again."""

    outcome = "blocked"


def run_on(job: Job, branch: Branch, observer: Observer) -> Run:
    """Drive a run on the branch to its end."""
    branch_settings.require_a_tree_without_them(job, branch)
    said = read_conversation(job.connection, job.issue, job.owed)
    last = _last_run(job)
    is_same = last is not None and wrap.asks_for(job.contract, last.state)
    if last and is_same and _still_fits(job, last, branch):
        if _continue(job, last, branch, said, observer):
            return Run.open(last.folder)
    elif said.open_question and not last and _would_ask_again(job, said.open_question):
        raise Unanswered(
            f"Issue #{job.issue} waits for the answer to {said.open_question.url}.",
            "Someone with write access must reply there. Then run the same command again.",
        )
    if last and is_same:  # its amendments hold for the whole pull request
        settings = last.state.revisions.applied_to(job.settings)
        job = replace(job, contract=round_facts.without(last.state.contract), settings=settings)
    return _begin(job, last, branch, said, observer)


def _would_ask_again(job: Job, question: Comment) -> bool:
    marker = marker_in(question.body)
    is_the_same_work = not job.owed.keys or (marker and marker.asks == digest(job.owed.keys))
    return bool(is_the_same_work) and not job.request.fresh


def _last_run(job: Job) -> Run | None:
    """Return the lane's last run, if it was for the same pull request and is still wanted."""
    project = job.connection.project
    folder = job.resumed or (None if job.request.fresh else project.latest(job.settings.lane))
    if folder is None or folder.is_hook:
        return None
    run = Run.open(folder)
    state = run.state
    branches = (state.settings.branch, state.start.settings.branch)
    is_same_issue = job.issue is not None and state.contract.issue == job.contract.issue
    is_ours = state.settings.starts_from and (is_same_issue or job.settings.branch in branches)
    is_usable = not (state.steering.cancelled or is_of_another_history(state, project.root))
    is_here = state.start.subdir == project.subdir(job.request.cwd)
    return run if is_ours and is_usable and is_here else None


def _still_fits(job: Job, run: Run, branch: Branch) -> bool:
    """Whether nobody else has moved the branch, and nothing new is asked of the pull request."""
    point, owed, ending = run.state.settings.starts_from, job.owed, run.state.lifecycle.ending
    assert point
    if owed.is_round and not set(owed.keys) <= set(point.answers):
        return False
    if (owed.conflict and not point.merge) or branch.was_merged:
        return False
    if branch.has_work:
        return branch.tip in (point.tip, *commits_of(run))
    if point.tip or publication_of(run.folder).commit:  # the branch was merged or deleted
        return False
    return point.base == branch.base or not (ending and ending.outcome == Outcome.DONE)


def _continue(job: Job, run: Run, branch: Branch, said: Conversation, observer: Observer) -> bool:
    """Drive the run again. Return False if a new one should take its place."""
    state, point = run.state, run.state.settings.starts_from
    assert point
    asked = tuple(key for key in job.owed.keys if key not in point.answers)
    # A queue that has a new request, such as the label again, grants a new allowance for it.
    is_resumed = job.resumed is not None or bool(asked and job.allowance)
    note_publication(run.folder, obstacle=None)
    run.folder.archived.unlink(missing_ok=True)
    # Before it is opened, which decides whether its last ending still stands.
    pass_on(said.hints, run.folder, lambda event: steer(run.folder, event))
    settings = job.settings if job.resumed else state.revisions.applied_to(job.settings)
    settings = replace(
        within(settings, job.allowance, None if is_resumed else state.budget),
        starts_from=replace(point, answers=(*point.answers, *asked)),
        skip_if_green=state.settings.skip_if_green or settings.skip_if_green,
    )
    project = job.connection.project
    with reopen_run(project, run.folder, settings, observer, resumed=is_resumed) as session:
        return _drive(job, branch, session)


def _begin(
    job: Job, last: Run | None, branch: Branch, said: Conversation, observer: Observer
) -> Run:
    project = job.connection.project
    branch_settings.require_none_for_the_agent(job, branch)
    point, lost = with_unpushed_work(job, starting_point(job, branch), last)
    same = last if last and wrap.asks_for(job.contract, last.state) else None
    criteria = numbered((*job.contract.criteria, *round_criteria(job, point, same, said)), None)
    contract = replace(job.contract, criteria=criteria)
    settings = replace(within(job.settings, job.allowance, None), starts_from=point)
    if only_needs_proving(job, point, same):
        settings = replace(settings, skip_if_green=True)
    subdir, options = project.subdir(job.request.cwd), job.request.options
    with begin_run(project, subdir, contract, settings, observer, options) as session:
        if lost:
            session.record(Notice(lost, "warning"))
        hints = said.hints
        if last:
            take_over_steering(session, last)
            hints = without_rulings_known_to(last.folder, hints)
        pass_on(hints, session.folder, session.record)
        _drive(job, branch, session)
        return session.run


def _drive(job: Job, branch: Branch, session: Session) -> bool:
    for notice in notices(job.connection, session.state.settings, branch.base_name):
        session.record(notice)
    return wrap.drive_to_the_end(session)
