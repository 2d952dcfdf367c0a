"""The text around a commit: its summary, what it lacks, and commands for nested repositories."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from untildone.core.phrases import count, listed
from untildone.core.state import State
from untildone.loop.delivery.portion import Portion, label
from untildone.loop.session import Session
from untildone.system import git
from untildone.system.subjects import subject
from untildone.workspace import nested, repository, unchecked_paths
from untildone.workspace.commit_plan import CommitPlan
from untildone.workspace.git_index import joined
from untildone.workspace.objects import GITLINK
from untildone.workspace.own_output import logs_within

_MOST_PATHS_IN_A_COMMAND = 5


def summary_of(state: State, portion: Portion, where: str) -> str:
    """Return the start of a delivery's summary. `where` says where the commit is."""
    earlier = state.delivery.batches
    if portion.batch:
        return f"{label(portion.batch)}: {where} ({count(earlier + 1, 'commit')} so far)"
    if portion.scope == "unproved":
        return f"{where}, not proved"
    return f"{where}, after {count(earlier, 'commit')} made along the way" if earlier else where


def what_the_commit_lacks(session: Session, plan: CommitPlan, noun: str) -> str:
    """Return clauses for the delivery's summary that name what the gate saw and git lacks.

    `noun` is "commit" or "branch".
    """
    root = session.workspace.project.root
    unrecorded = {*plan.ignored, *_changed_outside_checkpoints(session)}
    skipped = unrecorded & session.workspace.checkpoints.skipped
    try:
        uncommitted = _uncommitted(session, plan) - unrecorded
        caveat = ""
    except git.GitError as error:  # the commit may be made already, so this must not fail it
        uncommitted = set()
        caveat = f"; your uncommitted work is not listed, because {error.cause}"
    in_submodules = {path for path in uncommitted if nested.repository_of(root, path)}
    kinds = {
        "the run's changes to the ignored": unrecorded - skipped,
        "the run's changes to the too large or unreadable": skipped,
        "a submodule's uncommitted changes to": in_submodules,
        "an executable bit that core.fileMode=false leaves out of": set(plan.not_executable),
        "your uncommitted work in": uncommitted - in_submodules,
    }
    lacking = [f"{kind} {listed(sorted(paths))}" for kind, paths in kinds.items() if paths]
    if not lacking:
        return caveat
    return f"; it was proved with {', and '.join(lacking)}, which the {noun} lacks{caveat}"


def _uncommitted(session: Session, plan: CommitPlan) -> set[str]:
    """Return what `git status` lists, without byproducts, caches, our logs and the delivery."""
    root = session.workspace.project.root
    gitlinks = (path for path, entry in plan.entries.items() if entry and entry.mode == GITLINK)
    paths = repository.uncommitted(root).difference(
        gitlinks, plan.entangled, session.state.progress.byproducts, logs_within(root)
    )
    return {path for path in paths if not unchecked_paths.is_cache(path)}


def _changed_outside_checkpoints(session: Session) -> list[str]:
    """Return the ignored paths that changed since the run began, without caches and our own."""
    if session.state.settings.worktree:
        return []  # `ignored_changes` has shown that the pass does not depend on a copy's
    root = session.workspace.root
    began_ns = int(session.state.start.at * 1e9)
    logs = logs_within(root)
    return [
        path
        for path in unchecked_paths.find(session.workspace.checkpoints, began_ns)
        if path not in logs and not session.folder.path.is_relative_to(root / path)
    ]


def commands_to_commit_inside(session: Session, plan: CommitPlan) -> Iterator[str]:
    """Yield the shell commands that commit the work in each nested repository, innermost first."""
    root = session.workspace.project.root
    if session.state.settings.branch and (patch := _patch_for_users_tree(session, plan)):
        yield _git(root, "apply", "--whitespace=nowarn", str(patch))
    for number, (folder, paths) in enumerate(plan.nested.items()):
        # `git add` refuses a path that is gone from the disk and the index. `commit` accepts it.
        present = [path for path in paths if os.path.lexists(session.workspace.root / path)]
        if present:
            pathspec = _pathspec(session.folder.path / f"to-add-{number}", folder, present)
            yield _git(root / folder, "add", "--force", *pathspec)
        pathspec = _pathspec(session.folder.path / f"to-commit-{number}", folder, paths)
        yield _git(root / folder, "commit", "-m", subject(session.state.contract.goal), *pathspec)
    for folder in plan.untracked_repositories:
        if folder in plan.entries:  # the others were added to the repository around them above
            yield _git(root, "add", "--", folder)


def _patch_for_users_tree(session: Session, plan: CommitPlan) -> Path | None:
    """Write the nested repositories' part of a copy's work as a patch, unless the user has it."""
    checkpoints, state = session.workspace.checkpoints, session.state
    home = state.delivery.home
    wanted = {path for paths in plan.nested.values() for path in paths}
    changes = checkpoints.changes(home, state.trees.work)
    entries = {change.path: change.after for change in changes if change.path in wanted}
    if not entries:
        return None
    patch = session.folder.path / "nested.patch"
    checkpoints.write_diff(home, checkpoints.compose(home, entries), patch, "--binary")
    return patch


def _pathspec(file: Path, folder: str, paths: Sequence[str]) -> list[str]:
    """Return git's arguments for `paths` from `folder`. A long list is written to `file`."""
    names = [path.removeprefix(f"{folder}/") for path in paths]
    if len(names) <= _MOST_PATHS_IN_A_COMMAND:
        return ["--", *names]
    file.write_bytes(joined(names))
    return [f"--pathspec-from-file={file}", "--pathspec-file-nul"]


def _git(directory: Path, *arguments: str) -> str:
    return shlex.join(["git", "-C", str(directory), *arguments])
