"""Separate copies of a tree, made from checkpoints so that the user's repository gets no ref."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from untildone.store.folders import Project
from untildone.system import git
from untildone.system.paths import private_dir
from untildone.workspace import nested, unchecked_paths, writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.editable_installs import environment_for_copy
from untildone.workspace.workspace import Workspace

_READY = "ready"


def copy_of(project: Project, name: str, subdir: str) -> Workspace:
    """Return the workspace of the copy called `name`, which `fill` makes."""
    root = project.path / "copies" / name / (project.root.name or "tree")
    checkpoints = Checkpoints(project.shadow, root, f"index-{name}")
    return Workspace(project, checkpoints, subdir, environment_for_copy(project.root, root))


def is_ready(copy: Workspace) -> bool:
    """Whether the copy is whole and set up, and matches the run's state."""
    return (copy.root.parent / _READY).exists() and copy.root.is_dir()


def mark_ready(copy: Workspace) -> None:
    (copy.root.parent / _READY).touch()


def mark_stale(copy: Workspace) -> None:
    """Have the copy made again before its next use."""
    (copy.root.parent / _READY).unlink(missing_ok=True)


def fill(
    copy: Workspace, tree: str, share: Iterable[str], duplicate: Iterable[str], head: str = ""
) -> None:
    """Make the copy from the checkpoint `tree`.

    `share` and `duplicate` are globs for ignored paths of the original, to link and to copy.
    `head` is the commit that git shows in the copy, if not the original's.
    """
    remove(copy)
    original = copy.project.root
    private_dir(copy.root)
    repositories = Checkpoints(copy.project.shadow, original).inventory().repositories
    for folder in ("", *sorted(repositories)):
        if not folder or copy.checkpoints.entries(tree, f"{folder}/"):
            lend_history(original / folder, copy.root / folder, "" if folder else head)
    linked = matches(original, copy.subdir, share)
    copied = matches(original, copy.subdir, duplicate)
    copy.checkpoints.prepare(also_ignore=[*linked, *copied])
    writer.fill(copy.checkpoints, tree)
    copy.cwd.mkdir(parents=True, exist_ok=True)
    for path in (*linked, *copied):
        _bring(copy, path, as_link=path in linked)


def changed_unseen(copy: Workspace, duplicate: Iterable[str]) -> list[str]:
    """Return the paths that have changed since the copy was made, and are in no checkpoint.

    The `.git` of a repository that was made in the copy is one of them.
    """
    if not is_ready(copy):
        return []
    copied = matches(copy.project.root, copy.subdir, duplicate)
    gone = [path for path in copied if not os.path.lexists(copy.root / path)]
    made_at = (copy.root.parent / _READY).stat().st_mtime_ns
    histories = [
        f"{folder}/.git"
        for folder in sorted(copy.checkpoints.inventory().repositories)
        if nested.is_repository(copy.root / folder)
        and not nested.is_repository(copy.project.root / folder)
    ]
    return unchecked_paths.find(copy.checkpoints, made_at) + gone + histories


def remove(copy: Workspace) -> None:
    """Delete the copy. Its checkpoints stay."""
    mark_stale(copy)
    remove_folder(copy.root.parent)
    writer.abandon(copy.checkpoints)
    copy.checkpoints.discard()


def remove_folder(folder: Path) -> None:
    """Delete a folder in the state folder, as far as possible."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # some tools, Go among them, leave folders read-only
        for parent, _, _ in os.walk(folder):
            with contextlib.suppress(OSError):
                os.chmod(parent, stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def lend_history(original: Path, copy: Path, head: str = "", *, shared: bool = True) -> None:
    """Give the copy a repository of its own, so that git works there. It has no remote."""
    if not nested.is_repository(original):
        return
    copy.mkdir(parents=True, exist_ok=True)
    how = "--shared" if shared else "--no-hardlinks"
    clone = ("clone", "-q", how, "--no-checkout", "--template=", str(original), ".")
    if git.call(*clone, cwd=copy).returncode:
        return
    git.call("config", "--remove-section", "remote.origin", cwd=copy)
    if head:  # no ref holds it, and the clone of a shallow repository has borrowed nothing
        objects = git.read(original, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (private_dir(copy / ".git/objects/info") / "alternates").write_bytes(os.fsencode(objects))
        git.call("update-ref", "--no-deref", "HEAD", head, cwd=copy)
    git.call("read-tree", "HEAD", cwd=copy)
    excludes = original / ".git/info/exclude"
    if excludes.is_file():
        shutil.copyfile(excludes, private_dir(copy / ".git/info") / "exclude")


def matches(original: Path, subdir: str, patterns: Iterable[str]) -> list[str]:
    """Return the paths from the root that the globs of --share or --copy match."""
    found = (path for pattern in patterns for path in (original / subdir).glob(pattern.rstrip("/")))
    names = (os.path.relpath(path, original) for path in found)
    return [name for name in names if not name.startswith("..")]


def _bring(copy: Workspace, path: str, as_link: bool) -> None:
    """Link or copy `path` from the original. A nested repository gets only what its copy lacks."""
    original = copy.project.root
    source, target = original / path, copy.root / path
    if not Path(os.path.realpath(target.parent)).is_relative_to(copy.root):
        return  # a link leads out of the copy, and nothing is written through it
    if os.path.lexists(target):
        is_nested = nested.is_repository(source) or nested.repository_of(original, path)
        if is_nested and target.is_dir() and not target.is_symlink() and source.is_dir():
            for name in os.listdir(source):
                if name != ".git":
                    _bring(copy, f"{path}/{name}", as_link)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if as_link:
        _link(source, target, original, copy.root)
    elif source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target)


def _link(source: Path, target: Path, original: Path, root: Path) -> None:
    """Link to the original. A workspace's own packages in node_modules must be the copy's."""
    real = source.resolve()
    if source.is_symlink() and real.is_relative_to(original) and "node_modules" not in real.parts:
        is_own_package = "node_modules" in source.parts
        target.symlink_to(root / real.relative_to(original) if is_own_package else source)
    elif source.is_dir() and (source.name == "node_modules" or source.name.startswith("@")):
        target.mkdir()
        for child in source.iterdir():
            _link(child, target / child.name, original, root)
    else:
        target.symlink_to(source)
