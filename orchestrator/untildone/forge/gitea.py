"""The client for Gitea, and for Forgejo, which has the same API."""

import contextlib
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from typing import Protocol, TypeVar
from urllib.parse import quote, unquote, urljoin, urlsplit

from msgspec import Struct

from untildone.forge import replies
from untildone.forge.address import Address
from untildone.forge.errors import Denied, ForgeError, NotFound, Rejected, Unavailable
from untildone.forge.http import Api, Patience, Reply, message_of
from untildone.forge.records import (
    Check,
    Edit,
    Labelling,
    LineComment,
    ListedIssue,
    PullRequest,
    Review,
)
from untildone.forge.rest import RestForge, possible_edit, state_of, submitted
from untildone.forge.tokens import Token
from untildone.system.versions import numbers

_PAGE = 50
_JOB_PAGE = re.compile(r"/actions/runs/\d+/jobs/\d+$")
_WRITERS = ("write", "admin", "owner")
# The avatar's address has the login. The name beside it can be one that its owner chose.
_REVISION = re.compile(
    r'<img [^>]*src="[^"]*/user/avatar/([^/"]+)/.*'
    r'datetime="(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[+-]\d\d:\d\d))"',
    re.DOTALL,
)
_REVISIONS_KEPT = 20


class _HasId(Protocol):
    id: int


Item = TypeVar("Item", bound=_HasId)
Page = TypeVar("Page")


class _Event(Struct):
    id: int
    type: str
    created_at: datetime
    user: replies.User | None = None
    body: str = ""  # of a label's event: "1" if it was put on
    label: replies.Label | None = None


class _Revision(Struct):
    name: str  # HTML
    value: int


class _Revisions(Struct):
    results: list[_Revision] | None


class _Version(Struct):
    version: str


class _Member(Struct):
    id: int
    login: str


class _Team(Struct):
    id: int
    permission: str = ""
    units_map: dict[str, str] | None = None

    @property
    def can_write(self) -> bool:
        return (self.units_map or {}).get("repo.code", self.permission) in _WRITERS


class _Branch(Struct):
    user_can_push: bool


class _LineComment(Struct):
    path: str
    body: str
    user: replies.User | None = None
    position: int = 0
    original_position: int = 0
    diff_hunk: str = ""


class Gitea(RestForge):
    draft_prefix = re.compile(r"^(?:(?:WIP:|\[WIP\])\s*)+", re.IGNORECASE)

    def __init__(self, address: Address, token: Token, patience: Patience) -> None:
        url, headers = f"{address.site}/api/v1", {"Accept": "application/json"}
        api = Api(url, token, patience, headers=headers, remedy_for=_remedy_for)
        super().__init__(address, token, api)

    def _login(self) -> str:
        return self._api.get("/user", replies.User).login

    def check_access(self, branch: str) -> None:
        found, login = self._require_open_repository(), self.repository().login
        if not (found.permissions and found.permissions.push):
            raise Denied(
                f"{login or 'A visitor'} may not push to {found.full_name}.",
                "Give that account write access, or set GITEA_TOKEN to the token of one with it.",
            )
        base = found.default_branch
        self._probe("POST", "/pulls", head=base, base=base, title="Access check")
        self._probe("PATCH", "/issues/comments/0", body="Access check")
        try:
            existing = self._api.get(f"{self._repo}/branches/{quote(branch)}", _Branch)
        except NotFound:
            return  # only an administrator can read the rules for a branch that is not there yet
        if not existing.user_can_push:
            raise Denied(
                f"The branch {branch} is protected.",
                f"Let {login} push to it, or choose another with --branch.",
            )

    def can_write(self, login: str) -> bool:
        """Issues can be assigned to writers, and to the members of teams that only read.

        Gitea's own answer is only for administrators, and leaves out what most teams give.
        """
        people = self._api.get(f"{self._repo}/assignees", list[replies.User])
        if replies.User(login) not in people:
            return False
        try:
            teams = self._api.get(f"{self._repo}/teams", list[_Team])
        except Rejected as rejected:
            if "not owned by an organization" not in rejected.cause:
                raise
            return True
        if all(team.can_write for team in teams):
            return True
        with contextlib.suppress(Denied):
            path = f"{self._repo}/collaborators/{quote(login)}/permission"
            if self._api.get(path, replies.Permission).permission in _WRITERS:
                return True
        is_member = [(team, self._is_member(login, team)) for team in teams]
        if any(answer for team, answer in is_member if team.can_write):
            return True
        if all(answer is not None for _, answer in is_member):
            return not any(answer for _, answer in is_member)  # in no team: a collaborator
        raise Denied(
            f"Gitea does not tell this token whether {login} may write to {self._address.name},"
            " which has a team that may only read.",
            f"Add {self.repository().login} to the repository's teams, and give its token the"
            " scope read:organization.",
        )

    def _is_member(self, login: str, team: _Team) -> bool | None:
        """Return None if the token may not know."""
        try:
            members = self._all(f"/teams/{team.id}/members", list[_Member], lambda page: page)
        except (Denied, NotFound):
            return None
        return any(each.login == login for each in members)

    def labelled_issues(self, label: str) -> list[ListedIssue]:
        path, shape = f"{self._repo}/issues", list[replies.Issue]
        wanted = "" if "," in label else label  # a comma separates labels
        pages = self._api.pages(
            path, shape, state="open", type="issues", labels=wanted, limit=_PAGE
        )
        return self._listed(pages, label)

    def _history(self, issue: replies.Issue) -> tuple[list[Labelling], list[Edit]]:
        labellings, edits = [], self._body_edits(issue)
        if edits is None:
            edits = [possible_edit(issue)]
        path = f"{self._repo}/issues/{issue.number}/timeline"
        for event in self._all(path, list[_Event], lambda page: page):
            by, at = replies.login_of(event.user), event.created_at.timestamp()
            if event.type == "label" and event.label and event.body == "1":
                labellings.append(Labelling(label=event.label.name, by=by, at=at))
            elif event.type == "change_title":
                edits.append(Edit(by=by, at=at))
        return labellings, edits

    def _body_edits(self, issue: replies.Issue) -> list[Edit] | None:
        """Read the web page's "edited" menu, since the API has none. None if it cannot be had."""
        path = f"{self._web}/issues/{issue.number}/content-history/list"
        try:
            if not self._records_every_edit:
                return None
            revisions = self._api.get(path, _Revisions, comment_id=0).results or []
        except Unavailable:
            raise
        except ForgeError:  # a token does not open the pages of a private repository
            return None
        later = sorted(revisions, key=lambda each: each.value)[1:]  # the first is the original
        found = [_REVISION.match(each.name) for each in later]
        if len(revisions) >= _REVISIONS_KEPT or not all(found):
            return None
        return [
            Edit(by=unquote(each[1]), at=datetime.fromisoformat(each[2]).timestamp())
            for each in filter(None, found)
        ]

    @cached_property
    def _records_every_edit(self) -> bool:
        """Older versions, from which Forgejo stems, kept no revision of an edit through the API."""
        version = self._api.get("/version", _Version).version
        return "gitea" not in version and numbers(version) >= (1, 25)

    def _comments(self, number: int) -> Iterable[replies.Comment]:
        pages = self._api.pages(f"{self._repo}/issues/{number}/comments", list[replies.Comment])
        return (each for page in pages for each in page)

    def _pulls(self, branch: str = "") -> Iterable[replies.PullRequest]:
        path, shape = f"{self._repo}/pulls", list[replies.PullRequest]
        # Newest first, so one that is opened meanwhile moves none out of sight.
        for page in self._api.pages(path, shape, state="open", limit=_PAGE):
            yield from page
        if branch and (login := self.repository().login):  # there is no filter by branch
            for page in self._api.pages(path, shape, state="closed", poster=login, limit=_PAGE):
                yield from page

    def _branch_of(self, pull: replies.PullRequest) -> str:
        # `ref` changes when the branch is deleted. One pushed to refs/for/ has no label.
        return pull.head.label or ""

    def _has_conflicts(self, pull: replies.PullRequest) -> bool | None:
        is_draft = pull.draft or self.draft_prefix.match(pull.title)  # never called mergeable
        return None if is_draft else super()._has_conflicts(pull)

    def _post_pull(self, wanted: dict[str, object], title: str, is_draft: bool) -> PullRequest:
        return self._send_pull(wanted | {"title": _marked(title, is_draft)})

    def update_pull_request(
        self, number: int, *, title: str, body: str, is_draft: bool
    ) -> PullRequest:
        title = _marked(self._plain_title(title), is_draft)
        return self._pull(self._patch_pull(number, title=title, body=self._fitting(body)))

    def reviews(self, number: int) -> list[Review]:
        path = f"{self._repo}/pulls/{number}/reviews"
        found = self._all(path, list[replies.Review], lambda page: page)
        comments = {
            review.id: [
                LineComment(
                    path=each.path,
                    line=each.position or each.original_position or None,
                    body=each.body,
                    diff=each.diff_hunk,
                )
                for each in self._api.get(f"{path}/{review.id}/comments", list[_LineComment])
                # A reply joins the review that it answers, whoever wrote it.
                if each.user == review.user
            ]
            for review in found
            if review.comments_count and review.state != "PENDING"
        }
        return submitted(found, comments)

    def checks(self, commit: str) -> list[Check]:
        return self._statuses(commit)

    def _statuses(self, commit: str) -> list[Check]:
        path, name = f"{self._repo}/commits/{commit}/status", self.repository().name
        return [
            Check(
                name=each.context,
                state=state_of(each.status),
                summary=each.description or "",
                url=urljoin(self._address.site, url) if url.startswith("/") else url,
                log_id=commit if f"/{name}/actions/runs/" in url else "",
            )
            for each in self._all(path, replies.CombinedStatus, lambda page: page.statuses)
            for url in [each.target_url or ""]
        ]

    def log(self, check: Check) -> str:
        """Only Gitea's own Actions have logs. A status names its job by the job's web page."""
        if not check.log_id:
            return ""
        runs, page = f"{self._repo}/actions/runs", urlsplit(check.url).path
        with contextlib.suppress(Denied, NotFound):  # only the repository's owner may list runs
            found = self._api.get(runs, replies.WorkflowRuns, head_sha=check.log_id, limit=_PAGE)
            for run in found.workflow_runs:
                for job in self._all(f"{runs}/{run.id}/jobs", replies.Jobs, lambda it: it.jobs):
                    if urlsplit(job.html_url or "").path == page:
                        return self._log_at(f"{self._repo}/actions/jobs/{job.id}/logs")
        with contextlib.suppress(Denied):
            if job_path := _JOB_PAGE.search(page):  # it is open if the repository is public
                return self._log_at(f"{self._web}{job_path[0]}/logs")
        return ""

    @property
    def _web(self) -> str:
        return f"{self._address.site}/{self.repository().name}"

    def _all(
        self, path: str, shape: type[Page], items_of: Callable[[Page], list[Item] | None]
    ) -> list[Item]:
        """Return a list whose replies give no link and no true total, in the order of its ids."""
        found: dict[int, Item] = {}
        query = {"limit": _PAGE}  # with no page number, some send everything
        while True:
            reply = self._api.request("GET", path, query=query)
            is_empty = reply.content.strip() == b"null"
            items = None if is_empty else items_of(self._api.decode(reply, shape))
            new = {each.id: each for each in items or () if each.id not in found}
            if not new:
                return [found[key] for key in sorted(found)]
            found |= new
            query["page"] = query.get("page", 1) + 1


def _marked(title: str, is_draft: bool) -> str:
    return f"WIP: {title}" if is_draft else title


def _remedy_for(reply: Reply) -> str:
    if scopes := re.search(r"required=\[([\w: ]+)\]", message_of(reply)):
        return (
            f"Make a token that has the scope {scopes[1]}"
            " (untildone uses write:repository, write:issue and read:user)"
        )
    return "Give the token's account write access to the repository"
