"""Keeping the files of a pull request from giving a command or a permission to its next run."""

import os
from collections.abc import Iterable
from pathlib import Path

from untildone.agents.tree_settings import NAMES
from untildone.commands.issue.job import Branch, Job
from untildone.contract.defaults import PROJECT_FOLDER
from untildone.core.phrases import listed
from untildone.errors import Invalid, Refusal
from untildone.loop.turn import agents_of
from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.isolation.clis import CLIS
from untildone.workspace.workspace import Workspace

_RULE = "No setting is taken from a pull request's own files."


class ChangesAgentSettings(Refusal):
    """The agent's CLI would load what the branch has written for it."""

    outcome = "blocked"


def require_a_tree_without_them(job: Job, branch: Branch) -> None:
    """Refuse a tree whose settings came with the branch, as when CI checks it out for a review."""
    root = job.connection.project.root
    shared = git.ask(root, "merge-base", "HEAD", branch.tip) if branch.has_work else ""
    if not shared or repository.holds(root, branch.base, shared):
        return
    contract = job.contract
    named = filter(None, (contract.source, contract.plan, contract.checklist))
    documents = (os.path.relpath(job.request.cwd / name, root) for name in named)
    if paths := _changed(root, branch.base, shared, (PROJECT_FOLDER, *NAMES, *documents)):
        raise Invalid(
            f"Your tree has the branch {branch.name} checked out, which changes {listed(paths)}. "
            + _RULE,
            f"Run this from a checkout of {branch.base_name}.",
        )


def require_none_for_the_agent(job: Job, branch: Branch) -> None:
    """Refuse a branch with hooks, servers or plugins that the agent's CLI would load in the copy.

    The files in `NAMES` need no refusal: the CLI is given the user's own in their place.
    """
    if not branch.has_work:
        return
    project = job.connection.project
    clis = (CLIS[agent.name] for agent in agents_of(job.settings) if agent.name in CLIS)
    names = [name for cli in clis for name in f"{cli.in_tree} {cli.in_tree_files}".split()]
    workspace = Workspace.in_place(project, project.subdir(job.request.cwd))
    allowed = workspace.globs(job.contract.allow_edit)
    changed = _changed(project.root, branch.base, branch.tip, names)
    if paths := [path for path in changed if not (_is_among(path, NAMES) or path in allowed)]:
        raise ChangesAgentSettings(
            f"The branch {branch.name} changes {listed(paths)}, which the agent would load. "
            + _RULE,
            "If you have read that change and trust it, name those files with --allow-edit.",
        )


def _changed(root: Path, base: str, tip: str, names: Iterable[str]) -> list[str]:
    """Return the paths that the branch changes, and that are or lie in one of `names`."""
    paths = git.read(root, "diff", "--name-only", "--no-renames", "-z", f"{base}...{tip}")
    wanted = tuple(names)
    return [path for path in paths.split("\0") if _is_among(path, wanted)]


def _is_among(path: str, names: Iterable[str]) -> bool:
    return any(f"/{name}/".casefold() in f"/{path}/".casefold() for name in names)
