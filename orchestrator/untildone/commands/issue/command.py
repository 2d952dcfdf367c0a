"""`wrap`, `resume` and `--dry-run` with `--issue` or `--pr`.

`scope` keeps the forge's token from every child until it closes, after the notifier.
"""

import contextlib
import re
import signal

from msgspec.structs import replace

from untildone.commands import wrap
from untildone.commands.dry_run import Preview, preview
from untildone.commands.issue import rounds
from untildone.commands.issue.allowance import with_own_caps
from untildone.commands.issue.connection import Connection, enter_connection
from untildone.commands.issue.exposure import notices
from untildone.commands.issue.facts import owed_of, read_facts
from untildone.commands.issue.goal import request_for, request_for_pull_request, with_place
from untildone.commands.issue.hints import pass_on, read_conversation
from untildone.commands.issue.job import Job
from untildone.commands.issue.markers import digest
from untildone.commands.issue.owed import Owed
from untildone.commands.issue.trust import text_digest
from untildone.commands.issue.work import work_to_pull_request
from untildone.commands.request import Request, read, resolve
from untildone.commands.steering import steer
from untildone.contract import round_facts
from untildone.contract.model import Contract
from untildone.errors import Invalid, Refusal
from untildone.forge.connect import TOKEN_VARIABLES, issue_number
from untildone.forge.records import Issue
from untildone.loop.session import Observer, Session
from untildone.store.claims import ClaimLost
from untildone.store.folders import Project
from untildone.store.runs import Run
from untildone.system.withholding import withheld
from untildone.views.result import result_of_run


def wrap_with_forge(scope: contextlib.ExitStack, request: Request, observer: Observer) -> Run:
    connection = enter_connection(scope, request)
    project = wrap.open_project(request.cwd)
    issue = _named_issue(connection, read(request)[0])
    if issue is None:
        request = _without_issue(connection)
        job = Job(connection, request, *resolve(request))
        connection.check_branch(job.settings.branch or "")
        return work_to_pull_request(job, observer)
    if not connection.settings.pr:
        return _wrap_in_the_tree(connection, project, issue, observer)
    request = request_for_pull_request(connection, issue)
    return _claim_and_work(Job(connection, request, *resolve(request)), issue, observer)


def resume_with_forge(
    scope: contextlib.ExitStack, project: Project, run: Run, observer: Observer
) -> Run:
    state = run.state
    if not state.settings.starts_from:
        scope.enter_context(withheld((), TOKEN_VARIABLES))
        return wrap.resume(project, run.folder, observer)
    cwd, settings = project.root / state.start.subdir, with_own_caps(state)
    request = Request(settings.agent, cwd, state.contract.source, state.start.options or {})
    connection = enter_connection(scope, request, settings)
    wrap.require_resumable(project, run)
    contract = round_facts.without(state.contract)
    job = Job(connection, request, contract, settings, resumed=run.folder)
    if contract.issue is None:
        connection.check_branch(settings.branch or "")
        return work_to_pull_request(job, observer)
    return _claim_and_work(job, _open_issue(connection, contract.issue), observer)


def preview_with_forge(scope: contextlib.ExitStack, request: Request) -> Preview:
    """Return what the run would begin with. The forge is only read."""
    connection = enter_connection(scope, request)
    issue = _named_issue(connection, read(request)[0])
    if issue:
        _require_vouched_text(connection, issue, _accepted(connection, issue))
    request = _for_issue(connection, issue) if issue else _without_issue(connection)
    hints = read_conversation(connection, issue.number if issue else None, Owed()).hints
    shown = preview(
        request, *resolve(request), lambda session: pass_on(hints, session.folder, session.record)
    )
    if connection.settings.pr:
        connection.check_branch(shown.settings.branch or "")
    more = notices(connection, shown.settings, connection.repository.default_branch)
    return replace(shown, banner=(*more, *shown.banner))


def _claim_and_work(job: Job, issue: Issue, observer: Observer) -> Run:
    """Hold the issue as a queue's worker does, so that neither repeats the other's work."""
    connection = job.connection
    stored = connection.claims.read(issue.number)
    record = stored.record
    if not job.resumed:
        _require_vouched_text(connection, issue, record.accepted)
    connection.check_branch(job.settings.branch or "")
    decision = rounds.decide(read_facts(connection, issue, record), record)
    owed = owed_of(connection, decision, record) if decision.action == "work" else Owed()
    if decision.action != "work":  # the user has asked all the same
        keys = record.unresolved if job.resumed else ()
        decision = rounds.Decision(action="work", why="", keys=keys, rounds=record.rounds)
    elif not record.is_proved:  # this is also what any label asks for, whichever a queue watches
        labels = (rounds.label_key(each.at) for each in issue.labellings)
        decision = replace(decision, keys=(*decision.keys, *labels))
    changes = rounds.begun(record, decision)
    if not job.resumed:
        changes["accepted"] = text_digest(issue)
    with connection.claims.take(issue.number, stored, **changes) as claim:
        claim.on_lost = lambda: setattr(observer.signals, "received", signal.SIGTERM)
        job = replace(job, claim=claim, owed=owed)
        job = replace(job, still_wanted=lambda: connection.forge.issue(issue.number).is_open)
        try:
            run = work_to_pull_request(job, observer)
        except Refusal:  # a queue must not take this for an attempt that was cut short
            claim.leave(**{name: getattr(record, name) for name in rounds.begun(record, decision)})
            raise
        if claim.is_lost:
            raise ClaimLost(issue.number)
        ended, turns = result_of_run(run), job.settings.max_turns
        claim.leave(**rounds.settled(claim.record, ended.outcome, ended.reason, turns))
        return run


def _wrap_in_the_tree(
    connection: Connection, project: Project, issue: Issue, observer: Observer
) -> Run:
    """Work on the issue as `wrap` does on any goal. Nothing is written to the forge."""
    _require_vouched_text(connection, issue, "")
    request = request_for(connection, issue)
    contract, settings = resolve(request)
    hints = read_conversation(connection, issue.number, Owed()).hints
    last = None if request.fresh else project.latest(settings.lane)
    if last and not last.is_live() and wrap.asks_for(contract, Run.open(last).state):
        pass_on(hints, last, lambda event: steer(last, event))

    def prepare(session: Session) -> None:
        pass_on(hints, session.folder, session.record)
        for notice in notices(connection, settings, ""):
            session.record(notice)

    return wrap.wrap(project, request, contract, settings, observer, prepare)


def _named_issue(connection: Connection, contract: Contract) -> Issue | None:
    if contract.issue is None:
        return None
    if connection.spellings_of("goal"):
        remedy = "Keep one. To add to the issue, give the agent a prompt, or use --criterion."
        raise Invalid("--issue and --goal both give the goal.", remedy)
    return _open_issue(connection, contract.issue)


def _open_issue(connection: Connection, name: str) -> Issue:
    issue = connection.forge.issue(issue_number(name, connection.repository))
    if not issue.is_open:
        raise Invalid(f"Issue #{issue.number} is closed.", "Reopen it, if there is work to do.")
    return issue


def _accepted(connection: Connection, issue: Issue) -> str:
    return connection.claims.read(issue.number).record.accepted if connection.settings.pr else ""


def _require_vouched_text(connection: Connection, issue: Issue, accepted: str) -> None:
    if why := connection.trust.why_a_named_issue_waits(issue, accepted):
        raise Invalid(
            f"Issue #{issue.number} waits: {why}.",
            "Read it as it is now. If it is right, label it again.",
        )


def _for_issue(connection: Connection, issue: Issue) -> Request:
    return (request_for_pull_request if connection.settings.pr else request_for)(connection, issue)


def _without_issue(connection: Connection) -> Request:
    """Name the branch after the work, so that the same command finds the same pull request."""
    contract = read(connection.request)[0]
    file = contract.source or contract.plan or contract.checklist
    words = re.findall(r"[a-z0-9]+", (file or contract.goal).lower())
    identity = file or (contract.goal, None if contract.goes_beyond_checks else contract.checks)
    name = "-".join([*"-".join(words)[:40].strip("-").split(), digest(identity)[:6]])
    branch = connection.settings.branch or f"untildone/{name}"
    return with_place(connection.request, connection, branch, f"pr-{digest(branch)[:6]}")
