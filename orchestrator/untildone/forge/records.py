"""What a forge holds. People are logins, and times are seconds since 1970 on the forge's clock.

Every text here was written by someone on the forge, who may have no write access.
"""

from typing import Literal

from msgspec import Struct

State = Literal["pending", "success", "failure", "error"]
Verdict = Literal["approved", "changes_requested", "commented", "dismissed"]


class Repository(Struct, frozen=True, kw_only=True):
    """The repository, as the token sees it."""

    name: str  # "owner/name"
    url: str
    git_url: str  # what `Forge.git_environment` authenticates; it holds no secret
    default_branch: str
    login: str  # the author of what we write; "" with no token


class Labelling(Struct, frozen=True, kw_only=True):
    """The last time that a label was put on an issue."""

    label: str
    by: str
    at: float


class Edit(Struct, frozen=True, kw_only=True):
    """A change to an issue's title or body.

    Where the forge does not tell, `is_certain` is false: the text may have changed, at `at` or
    before. `by` is then the issue's author, the one person who can edit without write access.
    """

    by: str
    at: float
    is_certain: bool = True


class ListedIssue(Struct, frozen=True, kw_only=True):
    """An open issue in a list."""

    number: int
    title: str
    url: str
    created_at: float
    updated_at: float = 0
    comment_count: int = 0


class Issue(Struct, frozen=True, kw_only=True):
    """An issue. Its history was read after its text, so no edit to this text is missing."""

    number: int
    title: str
    body: str
    url: str
    author: str
    created_at: float
    is_open: bool
    labels: tuple[str, ...] = ()
    labellings: tuple[Labelling, ...] = ()  # one for each of `labels` that the history explains
    edits: tuple[Edit, ...] = ()  # oldest first

    def has_label(self, label: str) -> bool:
        return label.casefold() in map(str.casefold, self.labels)

    def labelling(self, label: str) -> Labelling | None:
        """Return who put this label on, or None if it is not on or the forge does not say."""
        wanted = label.casefold()
        return next((each for each in self.labellings if each.label.casefold() == wanted), None)

    def edits_since(self, labelling: Labelling) -> tuple[Edit, ...]:
        """Return the edits that the labeller may not have seen. Clocks count whole seconds."""
        return tuple(
            edit
            for edit in self.edits
            # An uncertain edit in the same second is the labelling itself.
            if edit.at > labelling.at or (edit.at == labelling.at and edit.is_certain)
        )


class Comment(Struct, frozen=True, kw_only=True):
    """A comment on an issue or a pull request. Only its author or a writer can have edited it."""

    id: int  # later comments have higher ids
    author: str
    body: str
    url: str
    created_at: float
    updated_at: float


class PullRequest(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    title: str  # without the prefix that marks a draft on some forges
    body: str
    author: str
    state: Literal["open", "closed", "merged"]
    is_draft: bool
    branch: str
    head: str  # the commit; for a moment after a push, the one before
    base: str  # the branch that it would be merged into
    # None if the forge does not say. Gitea also says True while it checks: confirm it with git.
    has_conflicts: bool | None
    updated_at: float = 0
    closed_at: float | None = None  # or merged


class LineComment(Struct, frozen=True, kw_only=True):
    path: str
    line: int | None
    body: str
    diff: str = ""  # the lines that it is about


class Review(Struct, frozen=True, kw_only=True):
    """A submitted review. Its line comments are all by its author."""

    id: int
    author: str
    verdict: Verdict
    body: str
    commit: str
    at: float
    comments: tuple[LineComment, ...] = ()


class Check(Struct, frozen=True, kw_only=True):
    """A commit status or a check run, at its last attempt. What was skipped counts as a success."""

    name: str
    state: State  # "error": it did not run to its end, so it says nothing about the code
    summary: str = ""
    url: str = ""
    log_id: str = ""  # for `Forge.log`
