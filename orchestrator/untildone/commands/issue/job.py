"""One piece of work that ends in a pull request, and the branch that it is for."""

from collections.abc import Callable

from msgspec import Struct

from untildone.commands.issue.connection import Connection
from untildone.commands.issue.owed import Allowance, Owed
from untildone.commands.request import Request
from untildone.contract.model import Contract, Settings
from untildone.errors import Invalid
from untildone.forge.records import PullRequest
from untildone.store.claims import Claim
from untildone.store.folders import RunFolder
from untildone.workspace import repository


class Job(Struct, frozen=True):
    """What is to be done, and for whom."""

    connection: Connection
    request: Request
    contract: Contract
    settings: Settings
    claim: Claim | None = None  # on the issue, if there is one
    owed: Owed = Owed()
    allowance: Allowance | None = None  # None: the budget of the settings
    still_wanted: Callable[[], bool] = lambda: True
    resumed: RunFolder | None = None  # by a person, with a fresh budget

    @property
    def issue(self) -> int | None:
        return self.claim.number if self.claim else None


class Branch(Struct, frozen=True):
    """The job's branch on the remote, as it was just fetched."""

    name: str
    tip: str  # "" if there is no such branch
    base_name: str
    base: str
    has_work: bool  # commits that the base lacks
    pull: PullRequest | None  # the open one
    was_merged: bool = False  # by a squash or a rebase, which leaves its commits out of the base

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def is_under_review(self) -> bool:
        """Whether its pull request is ready, so that only proved work may be pushed."""
        return self.pull is not None and not self.pull.is_draft


def fetch_branch(connection: Connection, name: str) -> Branch:
    """Fetch the branch and its base. Raises `Invalid` if a person has turned its work down."""
    connection.require_branch_name(name)  # an amendment may have changed it
    pulls = connection.forge.pull_requests(name)
    pull = next((each for each in pulls if each.state == "open"), None)
    if (
        pull
        and pull.author != connection.repository.login
        and not connection.trust.may_steer(pull.author)
    ):
        raise Invalid(
            f"{pull.author}, who has no write access, has opened {pull.url} from {name}.",
            "Close that pull request, so that nobody else can edit the proof.",
        )
    base_name = pull.base if pull else connection.repository.default_branch
    base_ref, ref = f"refs/heads/{base_name}", f"refs/heads/{name}"
    tips = connection.remote.fetch(base_ref, ref)
    if ref in tips:  # a shallow clone cannot tell where the two part
        tips = connection.remote.fetch(base_ref, ref, whole_history=True)
    if base_ref not in tips:
        cause = f"{connection.repository.name} has no branch {base_name} to start from."
        raise Invalid(cause, "Push a first commit to it.")
    tip, base = tips.get(ref, ""), tips[base_ref]
    has_work = bool(tip) and not repository.holds(connection.project.root, base, tip)
    last = pulls[0] if pulls and has_work and not pull else None
    if last and last.state == "closed":
        raise Invalid(
            f"The pull request {last.url} was closed without a merge.",
            f"Reopen it to continue, or delete the branch {name} to start again.",
        )
    return Branch(name, tip, base_name, base, has_work, pull, was_merged=last is not None)
