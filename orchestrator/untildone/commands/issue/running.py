"""Driving the run for a pull request: the lane's last one if it still fits, or else a new one."""

import json
from collections.abc import Iterator

from msgspec.structs import replace

from untildone.commands import wrap
from untildone.commands.issue import branch_settings
from untildone.commands.issue.exposure import notices
from untildone.commands.issue.hints import Conversation, pass_on, read_conversation
from untildone.commands.issue.job import Branch, Job
from untildone.commands.issue.markers import digest, marker_in
from untildone.commands.issue.owed import Allowance
from untildone.commands.issue.starting_point import starting_point
from untildone.commands.steering import steer
from untildone.contract.load import numbered
from untildone.contract.model import Criterion, Settings, StartingPoint
from untildone.core.events import Answered, Delivered, Notice, Told
from untildone.core.outcome import Outcome
from untildone.core.parts.budget import Budget
from untildone.core.phrases import listed
from untildone.errors import Refusal
from untildone.forge.records import Comment
from untildone.gate import guard, round_facts
from untildone.loop.delivery.for_pull_request import commits_of
from untildone.loop.delivery.message import PROVED
from untildone.loop.lifecycle import begin_run, reopen_run
from untildone.loop.session import Observer, Session
from untildone.store.publication import note_publication, publication_of
from untildone.store.runs import Run, select_events
from untildone.workspace import repository
from untildone.workspace.authorship import all_work
from untildone.workspace.diffs import stored_checkpoints
from untildone.workspace.history import is_of_another_history
from untildone.workspace.merging import merge


class Unanswered(Refusal):
    """A question on the issue is still open, so another run would only ask it again."""

    outcome = "blocked"


def run_on(job: Job, branch: Branch, observer: Observer) -> Run:
    """Drive a run on the branch to its end."""
    branch_settings.require_a_tree_without_them(job, branch)
    said = read_conversation(job.desk, job.issue, job.owed)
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


def _owes_more(job: Job) -> bool:
    owed = job.owed
    return bool(owed.said or owed.reviews or owed.failures or owed.conflict)


def _last_run(job: Job) -> Run | None:
    """Return the lane's last run, if it was for the same pull request and is still wanted."""
    project = job.desk.project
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
    # Before it is opened, which decides whether its last ending still stands.
    pass_on(said.hints, run.folder, lambda event: steer(run.folder, event))
    settings = job.settings if job.resumed else state.revisions.applied_to(job.settings)
    settings = replace(
        _within(settings, job.allowance, None if is_resumed else state.budget),
        starts_from=replace(point, answers=(*point.answers, *asked)),
        skip_if_green=state.settings.skip_if_green or settings.skip_if_green,
    )
    project = job.desk.project
    with reopen_run(project, run.folder, settings, observer, resumed=is_resumed) as session:
        return _drive(job, branch, session)


def _begin(
    job: Job, last: Run | None, branch: Branch, said: Conversation, observer: Observer
) -> Run:
    project = job.desk.project
    branch_settings.require_none_for_the_agent(job, branch)
    point, lost = _with_unpushed_work(job, starting_point(job, branch), last)
    criteria = numbered((*job.contract.criteria, *_round_criteria(job, point)), None)
    contract = replace(job.contract, criteria=criteria)
    settings = replace(_within(job.settings, job.allowance, None), starts_from=point)
    if _only_needs_proving(job, point, last):
        settings = replace(settings, skip_if_green=True)
    subdir, options = project.subdir(job.request.cwd), job.request.options
    with begin_run(project, subdir, contract, settings, observer, options) as session:
        if lost:
            session.record(Notice(lost, "warning"))
        if last:
            _take_over_steering(session, last)
        pass_on(said.hints, session.folder, session.record)
        _drive(job, branch, session)
        return session.run


def _drive(job: Job, branch: Branch, session: Session) -> bool:
    for notice in notices(job.desk, session.state.settings, branch.base_name):
        session.record(notice)
    return wrap.drive_to_the_end(session)


def _only_needs_proving(job: Job, point: StartingPoint, last: Run | None) -> bool:
    """Whether a run has proved the tip, so that it needs no turn even after a green start."""
    root = job.desk.project.root
    if not point.tip or point.merge or (last and not wrap.asks_for(job.contract, last.state)):
        return False
    return PROVED in repository.body(root, point.tip) and not _owes_more(job)


def _round_criteria(job: Job, point: StartingPoint) -> Iterator[Criterion]:
    """Yield what keeps a round from being done before it has answered."""
    owed = job.owed
    facts = {}
    if owed.reviews or (owed.failures and not owed.said):  # a writer may say to leave a failure
        facts[round_facts.DIFFERS_FROM] = point.top_tree
    elif point.conflicts or (owed.is_round and owed.said):
        facts[round_facts.TURN_AFTER] = point.tip
    if point.conflicts:
        facts[round_facts.NO_MARKERS_IN] = json.dumps(point.conflicts)
    if facts and point.tip:
        text = job.desk.render("round", owed=owed, conflicts=point.conflicts)
        yield Criterion("", " ".join(text.split()), facts=facts)


def _with_unpushed_work(
    job: Job, point: StartingPoint, last: Run | None
) -> tuple[StartingPoint, str]:
    """Add the last run's work that the branch lacks. If that conflicts, also return a warning."""
    earlier = last.state.settings.starts_from if last else None
    if not (last and earlier):
        return point, ""
    root, checkpoints = job.desk.project.root, stored_checkpoints(last.folder)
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


def _take_over_steering(session: Session, last: Run) -> None:
    """Keep the user's approvals and denials, and an unfinished run's hints."""
    steering, ending = last.state.steering, last.state.lifecycle.ending
    guard.inherit_approvals(last.folder.path, session.folder.path)
    for approved, subjects in ((True, steering.approved), (False, steering.denied)):
        if subjects:
            session.record(Answered(approved, subjects))
    if not (ending and ending.outcome == Outcome.DONE and publication_of(last.folder).commit):
        for note in steering.told:
            session.record(Told(note.text))


def _within(settings: Settings, allowance: Allowance | None, budget: Budget | None) -> Settings:
    """Return settings whose caps leave the allowance, beyond what `budget` has used of them."""
    if allowance is None:
        return settings
    budget = budget or Budget(0.0)
    now, then = budget.spend, budget.granted_at
    used = now.usage.beyond(then.usage)
    return replace(
        settings,
        max_turns=now.turns - then.turns + allowance.turns,
        max_time=now.seconds - then.seconds + allowance.seconds,
        max_wait=allowance.wait,
        max_cost=None if allowance.cost is None else (used.cost or 0) + allowance.cost,
        max_tokens=None if allowance.tokens is None else used.tokens + allowance.tokens,
    )


def what_is_left(run: Run) -> Allowance:
    """Return the rest of a run's budget, for a run that takes its place."""
    state = run.state
    caps, spend = state.caps, state.budget.spend
    return Allowance(
        turns=0 if state.budget.overspent(state.settings) else max(0, caps.turns - spend.turns),
        seconds=max(0.0, caps.seconds - spend.seconds),
        wait=max(0.0, state.settings.max_wait - state.budget.waited),
        cost=caps.cost and max(1e-6, caps.cost - (spend.usage.cost or 0)),
        tokens=caps.tokens and max(1, caps.tokens - spend.usage.tokens),
    )
