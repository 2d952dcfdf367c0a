"""The reader of Beads' issues.jsonl, which has one issue on each line."""

import contextlib
import json
import re
from datetime import UTC, datetime
from typing import Any

from untildone.contract.model import TaskStatus
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.raw import RawContract
from untildone.contract.readers.tracker import Entry, tasks_of, text_of
from untildone.contract.values import as_list
from untildone.errors import Invalid

_STATUSES: dict[str, TaskStatus] = {
    "closed": "done",
    "in_progress": "in_progress",
    "hooked": "in_progress",
    "blocked": "blocked",
}
_NOT_WORK = ("message", "event", "molecule", "agent", "role")
_BLOCKING = ("blocks", "waits-for", "")


def read_lines(source: str, file: str, left_out: LeftOut) -> RawContract:
    """Read the text of an issues.jsonl."""
    lines = enumerate(source.split("\n"), 1)
    records = [(_parsed(text, line, file), line) for line, text in lines if text.strip()]
    return _read(records, file, left_out)


def is_beads_list(raw: object) -> bool:
    """Whether a parsed file is what `bd list --json` prints."""
    first = raw[0] if isinstance(raw, list) and raw else None
    return isinstance(first, dict) and "issue_type" in first


def read_list(raw: list[object], file: str, left_out: LeftOut) -> RawContract:
    """Read issues that are in one JSON list."""
    return _read([(record, 0) for record in raw], file, left_out)


def _read(records: list[tuple[object, int]], file: str, left_out: LeftOut) -> RawContract:
    """Return the issues among records with their lines. Of two with one id, the later counts."""
    issues = {}
    for record, line in records:
        if issue := _issue(record, line, file):
            issues[text_of(issue["id"])] = issue, line
    entries = [
        _entry(issue, line, left_out)
        for issue, line in issues.values()
        if issue.get("status") != "tombstone"  # it was deleted
    ]
    if not entries:
        raise Invalid(f"{file}:1: the file holds no issues of Beads.", "Write it with `bd export`.")
    still_open = {entry.id for entry in entries if entry.is_open}
    for entry in entries:
        if entry.status == "blocked" and not still_open.isdisjoint(entry.needs):
            entry.status = "pending"  # it is free once those have closed
    goal = f"Close every open issue of {file}"
    return RawContract([{"goal": goal}], tasks_of(entries, file, left_out))


def _parsed(text: str, line: int, file: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        remedy = "Resolve any merge conflict, or write the file again with `bd export`."
        raise Invalid(f"{file}:{line}: this line is not one JSON object.", remedy) from None


def _issue(issue: object, line: int, file: str) -> dict[str, Any] | None:
    """Return a record if it is an issue, or None for another kind, such as a memory."""
    if isinstance(issue, dict) and issue.get("_type", "issue") != "issue":
        return None
    if not isinstance(issue, dict) or not (
        text_of(issue.get("id")) and text_of(issue.get("title"))
    ):
        cause = f"{file}:{line or 1}: this is no issue of Beads, which has an id and a title."
        raise Invalid(cause, "Other JSON Lines are not read: write the tasks as a plan in YAML.")
    return issue


def _entry(issue: dict[str, Any], line: int, left_out: LeftOut) -> Entry:
    priority = re.search(r"\d", text_of(issue.get("priority")))
    criteria = text_of(issue.get("acceptance_criteria"))
    description = text_of(issue.get("description"))
    entry = Entry(
        text_of(issue["id"]),
        text_of(issue["title"]),
        _STATUSES.get(text_of(issue.get("status")), "pending"),
        int(priority[0]) if priority else 2,
        done_when=[description, criteria],
        background=[text_of(issue.get(name)) for name in ("design", "notes")],
        line=line,
    )
    for link in as_list(issue.get("dependencies") or []):
        given = link if isinstance(link, dict) else {"depends_on_id": link}
        kind = text_of(given.get("type") or given.get("dependency_type"))
        other = text_of(given.get("depends_on_id") or given.get("id"))  # as `bd show` has it
        if kind == "parent-child":
            entry.parent = other
        elif kind in _BLOCKING:
            entry.needs.append(other)
        elif kind == "conditional-blocks" and entry.is_open:
            entry.skip(f"it is only for when {other} fails", postponed=True)
        elif entry.is_open:
            left_out.add(line, f"the link of {entry.id} to {other}", f"{kind[:30]} sets no order")
    if entry.is_open:
        _skip_unless_work(entry, issue)
    return entry


def _skip_unless_work(entry: Entry, issue: dict[str, Any]) -> None:
    """Skip an issue that is postponed, or is only a record."""
    status, kind = issue.get("status"), issue.get("issue_type")
    if status == "deferred" or _is_in_the_future(text_of(issue.get("defer_until"))):
        entry.skip("deferred", postponed=True)
    elif kind == "gate":
        entry.skip("a gate, which waits for something outside the tree", postponed=True)
    elif issue.get("is_template"):
        entry.skip("a template", postponed=True)
    elif status == "pinned" or issue.get("pinned") or kind in _NOT_WORK:
        entry.skip("a record, and no work")


def _is_in_the_future(timestamp: str) -> bool:
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.fromisoformat(timestamp).astimezone(UTC) > datetime.now(UTC)
    return False
