"""What untildone needs from a forge. `connect.py` finds the one that a repository uses."""

from typing import Protocol

from untildone.forge.records import (
    Check,
    Comment,
    Issue,
    ListedIssue,
    PullRequest,
    Repository,
    Review,
    State,
)


class Forge(Protocol):
    """One repository on a forge. Threads may share it.

    Every method pages, waits out short rate limits, tries again after a server error, and raises
    a `ForgeError` with the remedy when it gives up. No write is made twice. Text is sent as it is
    given: the caller escapes and redacts it.
    """

    @property
    def longest_body(self) -> int:
        """The most characters in a comment or a pull request's body. More raises `TooLong`."""

    def repository(self) -> Repository: ...

    def check_access(self, branch: str) -> None:
        """Raise `Denied` unless we may push `branch`, comment, open pull requests and set statuses.

        It changes nothing.
        """

    def can_write(self, login: str) -> bool:
        """Whether this person has write access to the repository now."""

    def now(self) -> float:
        """Return the forge's time, which all workers share, to about a second."""

    def git_environment(self) -> dict[str, str]:
        """Return the variables with which git can fetch from and push to `Repository.git_url`.

        They hold the token, so give them only to `system.git_remote`, which runs no hooks.
        """

    def token_environment(self) -> dict[str, str]:
        """Return the token as a variable that `connect` reads: to redact it, or for a worker."""

    def labelled_issues(self, label: str) -> list[ListedIssue]:
        """Return the open issues with this label, oldest first, without pull requests."""

    def issue(self, number: int) -> Issue:
        """Return an issue with its history. Raise `NotFound` if it is none, or a pull request."""

    def comments(self, number: int) -> list[Comment]:
        """Return the comments on an issue or a pull request, oldest first."""

    def add_comment(self, number: int, body: str) -> Comment: ...

    def edit_comment(self, comment_id: int, body: str) -> Comment: ...

    def pull_requests(self, branch: str) -> list[PullRequest]:
        """Return the open ones from this branch and our closed ones, newest first. No fork's.

        Anyone who can read the repository can open one from its branches: look at the author.
        """

    def open_pull_requests(self) -> list[PullRequest]:
        """Return all open ones, oldest first, perhaps without `has_conflicts`. No fork's."""

    def pull_request(self, number: int) -> PullRequest: ...

    def create_pull_request(
        self, *, branch: str, base: str, title: str, body: str, is_draft: bool = False
    ) -> PullRequest:
        """Open one. If one is open from `branch` to `base` already, return that, unchanged."""

    def update_pull_request(
        self, number: int, *, title: str, body: str, is_draft: bool
    ) -> PullRequest:
        """Change one. A draft stays one if the forge gives this token no way to mark it ready."""

    def reviews(self, number: int) -> list[Review]:
        """Return a pull request's submitted reviews, oldest first."""

    def checks(self, commit: str) -> list[Check]:
        """Return a commit's statuses and check runs, our own among them."""

    def log(self, check: Check) -> str:
        """Return the end of a check's log, or "" if the forge has none to give."""

    def set_status(
        self, commit: str, *, name: str, state: State, summary: str, url: str = ""
    ) -> None:
        """Set the commit status of this name. A long summary is cut."""
