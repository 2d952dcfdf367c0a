"""Finding out what is owed for the labelled issues. Nothing here writes or calls a model."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from untildone.commands.issue import rounds
from untildone.commands.issue.connection import Connection
from untildone.commands.issue.facts import read_branch, read_facts
from untildone.commands.issue.goal import require_readable
from untildone.commands.issue.rounds import Decision
from untildone.errors import Invalid
from untildone.forge.errors import NotFound
from untildone.forge.records import Issue, ListedIssue
from untildone.store.claims import Stored
from untildone.store.issue_record import IssueRecord
from untildone.views.queue import Row

HELD = "another worker has it"
_LONGEST_WAIT_SECONDS = 3


class Entry(NamedTuple):
    """A labelled issue, and what was owed for it when its record was read."""

    listed: ListedIssue
    decision: Decision
    stored: Stored = Stored()
    issue: Issue | None = None  # where something is owed
    pull_request: int | None = None

    def row(self) -> Row:
        listed = self.listed
        return Row(listed.number, listed.title, listed.url, self.decision.why, self.pull_request)


def survey(connection: Connection, label: str, only: int | None) -> Iterator[Entry]:
    """Yield an entry for each labelled issue, oldest first."""
    issues = [
        each for each in connection.forge.labelled_issues(label) if only in (None, each.number)
    ]
    records = connection.claims.read_all() if issues else {}
    for listed in issues:
        yield examine(connection, label, listed, records.get(listed.number, Stored()))


def examine(connection: Connection, label: str, listed: ListedIssue, stored: Stored) -> Entry:
    """Return the entry of one issue, whose record has just been read."""
    try:
        record = stored.record
        if connection.claims.is_held(record):
            return _passed_over(listed, HELD)
        return _if_unchanged(connection, listed, record) or _read(connection, label, listed, stored)
    except (Invalid, NotFound) as refusal:  # one issue must not hold up the others
        return _passed_over(listed, str(refusal))


def read_until(connection: Connection, label: str, number: int, record: IssueRecord) -> float:
    """Read an issue again after its work. Return the time of its last change, or 0 if it owes more.

    Later passes need not read what people have said, as long as that time stays the same.
    """
    forge = connection.forge
    times = [each.updated_at for each in forge.labelled_issues(label) if each.number == number]
    if record.pull_request:
        times.append(forge.pull_request(record.pull_request).updated_at)
    latest = max(times, default=0)
    # The forge counts whole seconds, so a later change in the same second would not show.
    wait = latest + 1 - forge.now()
    if wait > _LONGEST_WAIT_SECONDS:
        return 0
    time.sleep(max(0, wait))
    issue = forge.issue(number)
    decision = rounds.decide(read_facts(connection, issue, record, label), record)
    return latest if decision.action == "nothing" else 0


def why_unwanted(issue: Issue, label: str) -> str:
    """Return how a person has ended the work on an issue, or ""."""
    if not issue.is_open:
        return "the issue was closed"
    return "" if issue.has_label(label) else "the label was removed"


def _passed_over(listed: ListedIssue, why: str) -> Entry:
    return Entry(listed, Decision(action="nothing", why=why))


def _read(connection: Connection, label: str, listed: ListedIssue, stored: Stored) -> Entry:
    record, issue = stored.record, connection.forge.issue(listed.number)
    if why := why_unwanted(issue, label):
        return _passed_over(listed, why)
    if why := connection.trust.why_it_waits(issue, label, record.accepted):
        return _passed_over(listed, f"{why}: read it, then label it again")
    require_readable(issue)
    facts = read_facts(connection, issue, record, label)
    pull = facts.pull_request.number if facts.pull_request else None
    return Entry(listed, rounds.decide(facts, record), stored, issue, pull)


def _if_unchanged(connection: Connection, listed: ListedIssue, record: IssueRecord) -> Entry | None:
    """Return the entry of an issue that owes nothing, if nobody has touched it since its work."""
    if not 0 < listed.updated_at <= record.read_until:
        return None
    pull = connection.forge.pull_request(record.pull_request) if record.pull_request else None
    if pull and pull.updated_at > record.read_until:
        return None
    facts = read_branch(connection, pull if record.is_proved else None, record)
    decision = rounds.decide(facts, record)
    if decision.action != "nothing":
        return None
    return Entry(listed, decision, pull_request=record.pull_request)
