"""Passing on to a run what writers have said on the forge, and what its CI has found."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from untildone.commands.issue.connection import Connection
from untildone.commands.issue.markers import marker_in
from untildone.commands.issue.owed import Owed
from untildone.contract.readers.issue import read_issue
from untildone.core.denials import commands_among
from untildone.core.events import Answered, Event, Told
from untildone.core.parts.memory import REMEMBERED_NOTES
from untildone.forge.records import Comment
from untildone.gate.guard import shown
from untildone.store.folders import RunFolder
from untildone.store.runs import select_events
from untildone.system.secrets import redact

_RULING = re.compile(r"[`/]?(?:untildone )?(approve|deny)[`.!]*", re.IGNORECASE)
_FINDING_KEY = re.compile(r"[\w-]{1,200}", re.ASCII)


class Hint(NamedTuple):
    """One message for the run. It may also approve or deny findings."""

    text: str
    approved: bool = False
    findings: dict[str, str] = {}  # noqa: RUF012 (never changed)


class Conversation(NamedTuple):
    """What has been said on an issue."""

    hints: Sequence[Hint] = ()
    open_question: Comment | None = None  # ours, if no writer has spoken since
    ends_in_a_ruling: bool = False  # the last comment approves or denies findings


def read_conversation(connection: Connection, number: int | None, owed: Owed) -> Conversation:
    """Return the writers' comments on the issue, and then what is owed. Others' are never read."""
    comments = connection.forge.comments(number) if number else []
    hints: list[Hint] = []
    question, is_answered = None, False
    for comment in comments:
        marker = marker_in(comment.body)
        if marker and marker.asks and connection.trust.is_ours(comment):
            question, is_answered = comment, False
        elif connection.trust.steers(comment):
            hints.append(_hint(connection, comment, question, quotes=not is_answered))
            is_answered = True
    known = {comment.id for comment in comments}
    hints += (
        _hint(connection, each, None, quotes=False) for each in owed.said if each.id not in known
    )
    ends_in_a_ruling = bool(hints and hints[-1].findings)
    hints += (Hint(text) for text in _owed_texts(connection, owed))
    return Conversation(hints, None if is_answered else question, ends_in_a_ruling)


def pass_on(hints: Sequence[Hint], folder: RunFolder, record: Callable[[Event], object]) -> None:
    """Record the hints that the run has not had."""
    had = _told(folder)
    for position, hint in enumerate(hints, -len(hints)):
        if hint.text in had:
            continue
        if hint.findings:
            shown.restore(folder.path, hint.findings)
            record(Answered(hint.approved, tuple(hint.findings)))
        if hint.findings or position >= -REMEMBERED_NOTES:
            record(Told(hint.text))


def without_rulings_known_to(folder: RunFolder, hints: Sequence[Hint]) -> list[Hint]:
    """Keep only the text of the hints that a run has had, as the user may have overruled them."""
    had = _told(folder)
    return [Hint(hint.text) if hint.text in had else hint for hint in hints]


def _told(folder: RunFolder) -> set[str]:
    return {event.text for _, event in select_events(folder, Told)}


def _hint(
    connection: Connection, comment: Comment, question: Comment | None, *, quotes: bool
) -> Hint:
    text = read_issue(comment.body).text
    # A run on another machine has not asked the question, and so could not place the answer.
    asked = read_issue(question.body).text if question and quotes else ""
    told = redact(connection.render("comment", comment=comment, text=text, question=asked))
    marker = marker_in(question.body) if question else None
    own_lines = (line.strip() for line in text.splitlines() if not line.startswith(">"))
    ruling = _RULING.fullmatch(next(filter(None, own_lines), ""))
    if not (marker and ruling):
        return Hint(told)
    # An approved command would be a permission, and none comes from the forge.
    commands = commands_among(tuple(marker.findings))
    findings = {
        key: digest
        for key, digest in marker.findings.items()
        if key not in commands and _FINDING_KEY.fullmatch(key)
    }
    return Hint(told, ruling[1].lower() == "approve", findings)


def _owed_texts(connection: Connection, owed: Owed) -> Iterator[str]:
    for review in owed.reviews:
        notes = [(each, read_issue(each.body).text) for each in review.comments]
        text = read_issue(review.body).text
        yield redact(connection.render("review", review=review, text=text, notes=notes))
    if owed.failures:
        yield redact(connection.render("failures", failures=owed.failures))
