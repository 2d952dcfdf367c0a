"""Turning a run's own changes into a commit, without the work that the user had not committed."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from untildone.system import git
from untildone.system.checkpoints import GITLINK, Change, Checkpoints, Entry
from untildone.system.merging import merge_text

_NO_OBJECT = "0" * 40


@dataclass
class OwnChanges:
    """Entries of the user's repository."""

    entries: dict[str, Entry | None] = field(default_factory=dict)
    entangled: dict[str, Entry | None] = field(default_factory=dict)  # these hold uncommitted work of the user's too


def own_changes(root: Path, checkpoints: Checkpoints, changes: Iterable[Change], heads: Iterable[str]) -> OwnChanges:
    """`heads` are the commits that the user stood on during the run, the latest last."""
    committed = [listing(root, head) for head in heads]
    own = OwnChanges()
    for path, before, after in changes:
        if any(entry and entry.mode == GITLINK for entry in (before, after)):
            continue
        old, new = (_import(root, path, entry, checkpoints) for entry in (before, after))
        versions = [files.get(path) for files in committed]
        if any((version and version.blob) == (old and old.blob) for version in versions):
            own.entries[path] = new
        elif merged := _merge(root, old, versions[-1], new):
            own.entries[path] = merged
        elif new or versions[-1]:
            own.entangled[path] = new
    return own


def listing(root: Path, commit: str) -> dict[str, Entry]:
    lines = git.ask(root, "ls-tree", "-r", "-z", commit).split("\0")[:-1] if commit else []
    return {path: Entry(*header.split()[::2]) for header, _, path in (line.partition("\t") for line in lines)}


def stage(root: Path, index: Path, parent: str, entries: Mapping[str, Entry | None]) -> str:
    """Fill `index`, which is not the user's, with `parent` and `entries`. Returns its tree."""
    env = {"GIT_INDEX_FILE": str(index)}
    index.unlink(missing_ok=True)
    git.output(git.call("read-tree", parent or "--empty", cwd=root, env=env))
    _update_index(root, entries, env)
    return git.output(git.call("write-tree", cwd=root, env=env)).decode().strip()


def follow_commit(root: Path, parent: str, paths: Iterable[str]) -> None:
    """Bring the user's index up to the new HEAD for `paths`, keeping what they had staged."""
    before, after = listing(root, parent), listing(root, "HEAD")
    lines = (line.partition("\t") for line in git.ask(root, "ls-files", "--stage", "-z").split("\0")[:-1])
    staged = {path: Entry(*header.split()[:2]) for header, _, path in lines}
    entries = {}
    for path in paths:
        if staged.get(path) == before.get(path):
            entries[path] = after.get(path)
        elif merged := _merge(root, before.get(path), staged.get(path), after.get(path)):
            entries[path] = merged
    _update_index(root, entries, {})


def _update_index(root: Path, entries: Mapping[str, Entry | None], env: Mapping[str, str]) -> None:
    removals_first = sorted(entries.items(), key=lambda item: item[1] is not None)
    lines = (f"{e.mode} {e.blob}\t{path}\0" if e else f"0 {_NO_OBJECT}\t{path}\0" for path, e in removals_first)
    git.output(git.call("update-index", "-z", "--index-info", cwd=root, env=env, stdin=os.fsencode("".join(lines))))


def _import(root: Path, path: str, entry: Entry | None, checkpoints: Checkpoints) -> Entry | None:
    """Through the user's filters, as `git add` would."""
    if entry is None:
        return None
    filters = "--no-filters" if entry.mode == "120000" else f"--path={path}"
    return Entry(entry.mode, _store(root, checkpoints.read(entry), filters))


def _store(root: Path, content: bytes, filters: str = "--no-filters") -> str:
    return git.output(git.call("hash-object", "-w", "--stdin", filters, cwd=root, stdin=content)).decode().strip()


def _merge(root: Path, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
    if not (base and ours and theirs):
        return None
    text = merge_text(*(git.output(git.call("cat-file", "blob", e.blob, cwd=root)) for e in (base, ours, theirs)))
    return None if text is None else Entry(theirs.mode, _store(root, text))
