"""Where a run for a pull request starts. The user's tree, index and refs are only read."""

import os
import tempfile
from pathlib import Path

from untildone.commands.check_base import checkpoint_at
from untildone.commands.issue.job import Branch, Job
from untildone.contract.model import StartingPoint
from untildone.core.events import Trees
from untildone.errors import Invalid
from untildone.gate.context import GateContext
from untildone.gate.guard.locks import Locks
from untildone.loop.delivery.for_pull_request import commit_tree
from untildone.store.folders import Project
from untildone.system import git
from untildone.workspace.home import users_tree
from untildone.workspace.workspace import Workspace

_USAGE_ERROR = 129


def starting_point(job: Job, branch: Branch) -> StartingPoint:
    """Start from the base, or from the branch's tip with the base as the guard's baseline."""
    project, lane = job.connection.project, job.settings.lane
    if not branch.has_work:
        (tree,) = checkpoints_of(project, lane, branch.base)
        return StartingPoint(branch.base, tree, tree, tree, answers=job.owed.keys)
    base = git.ask(project.root, "merge-base", branch.base, branch.tip)
    if not base:
        cause = f"The branches {branch.name} and {branch.base_name} have no commit in common."
        raise Invalid(cause, "Choose another name for --branch.")
    merge, conflicts = "", list[str]()
    if base != branch.base and (job.owed.conflict or branch.was_merged):
        base = branch.base
        merge, conflicts = _merge(project.root, branch)
    base_tree, top_tree = checkpoints_of(project, lane, base, merge or branch.tip)
    return StartingPoint(
        base=base,
        base_tree=_with_peoples_locked_files(job, base_tree, top_tree),
        top_tree=top_tree,
        work=top_tree,
        tip=branch.tip,
        merge=merge,
        conflicts=tuple(conflicts),
        answers=job.owed.keys,
    )


def checkpoints_of(project: Project, lane: str, *commits: str) -> list[str]:
    """Return a checkpoint of each commit's files, as git would check them out for the user."""
    with users_tree(project, lane) as home:
        disk, found = home.first_snapshot(), []
        for commit in commits:
            with tempfile.TemporaryDirectory(dir=project.path) as scratch:
                found.append(checkpoint_at(commit, home, disk, Path(scratch)))
        return found


def _merge(root: Path, branch: Branch) -> tuple[str, list[str]]:
    """Merge the base into the tip with no work tree. Return the commit, and what conflicts."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    done = git.call("merge-tree", *options, branch.tip, branch.base, cwd=root)
    if done.returncode == _USAGE_ERROR:
        cause = f"Merging {branch.base_name} into {branch.name} needs git 2.38."
        raise Invalid(cause, "Upgrade git, or merge it yourself.")
    if not done.stdout:
        raise git.error_of(done)
    tree, *conflicts = filter(None, os.fsdecode(done.stdout).split("\0"))
    return commit_tree(root, tree, (branch.tip, branch.base), "Unfinished merge"), conflicts


def _with_peoples_locked_files(job: Job, base_tree: str, top_tree: str) -> str:
    """Add the branch's changes to locked files. They are a person's, and must not be undone."""
    project = job.connection.project
    workspace = Workspace.in_place(project, project.subdir(job.request.cwd))
    no_run = project.path / "no-run"
    trees = Trees.at_rest(base_tree)
    locks = Locks(GateContext(job.contract, job.settings, workspace, trees, no_run, no_run))
    edits = workspace.checkpoints.edits(base_tree, top_tree).items()
    theirs = {path: entry for path, entry in edits if path in locks or locks.is_out_of_scope(path)}
    return workspace.checkpoints.compose(base_tree, theirs)
