"""Read-only questions about the commits, branches and status of the user's repository.

An `Entry` here holds an id of that repository. Checkpoints always use SHA-1 and it may not, so an
entry of one is never compared with an entry of the other.
"""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from untildone.system import git
from untildone.workspace.nested import is_repository
from untildone.workspace.objects import Entries, Entry, parents_of


class Unfinished(NamedTuple):
    """A state of the repository in which a commit would interfere with what the user is doing."""

    cause: str
    fix: str


def unfinished_operation(root: Path) -> Unfinished | None:
    """Return the merge, rebase or similar operation that is in progress in this work tree."""
    git_dir = Path(git.read(root, "rev-parse", "--absolute-git-dir"))
    if (git_dir / "BISECT_START").exists():
        return Unfinished("a bisect is in progress", "End it with `git bisect reset`")
    if command := _interrupted_command(root, git_dir):
        name = "`git am`" if command == "am" else f"a {command}"
        fix = f"Finish it with `git {command} --continue`, or abort it"
        return Unfinished(f"{name} is in progress", fix)
    if git.read(root, "ls-files", "--unmerged"):
        fix = "Resolve the conflicts that `git status` lists and `git add` those files"
        return Unfinished("git's index has unresolved conflicts", fix)
    return None


def _interrupted_command(root: Path, git_dir: Path) -> str:
    if (git_dir / "rebase-apply/applying").exists():
        return "am"
    if (git_dir / "rebase-apply").exists() or (git_dir / "rebase-merge").exists():
        return "rebase"
    if (git_dir / "MERGE_HEAD").exists():
        return "merge"
    for command, ref in (("cherry-pick", "CHERRY_PICK_HEAD"), ("revert", "REVERT_HEAD")):
        if git.ask(root, "rev-parse", "--verify", "--quiet", ref):  # with reftable it is no file
            return command
    remaining_steps = git_dir / "sequencer/todo"  # all that is left between two commits of a series
    if remaining_steps.exists():
        return "revert" if remaining_steps.read_bytes().startswith(b"revert") else "cherry-pick"
    return ""


def tip(root: Path, branch: str) -> str:
    """Return the commit that `branch` points at, or "" if there is no such branch."""
    return git.ask(root, "rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")


def holds(root: Path, history: str, commit: str) -> bool:
    """Whether `commit` is `history` or one of its ancestors."""
    if not (history and commit):
        return False
    return git.call("merge-base", "--is-ancestor", commit, history, cwd=root).returncode == 0


def ancestry(root: Path, history: str, since: str) -> Callable[[str], bool]:
    """Return `holds` for one history. One call of git answers for all commits after `since`."""
    newer = set()
    if history and history != since:
        older = (f"^{since}",) if since else ()
        newer = set(git.ask(root, "rev-list", history, *older, "--").split())
    return lambda commit: commit in newer or holds(root, history, commit)


def body(root: Path, commit: str) -> str:
    """Return a commit's message without its subject."""
    return git.read(root, "rev-list", "-1", "--format=%b", commit, "--").partition("\n")[2]


def checked_out_in(root: Path, branch: str) -> str:
    """Return the work tree that has `branch` checked out, or ""."""
    return git.read(root, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")


def conflicting_branch(root: Path, name: str) -> str | None:
    """Return a branch that rules out `name`, as `x` rules out `x/y` and the reverse."""
    branches = git.read(root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    for other in branches.splitlines():
        if name.startswith(f"{other}/") or other.startswith(f"{name}/"):
            return other
    return None


def uncommitted(root: Path) -> set[str]:
    """Return the paths that `git status` lists. For a submodule, those that it lists inside."""
    options = ("--no-renames", "--untracked-files=normal", "--ignore-submodules=none")
    paths = set()
    for line in git.read(root, "status", "--porcelain", "-z", *options).split("\0")[:-1]:
        path = line[3:]
        is_submodule = not path.endswith("/") and is_repository(root / path)
        inside = uncommitted(root / path) if is_submodule else set()
        paths |= {f"{path}/{name}" for name in inside} or {path}
    return paths


def committed_among(root: Path, paths: Collection[str]) -> set[str]:
    """Return the `paths` that `git status` does not list, by themselves or through a folder."""
    listed = {path.rstrip("/") for path in uncommitted(root)}
    return {path for path in paths if listed.isdisjoint([path, *parents_of(path)])}


def ignored_among(root: Path, paths: Collection[str], work_tree: Path) -> set[str]:
    """Return the untracked `paths` that git ignores, by the rules in `work_tree`."""
    if not paths:
        return set()
    names = b"".join(os.fsencode(f"./{path}\0") for path in paths)  # `./`: a `:` is no magic
    env = using_work_tree(root, work_tree)
    done = git.call("check-ignore", "-z", "--stdin", cwd=work_tree, env=env, stdin=names)
    if done.returncode == 1:  # none is ignored
        return set()
    return {name.removeprefix("./") for name in os.fsdecode(git.output(done)).split("\0")[:-1]}


def using_work_tree(root: Path, work_tree: Path) -> dict[str, str]:
    """Return the variables that make git use the repository at `root` with other files."""
    if work_tree == root:
        return {}
    git_dir = git.read(root, "rev-parse", "--absolute-git-dir")
    return {"GIT_DIR": git_dir, "GIT_WORK_TREE": str(work_tree)}


def listing(root: Path, commit: str) -> dict[str, Entry]:
    """Return every file and gitlink of a commit or tree. The commit "" has none."""
    if not commit:
        return {}
    files = {}
    for line in git.read(root, "ls-tree", "-r", "-z", commit).split("\0")[:-1]:
        header, _, path = line.partition("\t")
        mode, _, blob = header.split()
        files[path] = Entry(mode, blob)
    return files


def has_all(root: Path, commit: str, entries: Entries) -> bool:
    """Whether `commit` has each of `entries`, and lacks those that are None."""
    files = listing(root, commit)
    return all(files.get(path) == entry for path, entry in entries.items())


def differing(before: Mapping[str, Entry], after: Mapping[str, Entry]) -> dict[str, Entry | None]:
    """Return the entries that turn one listing into another."""
    return {
        path: after.get(path)
        for path in before.keys() | after.keys()
        if before.get(path) != after.get(path)
    }
