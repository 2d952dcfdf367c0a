"""Git's index: a scratch one to commit from, and the user's, which must follow that commit."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.git_add import merge_entries
from untildone.workspace.objects import Entries, Entry

# A scratch index is one plain file, and trusts nothing that is cached about the disk.
_SCRATCH_SETTINGS = ("core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "core.ignoreStat")


@dataclass
class Index:
    """The content of an index."""

    entries: dict[str, Entry] = field(default_factory=dict)
    skip_worktree: set[str] = field(default_factory=set)
    assume_unchanged: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, root: Path, file: Path | None = None) -> "Index":
        """Read the index in `file`, or else the user's."""
        env = {"GIT_INDEX_FILE": str(file)} if file else None
        listed = git.output(git.call("ls-files", "--stage", "-v", "-z", cwd=root, env=env))
        index = cls()
        for line in os.fsdecode(listed).split("\0")[:-1]:
            header, _, path = line.partition("\t")
            tag, mode, blob, _ = header.split()
            index.entries[path] = Entry(mode, blob)
            if tag.upper() == "S":
                index.skip_worktree.add(path)
            if tag.islower():
                index.assume_unchanged.add(path)
        return index

    def hides(self, path: str) -> bool:
        """Whether the user told git to overlook changes to this file."""
        return path in self.skip_worktree or path in self.assume_unchanged


class ScratchIndex:
    """An index of ours for the user's repository."""

    def __init__(self, root: Path, file: Path) -> None:
        self.root = root
        self.file = file

    def fill(self, parent: str, entries: Entries) -> None:
        """Make it hold the commit `parent` with `entries` applied."""
        self.file.unlink(missing_ok=True)
        self.git("read-tree", parent or "--empty")
        if entries:
            self.git("update-index", "-z", "--index-info", stdin=_index_info(self.root, entries))

    def write_tree(self) -> str:
        return self.git("write-tree").decode().strip()

    def copy_flags(self, users: Index) -> None:
        """Hide from hooks what the user's index hides, such as files outside a sparse checkout."""
        if not (users.skip_worktree or users.assume_unchanged):
            return
        present = Index.read(self.root, self.file).entries.keys()
        for option, paths in _flags(users):
            self.git("update-index", option, "-z", "--stdin", stdin=joined(present & paths))

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        settings = [word for name in _SCRATCH_SETTINGS for word in ("-c", f"{name}=false")]
        env = {"GIT_INDEX_FILE": str(self.file)}
        return git.output(git.call(*settings, *arguments, cwd=self.root, env=env, stdin=stdin))


class IndexUpdate:
    """Takes the user's index from the commit `parent` to `tree`, keeping what they have staged."""

    def __init__(self, root: Path, parent: str, tree: str) -> None:
        self._root = root
        self.before = Index.read(root)
        self._forward: dict[str, Entry | None] = {}
        committed = repository.listing(root, parent)
        for path, entry in repository.differing(committed, repository.listing(root, tree)).items():
            staged = self.before.entries.get(path)
            # The run made any new file, so what is staged for one is the agent's earlier draft.
            if staged == committed.get(path) or path not in committed:
                self._forward[path] = entry
            elif merged := merge_entries(root, committed[path], staged, entry):
                self._forward[path] = merged
        self._intended = self._intended_to_add(self._forward.keys() - committed.keys())

    def command(self) -> tuple[list[str], bytes]:
        """Return the arguments and the input of the one git command that makes the update."""
        return self._command(self._forward)

    def undo(self) -> None:
        """Put back the entries that the update changed, if it was made."""
        now = Index.read(self._root).entries
        updated = [path for path, entry in self._forward.items() if now.get(path) == entry]
        back = {path: self.before.entries.get(path) for path in updated}
        back = {path: entry for path, entry in back.items() if entry != now.get(path)}
        if not back:
            return
        intended = self._intended & back.keys()
        arguments, stdin = self._command(back | dict.fromkeys(intended))
        git.output(git.call(*arguments, cwd=self._root, stdin=stdin))
        if intended:
            add = ("add", "--intent-to-add", "-f", "--pathspec-from-file=-", "--pathspec-file-nul")
            git.call("--literal-pathspecs", *add, cwd=self._root, stdin=joined(intended))

    def _command(self, entries: Entries) -> tuple[list[str], bytes]:
        """Replacing an entry clears its flags, so the same command sets them again."""
        flagged = {
            path: entry for path, entry in entries.items() if entry and self.before.hides(path)
        }
        arguments = ["update-index", "--add"]
        for path, entry in flagged.items():
            arguments += ["--cacheinfo", f"{entry.mode},{entry.blob},{path}"]
        for option, paths in _flags(self.before):
            arguments += [option, *(f"./{path}" for path in flagged if path in paths)]
        others = {path: entry for path, entry in entries.items() if path not in flagged}
        return [*arguments, "-z", "--index-info"], _index_info(self._root, others)

    def _intended_to_add(self, new_paths: set[str]) -> set[str]:
        """Return those of `new_paths` that were marked with `git add --intent-to-add`."""
        if new_paths.isdisjoint(self.before.entries):
            return set()
        added = git.read(self._root, "diff-files", "--name-only", "-z", "--diff-filter=A")
        return new_paths.intersection(added.split("\0"))


def joined(paths: Iterable[str]) -> bytes:
    """Return `paths` as git's `-z --stdin` reads them."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _flags(index: Index) -> list[tuple[str, set[str]]]:
    # In this order: once `update-index` has seen --assume-unchanged, it sets only that.
    flags = [
        ("--skip-worktree", index.skip_worktree),
        ("--assume-unchanged", index.assume_unchanged),
    ]
    return [(option, paths) for option, paths in flags if paths]


def _index_info(root: Path, entries: Entries) -> bytes:
    """Return `entries` as `git update-index -z --index-info` reads them, removals first."""
    removed = [path for path, entry in entries.items() if entry is None]
    is_sha256 = bool(removed) and git.read(root, "rev-parse", "--show-object-format") == "sha256"
    no_object = "0" * (64 if is_sha256 else 40)
    lines = [f"0 {no_object}\t{path}" for path in removed]
    lines += [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
    return joined(lines)
