"""The client for github.com and GitHub Enterprise."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TypeVar
from urllib.parse import quote

from msgspec import Struct

from untildone.forge import replies
from untildone.forge.address import Address
from untildone.forge.errors import Denied, NotFound, Rejected
from untildone.forge.github_graphql import GraphQL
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
from untildone.forge.tokens import Token, is_github_cloud

T = TypeVar("T")

_PAGE = 100
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_NO_ISSUE = 2**31 - 1
_NO_COMMIT = "0" * 40
_RULES_AGAINST_A_PUSH = ("creation", "update", "pull_request")
_DRAFT = "[Draft] "  # in the title, where a real draft cannot be had


class _Event(Struct):
    id: int
    event: str
    created_at: datetime
    actor: replies.User | None = None
    label: replies.Label | None = None


class _LineComment(Struct):
    path: str
    body: str
    pull_request_review_id: int | None
    user: replies.User | None = None
    line: int | None = None
    original_line: int | None = None
    diff_hunk: str = ""


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _App(Struct):
    slug: str = ""


class _CheckRun(replies.Job):
    output: _Output | None = None
    app: _App | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _Rule(Struct):
    type: str
    ruleset_id: int = 0


class _Ruleset(Struct):
    name: str
    current_user_can_bypass: str = ""


def api_urls(site: str) -> tuple[str, str]:
    """Return the URLs of a site's REST and GraphQL APIs."""
    if is_github_cloud(site):
        api = site.replace("://", "://api.")
        return api, f"{api}/graphql"
    return f"{site}/api/v3", f"{site}/api/graphql"


class GitHub(RestForge):
    draft_prefix = re.compile(rf"^(?:{re.escape(_DRAFT)})+")

    def __init__(self, address: Address, token: Token, patience: Patience) -> None:
        rest, graphql = api_urls(address.site)
        api = Api(rest, token, patience, headers=_HEADERS, remedy_for=_remedy_for)
        super().__init__(address, token, api)
        self._graphql = GraphQL(api, graphql)
        self._git = Api(address.site, token, patience, headers={}, remedy_for=_remedy_for_git)

    def _login(self) -> str:
        try:
            return self._api.get("/user", replies.User).login
        except Denied as denied:
            if "by integration" not in denied.cause:  # said of an app's token, such as a job's
                raise
            if login := self._graphql.login():
                return login.removesuffix("[bot]") + "[bot]"
        # A guess could take another app's comments for our own.
        raise Denied(
            f"GitHub does not say whose the token from {self._token.source} is.",
            "Let it reach the GraphQL API, or use a personal access token.",
        )

    def check_access(self, branch: str) -> None:
        # The repository's `permissions` are the account's, not the token's, so each is tried.
        base = self._require_open_repository().default_branch
        self._git.request(
            "GET",
            f"{self.repository().git_url}/info/refs",
            query={"service": "git-receive-pack"},
            authorization=self._token.for_git,
        )
        self._probe("POST", "/pulls", head=base, base=base, title="Access check")
        self._probe("POST", f"/issues/{_NO_ISSUE}/comments", body="Access check")
        self._probe("POST", f"/statuses/{_NO_COMMIT}", state="pending")
        for ruleset in self._rulesets_against(branch):
            if ruleset.current_user_can_bypass in ("never", "pull_requests_only"):
                raise Denied(
                    f"The branch {branch} is protected by the ruleset {ruleset.name!r}.",
                    "Exclude the branch from it, or choose another with --branch.",
                )

    def _rulesets_against(self, branch: str) -> list[_Ruleset]:
        try:
            rules = self._all(f"/rules/branches/{quote(branch, safe='')}", list[_Rule])
            ids = {rule.ruleset_id for rule in rules if rule.type in _RULES_AGAINST_A_PUSH}
            return [self._api.get(f"{self._repo}/rulesets/{each}", _Ruleset) for each in ids]
        except (Denied, NotFound):  # not every plan has rulesets; the push will tell
            return []

    def can_write(self, login: str) -> bool:
        if not login:
            return False
        try:
            path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
            return self._api.get(path, replies.Permission).permission in ("write", "admin")
        except NotFound:
            return False

    def labelled_issues(self, label: str) -> list[ListedIssue]:
        wanted = {} if "," in label else {"labels": label}  # a comma separates labels
        issues = self._all("/issues", list[replies.Issue], state="open", **wanted)
        return self._listed([list(issues)], label)

    def _history(self, issue: replies.Issue) -> tuple[list[Labelling], list[Edit]]:
        edits = self._graphql.body_edits(self.repository().name, issue.number)
        if edits is None:
            edits = [possible_edit(issue)]
        labellings = []
        events = self._all(f"/issues/{issue.number}/events", list[_Event])
        for event in sorted(events, key=lambda each: (each.created_at, each.id)):
            by, at = replies.login_of(event.actor), event.created_at.timestamp()
            if event.event == "labeled" and event.label:
                labellings.append(Labelling(label=event.label.name, by=by, at=at))
            elif event.event == "renamed":
                edits.append(Edit(by=by, at=at))
        return labellings, edits

    def _comments(self, number: int) -> Iterable[replies.Comment]:
        return self._all(f"/issues/{number}/comments", list[replies.Comment])

    def _pulls(self, branch: str = "") -> Iterable[replies.PullRequest]:
        if not branch:
            return self._all("/pulls", list[replies.PullRequest], state="open")
        owner = self.repository().name.partition("/")[0]
        return self._all("/pulls", list[replies.PullRequest], state="all", head=f"{owner}:{branch}")

    def _post_pull(self, wanted: dict[str, object], title: str, is_draft: bool) -> PullRequest:
        try:
            return self._send_pull(wanted | {"title": title, "draft": is_draft})
        except Rejected as error:
            if not (is_draft and "draft pull requests are not supported" in error.cause.lower()):
                raise
        return self._send_pull(wanted | {"title": _DRAFT + title})

    def update_pull_request(
        self, number: int, *, title: str, body: str, is_draft: bool
    ) -> PullRequest:
        title, body = self._plain_title(title), self._fitting(body)
        pull = self._patch_pull(number, title=title, body=body)
        if pull.draft != is_draft:
            if self._graphql.set_draft(pull.node_id, is_draft):
                pull.draft = is_draft
            elif is_draft:
                pull = self._patch_pull(number, title=_DRAFT + title)
        return self._pull(pull)

    def reviews(self, number: int) -> list[Review]:
        found = list(self._all(f"/pulls/{number}/reviews", list[replies.Review]))
        authors: dict[int | None, replies.User | None] = {each.id: each.user for each in found}
        comments = defaultdict(list)
        for each in self._all(f"/pulls/{number}/comments", list[_LineComment]) if found else ():
            review = each.pull_request_review_id
            if review and each.user == authors.get(review):
                line = each.line or each.original_line
                comments[review].append(
                    LineComment(path=each.path, line=line, body=each.body, diff=each.diff_hunk)
                )
        return submitted(found, comments)

    def checks(self, commit: str) -> list[Check]:
        try:
            pages = self._pages(f"/commits/{commit}/check-runs", _CheckRuns, filter="latest")
            runs = [_check(run) for page in pages for run in page.check_runs]
        except Denied:  # a fine-grained token cannot be given Checks, but it can Actions
            runs = [_check(job) for job in self._jobs(commit)]
        return self._statuses(commit) + runs

    def _jobs(self, commit: str) -> Iterator[replies.Job]:
        for runs in self._pages("/actions/runs", replies.WorkflowRuns, head_sha=commit):
            for run in runs.workflow_runs:
                for page in self._pages(f"/actions/runs/{run.id}/jobs", replies.Jobs):
                    yield from page.jobs

    def _statuses(self, commit: str) -> list[Check]:
        return [
            Check(
                name=each.context,
                state=state_of(each.state),
                summary=each.description or "",
                url=each.target_url or "",
            )
            for page in self._pages(f"/commits/{commit}/status", replies.CombinedStatus)
            for each in page.statuses or ()
        ]

    def log(self, check: Check) -> str:
        kind, _, number = check.log_id.partition(":")
        if kind == "job":
            return self._log_at(f"{self._repo}/actions/jobs/{number}/logs")
        if kind == "check":  # another app's, whose report is all that GitHub has
            output = self._api.get(f"{self._repo}/check-runs/{number}", _CheckRun).output
            return "\n\n".join(filter(None, [output.summary, output.text])) if output else ""
        return ""

    def _pages(self, path: str, shape: type[T], **query: str) -> Iterator[T]:
        return self._api.pages(self._repo + path, shape, per_page=_PAGE, **query)

    def _all(self, path: str, shape: type[list[T]], **query: str) -> Iterator[T]:
        return (each for page in self._pages(path, shape, **query) for each in page)


def _check(run: replies.Job) -> Check:
    kind, summary = "job", ""
    if isinstance(run, _CheckRun):
        kind = "job" if run.app and run.app.slug == "github-actions" else "check"
        summary = (run.output and run.output.title) or ""
    return Check(
        name=run.name,
        state=state_of(run.conclusion or "") if run.status == "completed" else "pending",
        summary=summary,
        url=run.html_url or "",
        log_id=f"{kind}:{run.id}",
    )


def _remedy_for(reply: Reply) -> str:
    said = message_of(reply)
    if "x-github-sso" in reply.headers:
        return "Authorise the token for the organisation's single sign-on"
    if "not permitted to create or approve pull requests" in said:
        return (
            'Turn on "Allow GitHub Actions to create and approve pull requests" in the'
            " repository's settings, or use an app's token"
        )
    if "is locked" in said:
        return "Unlock the conversation"
    if permissions := reply.headers.get("x-accepted-github-permissions"):
        wanted = permissions.partition(";")[0].replace("=", ": ").replace("_", "-")
        return f"Give the token the permission `{wanted}` (in a workflow, under `permissions:`)"
    if "x-oauth-scopes" in reply.headers:
        return "Give the token the scope `repo`, and its account write access to the repository"
    return "Give the token write access to contents, issues, pull requests and commit statuses"


def _remedy_for_git(_: Reply) -> str:
    return (
        "Give the token the permission `contents: write` or the scope `repo`, and its account"
        " write access to the repository"
    )
