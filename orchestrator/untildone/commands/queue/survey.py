"""Finding out what is owed for the labelled issues. Nothing here writes or calls a model."""

from collections.abc import Iterator
from typing import NamedTuple

from untildone.commands.issue import rounds
from untildone.commands.issue.desk import Desk
from untildone.commands.issue.facts import read_facts
from untildone.commands.issue.rounds import Decision
from untildone.errors import Invalid
from untildone.forge.errors import NotFound
from untildone.forge.records import Issue, ListedIssue
from untildone.store.claims import Stored
from untildone.views.queue import Row

HELD = "another worker has it"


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


def survey(desk: Desk, label: str, only: int | None) -> Iterator[Entry]:
    """Yield an entry for each labelled issue, oldest first."""
    issues = [each for each in desk.forge.labelled_issues(label) if only in (None, each.number)]
    records = desk.claims.read_all() if issues else {}
    for listed in issues:
        yield examine(desk, label, listed, records.get(listed.number, Stored()))


def examine(desk: Desk, label: str, listed: ListedIssue, stored: Stored) -> Entry:
    """Return the entry of one issue, whose record has just been read."""
    try:
        record = stored.record
        if desk.claims.is_held(record):
            return _passed_over(listed, HELD)
        issue = desk.forge.issue(listed.number)
        if why := why_unwanted(issue, label) or desk.trust.why_it_waits(
            issue, label, record.accepted
        ):
            return _passed_over(listed, why)
        facts = read_facts(desk, issue, record, label)
    except (Invalid, NotFound) as refusal:  # one issue must not hold up the others
        return _passed_over(listed, str(refusal))
    pull = facts.pull_request.number if facts.pull_request else None
    return Entry(listed, rounds.decide(facts, record), stored, issue, pull)


def why_unwanted(issue: Issue, label: str) -> str:
    """Return how a person has ended the work on an issue, or ""."""
    if not issue.is_open:
        return "the issue was closed"
    return "" if issue.has_label(label) else "the label was removed"


def _passed_over(listed: ListedIssue, why: str) -> Entry:
    return Entry(listed, Decision(action="nothing", why=why))
