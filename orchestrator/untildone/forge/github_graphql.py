"""What GitHub offers only in GraphQL. Each function has an answer for when that is unavailable."""

from datetime import datetime
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from untildone.forge.errors import ForgeError, Interrupted
from untildone.forge.http import Api
from untildone.forge.records import Edit

T = TypeVar("T")

_VIEWER = "query { viewer { login } }"
_EDITS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    createdAt lastEditedAt editor { __typename login }
    userContentEdits(first: 100) { totalCount nodes { editedAt editor { __typename login } } }
  } }
}"""
_SET_DRAFT = """mutation($id: ID!) {
  changed: %s(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}"""


class _Answer(Struct, Generic[T]):
    data: T
    errors: list[object] = []


class _Actor(Struct):
    login: str
    kind: str = msgspec.field(default="", name="__typename")


class _Viewer(Struct):
    viewer: _Actor


class _Revision(Struct, rename="camel"):
    edited_at: datetime
    editor: _Actor | None


class _Revisions(Struct, rename="camel"):
    total_count: int
    nodes: list[_Revision]


class _Issue(Struct, rename="camel"):
    created_at: datetime
    last_edited_at: datetime | None
    editor: _Actor | None
    user_content_edits: _Revisions


class _Repository(Struct):
    issue: _Issue


class _Edits(Struct):
    repository: _Repository


class GraphQL:
    def __init__(self, api: Api, url: str) -> None:
        self._api = api
        self._url = url

    def login(self) -> str:
        """Return who the token is, or "". An app's token may not ask that of the REST API."""
        found = self._ask(_VIEWER, _Answer[_Viewer])
        return found.viewer.login if found else ""

    def body_edits(self, repository: str, number: int) -> list[Edit] | None:
        """Return every edit of an issue's body, or None if they cannot all be had."""
        owner, name = repository.split("/")
        found = self._ask(_EDITS, _Answer[_Edits], owner=owner, name=name, number=number)
        if found is None:
            return None
        issue = found.repository.issue
        revisions = issue.user_content_edits
        if revisions.total_count > len(revisions.nodes):
            return None
        # The first text is among the revisions, once there is a second.
        made = [(it.edited_at, it.editor) for it in revisions.nodes]
        made = [(at, editor) for at, editor in made if at != issue.created_at]
        if issue.last_edited_at:
            made.append((issue.last_edited_at, issue.editor))
        return list(dict.fromkeys(Edit(by=_login(who), at=at.timestamp()) for at, who in made))

    def set_draft(self, node_id: str, is_draft: bool) -> bool:
        """Make a pull request a draft, or ready. Return whether that worked."""
        name = "convertPullRequestToDraft" if is_draft else "markPullRequestReadyForReview"
        found = self._ask(_SET_DRAFT % name, _Answer[dict[str, object]], id=node_id)
        return found == {"changed": {"pullRequest": {"isDraft": is_draft}}}

    def _ask(self, query: str, shape: type[_Answer[T]], **variables: str | int) -> T | None:
        try:
            reply = self._api.request("POST", self._url, {"query": query, "variables": variables})
            answer = self._api.decode(reply, shape)
        except Interrupted:
            raise
        except ForgeError:
            return None
        return None if answer.errors else answer.data


def _login(actor: _Actor | None) -> str:
    """Return the login as the REST API spells it, so that an app cannot pass for a person."""
    if actor is None:
        return ""
    return actor.login.removesuffix("[bot]") + "[bot]" if actor.kind == "Bot" else actor.login
