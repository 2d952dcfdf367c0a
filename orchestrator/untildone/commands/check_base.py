"""The tree as it was where a branch began, as a checkpoint. The user's repository is only read."""

import os
from collections.abc import Iterable
from pathlib import Path

from untildone.errors import Invalid
from untildone.system import git
from untildone.workspace import commits
from untildone.workspace.checkpoints import GITLINK, Checkpoints, Entry


def merge_base(root: Path, ref: str) -> str:
    if not git.head(root):
        raise Invalid(
            "--base needs a git repository with a commit.",
            "Leave it out to check the tree as it is.",
        )
    if not (
        commit := git.ask(
            root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
        )
    ):
        raise Invalid(
            f"--base: git knows no commit called {ref!r}.",
            "Correct the name, or fetch that branch.",
        )
    if not (base := git.ask(root, "merge-base", commit, "HEAD")):
        remedy = "In a shallow clone, fetch the history first: `git fetch --unshallow`."
        raise Invalid(f"--base: {ref} and HEAD have no commit in common.", remedy)
    return base


def checkpoint_at(commit: str, checkpoints: Checkpoints, disk: str, scratch: Path) -> str:
    """`disk` with the files of `commit`. Ignored files that git does not track are on no branch, so they stay."""
    then, now = commits.listing(checkpoints.root, commit), checkpoints.entries(disk)
    on_the_branch = git.ask(
        checkpoints.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    added = set(on_the_branch.split("\0")).intersection(now).difference(then)
    differing = [
        path
        for path, entry in then.items()
        if entry.mode != GITLINK and entry != now.get(path) and path not in checkpoints.skipped
    ]
    originals = _checked_out(commit, differing, checkpoints, scratch)
    return checkpoints.compose(disk, {**dict.fromkeys(added), **originals})


def _checked_out(
    commit: str, paths: Iterable[str], checkpoints: Checkpoints, scratch: Path
) -> dict[str, Entry]:
    """Through the user's filters and line endings, so that they compare with the files on disk."""
    index, folder = scratch / "base.index", scratch / "base"
    folder.mkdir()
    commits.stage(checkpoints.root, index, commit, {})
    listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
    checkout = ("checkout-index", f"--prefix={folder}/", "-z", "--stdin")
    git.output(
        git.call(*checkout, cwd=checkpoints.root, env={"GIT_INDEX_FILE": str(index)}, stdin=listing)
    )
    copy = Checkpoints(checkpoints.git_dir, folder, "index-of-base")
    try:
        copy.git("update-index", "--add", "-z", "--stdin", stdin=listing)
        return copy.entries(copy.git("write-tree").decode().strip())
    finally:
        copy.discard()
