"""For `check --base`: the tree as it was where a branch began. The repository is only read."""

import os
import shlex
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from untildone.errors import Invalid
from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.git_index import Index, ScratchIndex, joined
from untildone.workspace.nested import is_repository
from untildone.workspace.objects import GITLINK, Entry


def merge_base(root: Path, ref: str) -> str:
    """Return the commit at which HEAD left `ref`."""
    cause = "--base needs a git repository with a commit."
    remedy = "Leave it out to check the tree as it is."
    if not git.head(root):
        git.require_repository(root, cause, remedy)
        raise Invalid(cause, remedy)
    commit = _commit_named(root, ref)
    if not commit:
        raise Invalid(
            f"--base: git knows no commit called {ref!r}.",
            "Correct the name, or fetch that branch.",
        )
    done = git.call("merge-base", commit, "HEAD", cwd=root)
    if done.returncode == 1 and not done.stderr:
        remedy = "In a shallow clone, fetch the history first: `git fetch --unshallow`."
        raise Invalid(f"--base: {ref} and HEAD have no commit in common.", remedy)
    return git.output(done).decode().strip()


def checkpoint_at(commit: str, checkpoints: Checkpoints, disk: str, scratch: Path) -> str:
    """Return the checkpoint `disk` with the files of `commit`, also those in its submodules.

    Ignored files that git does not track are on no branch, so they stay as they are.
    """
    base = _BaseTree(checkpoints, disk, scratch)
    base.compare("", commit)
    return checkpoints.compose(disk, dict.fromkeys(base.added) | base.stored_originals())


class _BaseTree:
    """Collects how the disk differs from the base, one repository at a time."""

    def __init__(self, checkpoints: Checkpoints, disk: str, scratch: Path) -> None:
        self._checkpoints = checkpoints
        self._on_disk = checkpoints.entries(disk).keys()
        self._scratch = scratch
        self._folder = scratch / "base"  # the originals are checked out here
        self._originals: list[str] = []
        self.added: set[str] = set()

    def compare(self, prefix: str, commit: str) -> None:
        """Compare the repository in the folder `prefix` ("" or ending in `/`) with `commit`."""
        root = self._checkpoints.root / prefix
        then = repository.listing(root, commit)
        submodules = {path: entry.blob for path, entry in then.items() if entry.mode == GITLINK}
        users = Index.read(root)
        untracked = git.read(root, "ls-files", "-z", "--others", "--exclude-standard")
        for path in {*users.entries, *untracked.split("\0")[:-1]}:
            self._note_if_added(prefix, path.removesuffix("/"), then)

        index = self._index_of(root, commit)
        changed = set(_differing_from_disk(index))
        # On a case-insensitive disk, a file still seems to be there after its case is changed.
        added = {path.lower() for path in self.added}
        changed.update(path for path in then if (prefix + path).lower() in added)
        changed.update(path for path in then if prefix + path not in self._on_disk)  # ignored here
        changed -= _outside_sparse_checkout(root, then, users)
        self._check_out(index, prefix, changed.difference(submodules))

        for path, old_commit in submodules.items():
            if is_repository(root / path):
                _require_commit(root / path, prefix + path, old_commit)
                self.compare(f"{prefix}{path}/", old_commit)
            elif path not in users.entries:
                self._restore_removed(root, prefix, path, old_commit)

    def stored_originals(self) -> dict[str, Entry]:
        """Store the originals that were checked out, and return their entries."""
        if not self._originals:
            return {}
        copy = Checkpoints(
            self._checkpoints.git_dir, self._folder, f"index-of-{self._scratch.name}"
        )
        try:
            copy.git("update-index", "--add", "-z", "--stdin", stdin=joined(self._originals))
            return copy.entries(copy.git("write-tree").decode().strip())
        finally:
            copy.discard()

    def _note_if_added(self, prefix: str, path: str, then: Collection[str]) -> None:
        full_path = prefix + path
        if path in then:
            return
        if full_path in self._on_disk:
            self.added.add(full_path)
        elif is_repository(self._checkpoints.root / full_path):
            inside = (file for file in self._on_disk if file.startswith(f"{full_path}/"))
            self.added.update(file for file in inside if file.removeprefix(prefix) not in then)

    def _restore_removed(self, root: Path, prefix: str, path: str, commit: str) -> None:
        """Check out a submodule that the branch removed, if git still has its repository."""
        git_dir = root / git.read(root, "rev-parse", "--git-path", f"modules/{path}")
        if not git_dir.is_dir():
            return
        # Its own work tree is gone, so an empty repository borrows its objects.
        stand_in = Path(tempfile.mkdtemp(dir=self._scratch))
        object_format = git.read(root, "rev-parse", "--show-object-format")
        git.read(stand_in, "init", "--quiet", "--template=", f"--object-format={object_format}")
        (stand_in / ".git/objects/info/alternates").write_bytes(os.fsencode(git_dir / "objects"))
        if _commit_named(stand_in, commit):
            then = repository.listing(stand_in, commit)
            files = [name for name, entry in then.items() if entry.mode != GITLINK]
            self._check_out(self._index_of(stand_in, commit), f"{prefix}{path}/", files)

    def _index_of(self, root: Path, commit: str) -> ScratchIndex:
        index = ScratchIndex(root, self._scratch / "base.index")
        index.fill(commit, {})
        return index

    def _check_out(self, index: ScratchIndex, prefix: str, paths: Collection[str]) -> None:
        """Write `paths` through the user's filters, so that they compare with the files on disk."""
        paths = [path for path in paths if prefix + path not in self._checkpoints.skipped]
        target = f"--prefix={self._folder}/{prefix}"
        index.git("checkout-index", target, "-z", "--stdin", stdin=joined(paths))
        self._originals += [prefix + path for path in paths]


def _differing_from_disk(index: ScratchIndex) -> list[str]:
    """Return the files that git finds changed. A new index has no cached times, so it reads all."""
    index.git("update-index", "-q", "--ignore-submodules", "--refresh")
    changed = index.git("diff-files", "--name-only", "-z", "--ignore-submodules")
    return os.fsdecode(changed).split("\0")[:-1]


def _outside_sparse_checkout(root: Path, then: Mapping[str, Entry], users: Index) -> set[str]:
    """Return the files that are unchanged since the base, and missing only for that reason."""
    if not git.is_enabled(root, "core.sparseCheckout", default=False):
        return set()
    unchanged = (path for path in users.skip_worktree if users.entries[path] == then.get(path))
    return {path for path in unchanged if not os.path.lexists(root / path)}


def _require_commit(submodule: Path, name: str, commit: str) -> None:
    if not _commit_named(submodule, commit):
        raise Invalid(
            f"--base: the submodule {name} lacks {commit[:10]}, its commit at the base.",
            f"Fetch it: `git -C {shlex.quote(str(submodule))} fetch origin {commit}`.",
        )


def _commit_named(root: Path, ref: str) -> str:
    return git.ask(
        root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
    )
