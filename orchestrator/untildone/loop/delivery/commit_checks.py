"""What prevents `--commit` and `--branch`, before a run starts and when its work is delivered."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from untildone.contract.model import Settings
from untildone.core.phrases import listed
from untildone.errors import Invalid
from untildone.loop.delivery.commit_text import commands_to_commit_inside
from untildone.loop.delivery.message import SIGNATURE
from untildone.loop.delivery.obstacle import Obstacle
from untildone.loop.session import Session
from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.commit_plan import CommitPlan


def require_deliverable(settings: Settings, root: Path, continues: bool) -> None:
    """Refuse a start whose commit could never be made. `continues` if the branch is the run's."""
    if not (settings.commit or settings.branch) or settings.starts_from:
        return
    git.require_repository(
        root,
        "--commit and --branch need a git repository.",
        "Run `git init`, or leave the option out.",
    )
    if not git.ask(root, "var", "GIT_COMMITTER_IDENT"):
        raise Invalid(
            "git does not know who would commit.", "Set user.name and user.email with `git config`."
        )
    if settings.branch:
        _require_branch_name(root, settings.branch, continues)


def _require_branch_name(root: Path, name: str, continues: bool) -> None:
    remedy = "Choose another for --branch."
    if not git.ask(root, "check-ref-format", "--branch", name):
        raise Invalid(f"{name!r} cannot be a branch's name.", remedy)
    if other := repository.conflicting_branch(root, name):
        raise Invalid(f"git cannot have a branch {name} beside the branch {other}.", remedy)
    if not continues and repository.tip(root, name) and not branch_is_reusable(root, name):
        raise Invalid(
            f"The branch {name} exists already.",
            "Merge or delete it, or choose another name for --branch.",
        )


def branch_is_reusable(root: Path, name: str) -> bool:
    """Whether an earlier run made the branch, and it is merged and not checked out."""
    tip = repository.tip(root, name)
    if repository.checked_out_in(root, name) or SIGNATURE not in repository.body(root, tip):
        return False
    return repository.holds(root, "HEAD", tip)


def require_no_operation(root: Path) -> None:
    """Raise `Obstacle` during a merge, a rebase or the like."""
    if unfinished := repository.unfinished_operation(root):
        reason = f"{unfinished.cause}, so it was not committed"
        raise Obstacle(reason, f"{unfinished.fix}, then `untildone resume`.")


def require_committable(session: Session, plan: CommitPlan) -> None:
    """Raise `Obstacle` if part of the work is where a commit cannot include it."""
    if plan.without_repository:
        paths = listed(plan.without_repository)
        raise Obstacle(
            f"it is in the folder of a submodule that is not checked out: {paths}",
            "`untildone diff` shows the work. Move any such files out of that folder, run "
            "`git submodule update --init --recursive`, then start again with --fresh.",
        )
    if plan.nested or plan.untracked_repositories:
        inside = [path for paths in plan.nested.values() for path in paths]
        paths = listed(inside or plan.untracked_repositories)
        commands = [*commands_to_commit_inside(session, plan), "untildone resume"]
        raise Obstacle(
            f"a commit here cannot hold what is in a submodule or nested repository: {paths}",
            "\n".join(["Commit it there, then resume:", *(f"`{line}`" for line in commands)]),
        )
    if plan.hidden:
        raise Obstacle(
            f"it conflicts with what you told git to overlook in {listed(sorted(plan.hidden))} "
            "(skip-worktree, assume-unchanged or a sparse checkout)",
            "`untildone diff` shows the work. Commit that part by hand, after `git update-index "
            "--no-skip-worktree` or `--no-assume-unchanged`, or with `git add --sparse`. "
            "Then `untildone resume`.",
        )


@contextlib.contextmanager
def git_errors_as_obstacles() -> Iterator[None]:
    """End the run as `blocked` if git fails, so that `resume` tries again."""
    try:
        yield
    except git.GitError as error:
        need = f"{error.fix}, then `untildone resume`."
        raise Obstacle(error.cause.removesuffix("."), need) from error
