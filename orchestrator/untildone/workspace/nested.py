"""Submodules and other repositories inside a tree. Checkpoints hold their files like any others."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from untildone.system import git
from untildone.workspace.objects import GITLINK, Entry, parents_of


def is_repository(folder: Path) -> bool:
    """Whether `folder` is the top of a repository, and no link to one."""
    return os.path.lexists(folder / ".git") and not folder.is_symlink()


def repository_of(root: Path, path: str) -> str:
    """Return the folder of the innermost nested repository that holds `path`, or ""."""
    folders = reversed(parents_of(path.rstrip("/")))
    return next((folder for folder in folders if is_repository(root / folder)), "")


def tracked_among(root: Path, paths: Iterable[str]) -> list[str]:
    """Return the files that their own repository tracks, among `paths` and the folders in it.

    A folder ends in `/`. A tracked submodule stands for the files that it tracks.
    """
    by_repository = defaultdict(list)
    for path in paths:
        repository = repository_of(root, path)
        prefix = f"{repository}/" if repository else ""
        by_repository[prefix].append(path.removeprefix(prefix))
    tracked: list[str] = []
    for prefix, inside in by_repository.items():
        inside += [path[:-1] for path in inside if path.endswith("/")]  # how git lists a submodule
        tracked += (prefix + path for path in git.tracked_among(root / prefix, inside))
    return _with_submodules_expanded(root, tracked)


def clean_gitlinks(root: Path, folders: Iterable[str]) -> dict[str, Entry]:
    """Return the commit of each outermost repository among `folders` that has no other change."""
    gitlinks = {}
    for folder in folders:
        commit = git.head(root / folder)
        is_clean = not git.ask(root / folder, "status", "--porcelain")
        if commit and is_clean and not repository_of(root, folder):
            gitlinks[folder] = Entry(GITLINK, commit)
    return gitlinks


def _with_submodules_expanded(root: Path, paths: list[str]) -> list[str]:
    files = []
    for path in paths:
        if is_repository(root / path):
            inside = git.ask(root / path, "ls-files", "-z").split("\0")[:-1]
            files += _with_submodules_expanded(root, [f"{path}/{name}" for name in inside])
        else:
            files.append(path)
    return files
