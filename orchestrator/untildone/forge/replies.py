"""The parts that we read of the JSON which GitHub and Gitea have in common."""

from datetime import datetime

from msgspec import Struct

from untildone.forge import records


class User(Struct):
    login: str


def login_of(user: User | None) -> str:
    """Return "" for a deleted account."""
    return user.login if user else ""


class Permissions(Struct):
    push: bool = False


class Repository(Struct):
    id: int
    full_name: str
    html_url: str
    default_branch: str
    archived: bool = False
    has_pull_requests: bool = True
    permissions: Permissions | None = None


class Label(Struct):
    name: str = ""


class Issue(Struct):
    number: int
    title: str
    html_url: str
    state: str
    user: User | None
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    comments: int = 0
    labels: list[Label | str] | None = None
    pull_request: dict[str, object] | None = None

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(each if isinstance(each, str) else each.name for each in self.labels or ())


class Comment(Struct):
    id: int
    html_url: str
    user: User | None
    created_at: datetime
    updated_at: datetime
    body: str = ""

    def record(self) -> records.Comment:
        return records.Comment(
            id=self.id,
            author=login_of(self.user),
            body=self.body,
            url=self.html_url,
            created_at=self.created_at.timestamp(),
            updated_at=self.updated_at.timestamp(),
        )


class RepositoryId(Struct):
    id: int


class Branch(Struct):
    ref: str
    sha: str
    label: str | None = None
    repo: RepositoryId | None = None


class PullRequest(Struct):
    number: int
    html_url: str
    title: str
    body: str | None
    user: User | None
    state: str
    head: Branch
    base: Branch
    updated_at: datetime
    node_id: str = ""
    draft: bool = False
    closed_at: datetime | None = None
    merged_at: datetime | None = None
    mergeable: bool | None = None

    @property
    def is_from_a_fork(self) -> bool:
        return self.head.repo is None or self.head.repo != self.base.repo


class Review(Struct):
    id: int
    user: User | None
    state: str
    body: str = ""
    commit_id: str | None = None
    submitted_at: datetime | None = None
    dismissed: bool = False
    comments_count: int = 0


class Status(Struct):
    id: int
    context: str
    state: str = ""  # GitHub's word
    status: str = ""  # Gitea's
    description: str | None = None
    target_url: str | None = None


class CombinedStatus(Struct):
    statuses: list[Status] | None = None


class Permission(Struct):
    permission: str


class Job(Struct):
    """A job of an Actions workflow."""

    id: int
    name: str
    status: str
    conclusion: str | None = None
    html_url: str | None = None


class Jobs(Struct):
    jobs: list[Job]


class WorkflowRun(Struct):
    id: int


class WorkflowRuns(Struct):
    workflow_runs: list[WorkflowRun]
