"""Turning a run's own changes into a commit, without the work that the user had not committed."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from untildone.system import git
from untildone.workspace.checkpoints import GITLINK, SYMLINK, Change, Checkpoints, Entry
from untildone.workspace.merging import merge_text

_NO_OBJECT = "0" * 40


@dataclass
class OwnChanges:
    """Entries of the user's repository."""

    entries: dict[str, Entry | None] = field(default_factory=dict)
    entangled: dict[str, Entry | None] = field(
        default_factory=dict
    )  # these hold uncommitted work of the user's too


def own_changes(
    root: Path,
    checkpoints: Checkpoints,
    changes: Iterable[Change],
    heads: Iterable[str],
    mixed: Collection[str],
) -> OwnChanges:
    """What the last of `heads`, the commits that the user stood on during the run, lacks of `changes`.

    In `mixed` paths, the change is partly the user's.
    """
    committed = [listing(root, head) for head in heads]
    own = OwnChanges()
    for path, before, after in changes:
        if any(entry and entry.mode == GITLINK for entry in (before, after)):
            continue
        old, new = (imported(root, path, entry, checkpoints) for entry in (before, after))
        versions = [files.get(path) for files in committed]
        if new == versions[-1]:
            continue
        if path in mixed:
            own.entangled[path] = new
        elif any((version and version.blob) == (old and old.blob) for version in versions):
            own.entries[path] = new
        elif not (merged := _merge(root, old, versions[-1], new)):
            own.entangled[path] = new
        elif merged != versions[-1]:
            own.entries[path] = merged
    return own


def tip(root: Path, branch: str) -> str:
    return git.ask(root, "rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")


def holds(root: Path, history: str, commit: str) -> bool:
    return (
        bool(history and commit)
        and not git.call("merge-base", "--is-ancestor", commit, history, cwd=root).returncode
    )


def branch_in_the_way(root: Path, name: str) -> str | None:
    """A branch's name cannot also be a folder of branches."""
    branches = git.ask(
        root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"
    ).splitlines()
    return next(
        (
            other
            for other in branches
            if name.startswith(f"{other}/") or other.startswith(f"{name}/")
        ),
        None,
    )


def uncommitted(root: Path) -> set[str]:
    lines = git.ask(
        root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"
    ).split("\0")[:-1]
    return {line[3:] for line in lines}


def has_all(root: Path, commit: str, entries: Mapping[str, Entry | None]) -> bool:
    files = listing(root, commit)
    return all(files.get(path) == entry for path, entry in entries.items())


def differing(before: Mapping[str, Entry], after: Mapping[str, Entry]) -> dict[str, Entry | None]:
    return {
        path: after.get(path)
        for path in before.keys() | after.keys()
        if before.get(path) != after.get(path)
    }


def listing(root: Path, commit: str) -> dict[str, Entry]:
    lines = git.ask(root, "ls-tree", "-r", "-z", commit).split("\0")[:-1] if commit else []
    return {
        path: Entry(*header.split()[::2])
        for header, _, path in (line.partition("\t") for line in lines)
    }


def stage(root: Path, index: Path, parent: str, entries: Mapping[str, Entry | None]) -> str:
    """Fill `index`, which is not the user's, with `parent` and `entries`. Returns its tree."""
    env = {"GIT_INDEX_FILE": str(index)}
    index.unlink(missing_ok=True)
    git.output(git.call("read-tree", parent or "--empty", cwd=root, env=env))
    _update_index(root, entries, env)
    return git.output(git.call("write-tree", cwd=root, env=env)).decode().strip()


def staged(root: Path, index: Path | None = None) -> dict[str, Entry]:
    """In `index`, or else in the user's."""
    done = git.call(
        "ls-files", "--stage", "-z", cwd=root, env={"GIT_INDEX_FILE": str(index)} if index else None
    )
    lines = (line.partition("\t") for line in os.fsdecode(git.output(done)).split("\0")[:-1])
    return {path: Entry(*header.split()[:2]) for header, _, path in lines}


def following(
    root: Path, parent: str, tree: str
) -> tuple[dict[str, Entry | None], dict[str, Entry | None]]:
    """What takes the user's index from `parent` to `tree`, keeping what they have staged; and what takes it back."""
    before, theirs = listing(root, parent), staged(root)
    forward = {}
    for path, entry in differing(before, listing(root, tree)).items():
        if theirs.get(path) == before.get(path):
            forward[path] = entry
        elif merged := _merge(root, before.get(path), theirs.get(path), entry):
            forward[path] = merged
    return forward, {path: theirs.get(path) for path in forward}


def take_back(
    root: Path, forward: Mapping[str, Entry | None], back: Mapping[str, Entry | None]
) -> None:
    now = staged(root)
    if entries := {
        path: entry for path, entry in back.items() if now.get(path) == forward[path] != entry
    }:
        _update_index(root, entries, {})


def index_info(entries: Mapping[str, Entry | None]) -> bytes:
    """As `git update-index -z --index-info` reads them."""
    removals_first = sorted(entries.items(), key=lambda item: item[1] is not None)
    lines = (
        f"{e.mode} {e.blob}\t{path}\0" if e else f"0 {_NO_OBJECT}\t{path}\0"
        for path, e in removals_first
    )
    return os.fsencode("".join(lines))


def _update_index(root: Path, entries: Mapping[str, Entry | None], env: Mapping[str, str]) -> None:
    git.output(
        git.call("update-index", "-z", "--index-info", cwd=root, env=env, stdin=index_info(entries))
    )


def imported(root: Path, path: str, entry: Entry | None, checkpoints: Checkpoints) -> Entry | None:
    """Through the user's filters, as `git add` would."""
    if entry is None:
        return None
    filters = "--no-filters" if entry.mode == SYMLINK else f"--path={path}"
    return Entry(entry.mode, _store(root, checkpoints.read(entry), filters))


def _store(root: Path, content: bytes, filters: str = "--no-filters") -> str:
    return (
        git.output(git.call("hash-object", "-w", "--stdin", filters, cwd=root, stdin=content))
        .decode()
        .strip()
    )


def _merge(
    root: Path, base: Entry | None, ours: Entry | None, theirs: Entry | None
) -> Entry | None:
    if not (base and ours and theirs):
        return None
    text = merge_text(
        *(git.output(git.call("cat-file", "blob", e.blob, cwd=root)) for e in (base, ours, theirs))
    )
    return None if text is None else Entry(theirs.mode, _store(root, text))
