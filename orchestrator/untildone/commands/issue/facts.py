"""Reading from the forge what `rounds.decide` needs, in as few requests as it takes."""

from msgspec.structs import replace

from untildone.commands.console import warn
from untildone.commands.issue import rounds
from untildone.commands.issue.connection import Connection
from untildone.commands.issue.owed import Failure, Owed
from untildone.commands.issue.publish import STATUS_NAME
from untildone.commands.issue.rounds import Decision, Facts
from untildone.forge.errors import Denied
from untildone.forge.records import Check, Comment, Issue, PullRequest
from untildone.store.issue_record import IssueRecord


def read_facts(connection: Connection, issue: Issue, record: IssueRecord, label: str = "") -> Facts:
    """Return the facts about an issue. Read its record first, so that they are no older."""
    labelling = issue.labelling(label)
    pull = _pull_request(connection, issue.number, record)
    facts = replace(
        read_branch(connection, pull, record), labelled_at=labelling.at if labelling else None
    )
    if pull is None:
        return replace(facts, comments=_comments(connection, issue.number))
    if pull.state != "open":
        return facts
    reviews = (
        each
        for each in connection.forge.reviews(pull.number)
        if connection.trust.may_steer(each.author)
    )
    facts = replace(facts, reviews=tuple(reviews))
    if not rounds.depends_on_comments(facts, record):
        return facts
    return replace(
        facts, comments=_comments(connection, issue.number) + _comments(connection, pull.number)
    )


def read_branch(connection: Connection, pull: PullRequest | None, record: IssueRecord) -> Facts:
    """Return the facts that change with no word from a person: the head, its CI and conflicts."""
    if pull is None or pull.state == "merged":
        return Facts(pull_request=pull)
    # The forge's own view of the head lags behind a push, and outlasts the branch.
    ref, is_known = f"refs/heads/{pull.branch}", pull.state == "open" and pull.head == record.tip
    head = pull.head if is_known else connection.remote.tips(ref).get(ref, "")
    if pull.state == "closed" or not head:
        return Facts(pull_request=pull, head=head)
    return Facts(
        pull_request=pull,
        head=head,
        checks=tuple(each for each in connection.forge.checks(head) if not _is_ours(each)),
        has_conflict=_has_conflict(connection, pull, head, record),
    )


def owed_of(connection: Connection, decision: Decision, record: IssueRecord) -> Owed:
    """Return what the work is to be told, with the logs of the failed checks."""
    failures = (
        Failure(check.name, check.summary, check.url, _log(connection, check))
        for check in decision.failures
    )
    has_requests = (
        decision.comments or decision.reviews or decision.failures or decision.has_conflict
    )
    return Owed(
        said=decision.comments,
        reviews=decision.reviews,
        failures=tuple(failures),
        conflict=decision.has_conflict,
        keys=decision.keys,
        is_round=record.is_proved and bool(has_requests),
    )


def _pull_request(connection: Connection, number: int, record: IssueRecord) -> PullRequest | None:
    if record.pull_request:
        return connection.forge.pull_request(record.pull_request)
    for pull in connection.forge.pull_requests(connection.branch_of(number)):
        # Anyone can open one from our branch, and close it.
        is_ours = pull.author == connection.repository.login or connection.trust.may_steer(
            pull.author
        )
        if is_ours and pull.number > record.past_pull_request:
            return connection.forge.pull_request(pull.number)  # a list may leave out conflicts
    return None


def _is_ours(check: Check) -> bool:
    """Whether it is our status, or the job that runs us: `untildone (42)` in a matrix."""
    return check.name.partition(" (")[0] == STATUS_NAME


def _log(connection: Connection, check: Check) -> str:
    try:
        return connection.forge.log(check)
    except Denied as refusal:
        warn(f"The agent gets no log of {check.name}. {refusal}")
        return ""


def _comments(connection: Connection, number: int) -> tuple[Comment, ...]:
    return tuple(filter(connection.trust.steers, connection.forge.comments(number)))


def _has_conflict(
    connection: Connection, pull: PullRequest, head: str, record: IssueRecord
) -> bool:
    if not pull.has_conflicts or rounds.conflict_key(head) in record.unresolved:
        return bool(pull.has_conflicts)
    # A forge also says so while it is still checking, and for a while after a merge.
    return not connection.remote.merges_cleanly(
        f"refs/heads/{pull.branch}", f"refs/heads/{pull.base}"
    )
