"""Isolated copies of a tree. They are made from checkpoints, so the user's repository gets no worktree or ref."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from untildone.store.folders import Project
from untildone.system import git
from untildone.system.paths import private_dir
from untildone.workspace import unchecked_paths
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.editable_installs import environment_for_copy
from untildone.workspace.workspace import Workspace

_READY = "ready"


def copy_of(project: Project, name: str, subdir: str) -> Workspace:
    """Where the copy called `name` is, or will be once `fill` has made it."""
    root = project.path / "copies" / name / (project.root.name or "tree")
    checkpoints = Checkpoints(project.shadow, root, f"index-{name}")
    return Workspace(project, checkpoints, subdir, environment_for_copy(project.root, root))


def is_ready(copy: Workspace) -> bool:
    return (copy.root.parent / _READY).exists() and copy.root.is_dir()


def mark_ready(copy: Workspace) -> None:
    (copy.root.parent / _READY).touch()


def mark_stale(copy: Workspace) -> None:
    (copy.root.parent / _READY).unlink(missing_ok=True)


def fill(copy: Workspace, tree: str, share: Iterable[str], duplicate: Iterable[str]) -> None:
    """`share` and `duplicate` are ignored paths of the original, from its working folder; globs are expanded."""
    remove(copy)
    original = copy.project.root
    private_dir(copy.root)
    _lend_history(original, copy.root)
    linked, copied = (_matches(original, copy.subdir, patterns) for patterns in (share, duplicate))
    copy.checkpoints.prepare(also_ignore=[*linked, *copied])
    copy.checkpoints.fill(tree)
    copy.cwd.mkdir(parents=True, exist_ok=True)
    for path in (*linked, *copied):
        source, target = original / path, copy.root / path
        with contextlib.suppress(OSError):  # a submodule leaves an empty folder
            target.rmdir()
        if os.path.lexists(target):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if path in linked:
            _link(source, target, original, copy.root)
        elif source.is_dir():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target)


def changed_unseen(copy: Workspace, duplicate: Iterable[str]) -> list[str]:
    """What has changed since the copy was made, and is in no checkpoint."""
    if not is_ready(copy):
        return []
    gone = [
        path
        for path in _matches(copy.project.root, copy.subdir, duplicate)
        if not os.path.lexists(copy.root / path)
    ]
    return (
        unchecked_paths.find(copy.checkpoints, (copy.root.parent / _READY).stat().st_mtime_ns)
        + gone
    )


def remove(copy: Workspace) -> None:
    mark_stale(copy)
    remove_folder(copy.root.parent)
    copy.checkpoints.discard()


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # some tools, Go among them, leave folders read-only
        for parent, _, _ in os.walk(folder):
            with contextlib.suppress(OSError):
                os.chmod(parent, stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def _lend_history(original: Path, root: Path) -> None:
    """A repository of its own, so that the agent's git commands work. It has no remote to push to."""
    if not (original / ".git").exists():
        return
    if not git.call(
        "clone", "-q", "--shared", "--no-checkout", "--template=", str(original), ".", cwd=root
    ).returncode:
        git.call("config", "--remove-section", "remote.origin", cwd=root)
        git.call("read-tree", "HEAD", cwd=root)
        if (excludes := original / ".git/info/exclude").is_file():
            shutil.copyfile(excludes, private_dir(root / ".git/info") / "exclude")


def _matches(original: Path, subdir: str, patterns: Iterable[str]) -> list[str]:
    found = (path for pattern in patterns for path in (original / subdir).glob(pattern.rstrip("/")))
    return [
        name for path in found if not (name := os.path.relpath(path, original)).startswith("..")
    ]


def _link(source: Path, target: Path, original: Path, root: Path) -> None:
    """A link to the original, but for a workspace's own packages in node_modules, which must be the copy's."""
    if (
        source.is_symlink()
        and (real := source.resolve()).is_relative_to(original)
        and "node_modules" not in real.parts
    ):
        target.symlink_to(
            root / real.relative_to(original) if "node_modules" in source.parts else source
        )
    elif source.is_dir() and (source.name == "node_modules" or source.name.startswith("@")):
        target.mkdir()
        for child in source.iterdir():
            _link(child, target / child.name, original, root)
    else:
        target.symlink_to(source)
