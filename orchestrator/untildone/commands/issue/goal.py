"""The goal and the prose criteria of an issue, as options of `wrap`."""

from msgspec.structs import replace

from untildone.commands.issue.connection import Connection
from untildone.commands.request import Request
from untildone.contract.model import Settings
from untildone.contract.readers.issue import read_issue, visible_line
from untildone.contract.values import as_list
from untildone.errors import Invalid
from untildone.forge.records import Issue
from untildone.system.secrets import redact
from untildone.system.text import one_line

LONGEST_ISSUE = 65_536  # GitHub's own limit
_MOST_CRITERIA = 50


def require_readable(issue: Issue) -> None:
    """Raise `Invalid` if the issue is too long to be a goal."""
    if len(issue.body) > LONGEST_ISSUE:
        raise Invalid(
            f"Issue #{issue.number} has {len(issue.body):,} characters, "
            f"and the most is {LONGEST_ISSUE:,}.",
            "Move its logs or data into a file of the repository.",
        )


def request_for(connection: Connection, issue: Issue) -> Request:
    """Return the user's command with the issue as its goal. The issue gives only text."""
    require_readable(issue)
    body = read_issue(redact(issue.body))
    title = one_line(visible_line(redact(issue.title)), 300)
    goal = connection.render("goal", number=issue.number, title=title, body=body.text)
    options = {**connection.request.options, "issue": str(issue.number), "goal": goal}
    if (
        body.criteria and connection.settings.has_judge
    ):  # otherwise they are only a part of the goal
        name = next(iter(connection.spellings_of("criteria")), "criteria")
        own = as_list(options.get(name, []))
        options[name] = [*own, *({"text": text} for text in body.criteria[:_MOST_CRITERIA])]
    return replace(connection.request, options=options)


def request_for_pull_request(connection: Connection, issue: Issue) -> Request:
    number = issue.number
    return with_place(
        request_for(connection, issue), connection, connection.branch_of(number), f"issue-{number}"
    )


def with_place(request: Request, connection: Connection, branch: str, lane: str) -> Request:
    """Return the request with --pr, its branch, and a lane of its own unless it names one."""
    place: dict[str, object] = {"pr": True, "branch": branch}
    if connection.settings.lane == Settings().lane:
        place["lane"] = lane
    return replace(request, options={**request.options, **place})
