"""The part of the `Forge` protocol that GitHub and Gitea answer alike."""

import contextlib
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import quote

from untildone.forge import replies
from untildone.forge.address import Address
from untildone.forge.errors import Denied, ForgeError, NotFound, Rejected, TooLong
from untildone.forge.http import AlreadyDone, Api
from untildone.forge.records import (
    Check,
    Comment,
    Edit,
    Issue,
    Labelling,
    LineComment,
    ListedIssue,
    PullRequest,
    Repository,
    Review,
    State,
    Verdict,
)
from untildone.forge.tokens import Token

_LONGEST_TITLE = 240  # both allow 255, which leaves room for a draft's prefix
_LONGEST_SUMMARY = 140
_LONGEST_LOG = 200_000
_LOG_TIME = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_VERDICTS: dict[str, Verdict] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "REQUEST_CHANGES": "changes_requested",
    "COMMENTED": "commented",
    "COMMENT": "commented",
    "DISMISSED": "dismissed",
}
_STATES: dict[str, State] = {
    "pending": "pending",
    "success": "success",
    "skipped": "success",
    "neutral": "success",
    "warning": "success",
    "failure": "failure",
    "timed_out": "failure",
}


class RestForge(ABC):
    longest_body = 65_536  # GitHub's limit. Gitea has none, but its pages are read by people too
    draft_prefix: re.Pattern[str]  # in a title, it marks a draft

    def __init__(self, address: Address, token: Token, api: Api) -> None:
        self._address = address
        self._token = token
        self._api = api
        self._repo = f"/repos/{address.name}"
        self._our_comments: set[int] = set()

    @abstractmethod
    def _login(self) -> str: ...

    @abstractmethod
    def _history(self, issue: replies.Issue) -> tuple[list[Labelling], list[Edit]]:
        """Return each time that a label was put on, oldest first, and the edits."""

    @abstractmethod
    def _comments(self, number: int) -> Iterable[replies.Comment]: ...

    @abstractmethod
    def _pulls(self, branch: str = "") -> Iterable[replies.PullRequest]:
        """Return at least the open ones; or, of a branch, the open ones and our closed ones."""

    @abstractmethod
    def _post_pull(self, wanted: dict[str, object], title: str, is_draft: bool) -> PullRequest:
        """Open a pull request with `_send_pull`, marked as a draft in this forge's way."""

    @abstractmethod
    def _statuses(self, commit: str) -> list[Check]: ...

    def _branch_of(self, pull: replies.PullRequest) -> str:
        return pull.head.ref

    def _has_conflicts(self, pull: replies.PullRequest) -> bool | None:
        return None if pull.mergeable is None else not pull.mergeable

    def repository(self) -> Repository:
        return self._repository

    @cached_property
    def _repository(self) -> Repository:
        found = self._settings()
        return Repository(
            name=found.full_name,
            url=found.html_url,
            # Not the reply's own URL for it, which could send the token to another host.
            git_url=f"{self._address.site}/{quote(found.full_name)}.git",
            default_branch=found.default_branch,
            login=self._login() if self._token.value else "",
        )

    def _settings(self) -> replies.Repository:
        try:
            return self._api.get(self._repo, replies.Repository)
        except NotFound:
            raise NotFound(
                f"{self._address.site} shows no repository {self._address.name}.",
                f"Check the remote `origin`, and that {self._token.variable} holds a token with"
                " access to it.",
            ) from None

    def _require_open_repository(self) -> replies.Repository:
        found = self._settings()
        if found.archived:
            raise Denied(f"{found.full_name} is archived.", "Unarchive it.")
        if not found.has_pull_requests:
            raise Denied(
                f"{found.full_name} takes no pull requests.", "Turn them on in its settings."
            )
        return found

    def _probe(self, method: str, path: str, **body: str) -> None:
        """Send a write that cannot succeed: a forge checks the permission before the content."""
        with contextlib.suppress(Rejected, NotFound):
            self._api.request(method, self._repo + path, body)

    def now(self) -> float:
        if self._api.now() is None:
            self._settings()
        return self._api.now() or time.time()

    def git_environment(self) -> dict[str, str]:
        return self._token.git_environment(self.repository().git_url)

    def token_environment(self) -> dict[str, str]:
        return {self._token.variable: self._token.value} if self._token.value else {}

    def _listed(self, pages: Iterable[list[replies.Issue]], label: str) -> list[ListedIssue]:
        found = {
            each.number: ListedIssue(
                number=each.number,
                title=each.title,
                url=each.html_url,
                created_at=each.created_at.timestamp(),
                updated_at=each.updated_at.timestamp(),
                comment_count=each.comments,
            )
            for page in pages
            for each in page
            # Asked for a label that does not exist, Gitea lists every issue.
            if each.pull_request is None and label.casefold() in map(str.casefold, each.label_names)
        }
        return sorted(found.values(), key=lambda each: (each.created_at, each.number))

    def issue(self, number: int) -> Issue:
        name = self.repository().name
        try:
            found = self._api.get(f"{self._repo}/issues/{number}", replies.Issue)
        except NotFound:
            raise NotFound(
                f"{name} has no issue {number}.",
                "Check the number, and that the token may read issues.",
            ) from None
        if found.pull_request is not None:
            raise NotFound(f"Number {number} of {name} is a pull request.", "Name an issue.")
        if not found.html_url.casefold().endswith(f"/{name}/issues/{number}".casefold()):
            raise NotFound(
                f"Issue {number} was moved to {found.html_url}.", "Work on it in a clone of that."
            )
        labellings, edits = self._history(found)
        last = {each.label: each for each in labellings}
        return Issue(
            number=number,
            title=found.title,
            body=found.body or "",
            url=found.html_url,
            author=replies.login_of(found.user),
            created_at=found.created_at.timestamp(),
            is_open=found.state == "open",
            labels=found.label_names,
            labellings=tuple(last[label] for label in found.label_names if label in last),
            edits=tuple(sorted(edits, key=lambda each: each.at)),
        )

    def comments(self, number: int) -> list[Comment]:
        found = {each.id: each.record() for each in self._comments(number)}
        return [found[key] for key in sorted(found)]

    def add_comment(self, number: int, body: str) -> Comment:
        body = self._fitting(body)
        login, began = self.repository().login, self.now() - 1
        looks: list[list[Comment]] = []

        def look() -> bool:
            looks.append(
                [
                    each
                    for each in self.comments(number)
                    if (each.author, each.body.split()) == (login, body.split())
                    and each.created_at >= int(began)
                    and each.id not in self._our_comments
                ]
            )
            return bool(looks[-1])

        path = f"{self._repo}/issues/{number}/comments"
        try:
            reply = self._api.request("POST", path, {"body": body}, has_happened=look)
        except AlreadyDone:
            made = looks[-1][0]
        else:
            made = self._api.decode(reply, replies.Comment).record()
            # The attempt that seemed lost may have arrived after the look.
            if looks and look() and (other := [c for c in looks[-1] if c.id != made.id]):
                with contextlib.suppress(NotFound):
                    self._api.request("DELETE", f"{self._repo}/issues/comments/{made.id}")
                made = other[0]
        self._our_comments.add(made.id)
        return made

    def edit_comment(self, comment_id: int, body: str) -> Comment:
        path = f"{self._repo}/issues/comments/{comment_id}"
        reply = self._api.request("PATCH", path, {"body": self._fitting(body)})
        return self._api.decode(reply, replies.Comment).record()

    def pull_requests(self, branch: str) -> list[PullRequest]:
        login = self.repository().login
        return [
            each
            for each in reversed(self._own_branches(self._pulls(branch)))
            if each.branch == branch and (each.state == "open" or each.author == login)
        ]

    def open_pull_requests(self) -> list[PullRequest]:
        return self._own_branches(self._pulls())

    def _own_branches(self, pulls: Iterable[replies.PullRequest]) -> list[PullRequest]:
        found = {each.number: self._pull(each) for each in pulls if not each.is_from_a_fork}
        return [found[number] for number in sorted(found) if found[number].branch]

    def pull_request(self, number: int) -> PullRequest:
        return self._pull(self._api.get(f"{self._repo}/pulls/{number}", replies.PullRequest))

    def create_pull_request(
        self, *, branch: str, base: str, title: str, body: str, is_draft: bool = False
    ) -> PullRequest:
        wanted: dict[str, object] = {"head": branch, "base": base, "body": self._fitting(body)}
        try:
            return self._post_pull(wanted, self._plain_title(title), is_draft)
        except (AlreadyDone, Rejected) as error:
            if existing := self._open_pull(branch, base):
                return existing
            if isinstance(error, Rejected):
                raise
        raise ForgeError(
            f"The pull request from {branch} was closed as soon as it was opened.",
            "Reopen it to go on.",
        )

    def _send_pull(self, wanted: dict[str, object]) -> PullRequest:
        reply = self._api.request(
            "POST",
            f"{self._repo}/pulls",
            wanted,
            has_happened=lambda: bool(self._open_pull(str(wanted["head"]), str(wanted["base"]))),
        )
        return self._pull(self._api.decode(reply, replies.PullRequest))

    def _open_pull(self, branch: str, base: str) -> PullRequest | None:
        found = self.pull_requests(branch)
        return next((each for each in found if (each.state, each.base) == ("open", base)), None)

    def _patch_pull(self, number: int, **changes: str) -> replies.PullRequest:
        reply = self._api.request("PATCH", f"{self._repo}/pulls/{number}", changes)
        return self._api.decode(reply, replies.PullRequest)

    def _pull(self, pull: replies.PullRequest) -> PullRequest:
        is_open = pull.state == "open"
        return PullRequest(
            number=pull.number,
            url=pull.html_url,
            title=self.draft_prefix.sub("", pull.title),
            body=pull.body or "",
            author=replies.login_of(pull.user),
            state="open" if is_open else "merged" if pull.merged_at else "closed",
            is_draft=pull.draft or bool(self.draft_prefix.match(pull.title)),
            branch=self._branch_of(pull),
            head=pull.head.sha,
            base=pull.base.ref,
            has_conflicts=self._has_conflicts(pull) if is_open else None,
            updated_at=pull.updated_at.timestamp(),
            closed_at=pull.closed_at.timestamp() if pull.closed_at and not is_open else None,
        )

    def set_status(
        self, commit: str, *, name: str, state: State, summary: str, url: str = ""
    ) -> None:
        # GitHub refuses characters of four bytes here.
        summary = _line(re.sub(r"[\U00010000-\U0010ffff]", "", summary), _LONGEST_SUMMARY)
        body = {"context": name, "state": state, "description": summary}

        def is_set() -> bool:
            found = self._statuses(commit)
            return (name, state, summary) in [(it.name, it.state, it.summary) for it in found]

        with contextlib.suppress(AlreadyDone):
            self._api.request(
                "POST",
                f"{self._repo}/statuses/{commit}",
                body | ({"target_url": url} if url else {}),
                has_happened=is_set,
            )

    def _log_at(self, path: str) -> str:
        """Return the end of an Actions job's log, without times and the clean-up after an error."""
        try:
            reply = self._api.request("GET", path, tail=_LONGEST_LOG)
        except NotFound:  # logs expire
            return ""
        if reply.headers.get("content-type", "").startswith("text/html"):  # a login page
            return ""
        content = reply.content
        if len(content) == _LONGEST_LOG:  # half a line could hold half a secret
            content = content.partition(b"\n")[2]
        log = _LOG_TIME.sub("", content.decode(errors="replace").replace("\r\n", "\n"))
        before, error, after = log.rpartition("##[error]")
        return before + error + after.partition("\nPost job cleanup.")[0] if error else log

    def _fitting(self, body: str) -> str:
        if len(body) > self.longest_body:
            raise TooLong(
                f"A text of {len(body):,} characters is over the forge's {self.longest_body:,}.",
                "Shorten it.",
            )
        return body.encode(errors="replace").decode().replace("\0", "?")

    def _plain_title(self, title: str) -> str:
        """Return a title that fits, and that does not make a draft by itself."""
        return self.draft_prefix.sub("", _line(title, _LONGEST_TITLE)) or "Untitled"


def possible_edit(issue: replies.Issue) -> Edit:
    """Return what must be assumed where the history of an issue's body cannot be read."""
    return Edit(by=replies.login_of(issue.user), at=issue.updated_at.timestamp(), is_certain=False)


def submitted(
    reviews: Iterable[replies.Review], comments: dict[int, list[LineComment]]
) -> list[Review]:
    """Return the submitted reviews, oldest first. `comments` has each one's by its id."""
    found = {
        each.id: Review(
            id=each.id,
            author=replies.login_of(each.user),
            verdict="dismissed" if each.dismissed else _VERDICTS[each.state],
            body=each.body,
            commit=each.commit_id or "",
            at=each.submitted_at.timestamp(),
            comments=tuple(comments.get(each.id, ())),
        )
        for each in reviews
        if each.state in _VERDICTS and each.submitted_at
    }
    return sorted(found.values(), key=lambda each: (each.at, each.id))


def state_of(word: str) -> State:
    """Return the state for a status or a conclusion. Cancelled and the like are errors."""
    return _STATES.get(word, "error")


def _line(text: str, longest: int) -> str:
    line = " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())
    return line if len(line) <= longest else line[: longest - 1] + "…"
