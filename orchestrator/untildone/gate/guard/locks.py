"""Locked files and the scope: whatever a turn does to them is kept in a checkpoint, and undone."""

import os
import posixpath
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.gate_report import Finding
from untildone.gate.context import GateContext
from untildone.gate.guard import ignored_files, links, records
from untildone.gate.guard.wording import listed
from untildone.gate.undo import undo
from untildone.store.folders import Project
from untildone.workspace import writer
from untildone.workspace.objects import SYMLINK, Change, Entry

SETTINGS_FOLDER = ".untildone"
_MOST_ROUNDS = 5
_ANY_NAME = "\x01"  # no glob spells it, so only a wildcard matches it


class _LockedFiles(Record, frozen=True):
    """The locked files at a run's last start."""

    files: tuple[str, ...] = ()  # in the tree
    link_targets: tuple[str, ...] = ()  # those of `files` that a locked link points to
    outside: tuple[tuple[str, Entry], ...] = ()  # absolute paths, each with a copy
    linked_folders: tuple[tuple[str, str], ...] = ()  # links to folders in the tree, with targets


class Locks:
    """Knows which paths are locked (`path in locks`) or out of scope, and undoes their changes."""

    def __init__(self, context: GateContext) -> None:
        contract, workspace = context.contract, context.workspace
        self._context = context
        self._root = workspace.root
        self._checkpoints = workspace.checkpoints
        self._known = records.load(records.of_run(context, "locks"), _LockedFiles) or _LockedFiles()
        self._documents = self._from_root(contract.source, contract.plan, contract.checklist)
        folders = {SETTINGS_FOLDER, *self._from_root(SETTINGS_FOLDER)}
        self._settings_folders = tuple(f"{folder}/" for folder in folders)
        self._protected = workspace.globs(contract.protect)
        self._names_in_globs = "/".join(contract.protect).split("/")
        self._scope = workspace.globs((*contract.scope, *contract.allow_edit))

    def __contains__(self, path: str) -> bool:
        return (
            path in self._documents
            or f"{path}/".startswith(self._settings_folders)
            or path in self._known.link_targets
            or self.is_protected(path)
        )

    def is_protected(self, path: str) -> bool:
        """Whether a `protect` glob matches the path, or a name that a link gives to it."""
        aliases = (links.name_through(*link, path) for link in self._known.linked_folders)
        return any(name in self._protected for name in (path, *filter(None, aliases)))

    def covers_folder(self, folder: str) -> bool:
        """Whether a file in `folder` is locked whatever its name."""
        return f"{folder}/{_ANY_NAME}" in self

    def protects_folder(self, folder: str) -> bool:
        """Whether a `protect` glob covers `folder`, or names a file in it."""
        globs = self._from_root(*(glob.lstrip("/") for glob in self._context.contract.protect))
        is_named = any(glob.startswith(f"{folder}/") for glob in globs)
        return is_named or self.is_protected(f"{folder}/{_ANY_NAME}")

    def is_named_by_a_glob(self, name: str) -> bool:
        """Whether a `protect` glob spells out this folder name."""
        return name in self._names_in_globs

    def is_out_of_scope(self, path: str) -> bool:
        context = self._context
        if not context.contract.scope:
            return False
        return path not in self._scope and path not in context.byproducts

    def record(self) -> None:
        """Checkpoint every locked file, ignored or not, and copy those outside the tree."""
        self._known = _LockedFiles(linked_folders=self._linked_folders())
        candidates = {*self._checkpointed(), *self._missed_by_snapshots()}
        files = sorted(path for path in candidates if path and path in self)
        targets = self._link_targets(files)
        inside = [path for path in targets if not links.is_outside(path)]
        outside = [os.path.realpath(self._root / each) for each in targets if each not in inside]
        self._known = replace(
            self._known,
            files=(*files, *inside),
            link_targets=tuple(inside),
            outside=tuple(
                (file, self._copy(file))
                for file in outside
                if ignored_files.is_storable(Path(file))
            ),
        )
        ignored_files.reread(self._checkpoints, self._known.files)
        records.save(records.of_run(self._context, "locks"), self._known)

    def existing(self) -> list[str]:
        """Return the locked files and folders that exist."""
        folders = [folder.rstrip("/") for folder in self._settings_folders]
        files = [path for path in self._known.files if not path.startswith(self._settings_folders)]
        outside = [file for file, _ in self._known.outside]
        return [path for path in (*folders, *files, *outside) if os.path.exists(self._root / path)]

    def undo(self, hashed: Container[str]) -> tuple[str, tuple[Finding, ...]]:
        """Undo the turn's forbidden changes. Return the disk's checkpoint and the findings.

        The files in `hashed` are left alone, because no checkpoint holds their originals.
        """
        since = records.marked_time(self._context)
        touched = [
            path
            for path in {*self._known.files, *self._missed_by_snapshots()}
            if path not in hashed and records.changed_at(self._root / path) >= since
        ]
        ignored_files.reread(self._checkpoints, touched)
        tree = self._checkpoints.snapshot()
        findings = list(self._undo_outside())
        for _ in range(_MOST_ROUNDS):  # restoring a .gitignore can reveal more changes
            changes = self._forbidden_changes(tree, hashed)
            if not changes:
                break
            findings.append(self._undo_changes(tree, changes))
            tree = self._checkpoints.snapshot()
        return tree, tuple(findings)

    def violations(self, changes: Iterable[Change], with_scope: bool) -> list[str]:
        """Return the forbidden changes that no turn made: those of a branch, or of the checks."""
        context = self._context
        exempt = self._from_root(context.contract.plan, context.contract.checklist)
        exempt.update(context.first.byproducts if context.first else ())
        paths = []
        for path, before, _ in changes:
            is_counted = before is not None or (with_scope and path not in self._documents)
            is_forbidden = path in self or (with_scope and self.is_out_of_scope(path))
            if is_counted and is_forbidden and path not in exempt:
                paths.append(path)
        return paths

    def _undo_changes(self, tree: str, changes: list[Change]) -> Finding:
        locked = [change.path for change in changes if change.path in self]
        out_of_scope = [change.path for change in changes if change.path not in self]
        causes = [_are(locked, "locked"), _are(out_of_scope, "out of scope")]
        cause = "; ".join(filter(None, causes))
        target = self._checkpoints.compose(tree, {each.path: each.before for each in changes})
        return undo(self._context, tree, target, cause, locked + out_of_scope, "locked-file")

    def _forbidden_changes(self, tree: str, hashed: Container[str]) -> list[Change]:
        trees = self._context.trees
        forbidden = [
            change
            for change in self._checkpoints.changes(trees.disk, tree)
            if (change.path in self or self.is_out_of_scope(change.path))
            and (change.path not in hashed or _was_a_link(change))
        ]
        if not forbidden:
            return []
        # A turn may restore a locked file that the checks changed. It may not restore a document,
        # because the supervisor writes the marks in those.
        differing = {change.path for change in self._checkpoints.changes(trees.baseline, tree)}
        return [
            each for each in forbidden if each.path in differing or each.path in self._documents
        ]

    def _checkpointed(self) -> list[str]:
        if not self._context.contract.protect:
            return []
        return os.fsdecode(self._checkpoints.git("ls-files", "-z")).split("\0")

    def _linked_folders(self) -> tuple[tuple[str, str], ...]:
        if not self._context.contract.protect:
            return ()
        targets = links.targets_in_tree(self._checkpoints).items()
        return tuple((link, target) for link, target in targets if os.path.isdir(self._root / link))

    def _link_targets(self, files: list[str]) -> list[str]:
        """Return the real paths of the locked files that are links or lie outside the tree."""
        source = self._from_root(self._context.contract.source)
        targets = {
            links.real_path(self._root, path)
            for path in (*files, *source)
            if path in self._documents or os.path.islink(self._root / path)
        }
        return sorted(path for path in targets - set(files) if os.path.isfile(self._root / path))

    def _missed_by_snapshots(self) -> Iterator[str]:
        """Yield the locked or out-of-scope files that may be ignored."""
        root, contract = self._root, self._context.contract
        for path in self._documents:
            if not links.is_outside(path) and os.path.lexists(root / path):
                yield path
        for folder in self._settings_folders:
            for parent, _, files in os.walk(root / folder):
                yield from (os.path.relpath(os.path.join(parent, name), root) for name in files)
        if not (contract.protect or contract.scope):
            return
        ignored = ignored_files.files(self._checkpoints, enters=self.is_named_by_a_glob)
        since = records.marked_time(self._context)
        folders_with_new_rules = tuple(
            path.removesuffix(".gitignore")
            for path in ignored
            if posixpath.basename(path) == ".gitignore" and records.changed_at(root / path) >= since
        )
        for path in ignored:
            is_newly_hidden = path.startswith(folders_with_new_rules)
            if path in self or (is_newly_hidden and self.is_out_of_scope(path)):
                yield path

    def _undo_outside(self) -> Iterator[Finding]:
        since = records.marked_time(self._context)
        for file, original in self._known.outside:
            if 0 < records.changed_at(file) < since:
                continue
            found = self._copy(file)
            if found == original:
                continue
            name = os.path.basename(file)
            entries = {f"outside-the-tree/{name}": found}
            kept = self._checkpoints.compose(self._context.trees.disk, entries)
            writer.replace_file(Path(file), self._checkpoints.read(original))
            message = (
                f"{name} is locked: the change was undone, and is kept in checkpoint {kept[:12]}"
            )
            yield Finding("undone", message, (name,), kept=kept, kind="locked-file")

    def _copy(self, file: str) -> Entry:
        return self._checkpoints.store(Path(file).read_bytes() if os.path.isfile(file) else b"")

    def _from_root(self, *names: str | None) -> set[str]:
        """Return paths written from the working folder as paths from the root."""
        cwd = self._context.workspace.cwd
        return {os.path.relpath(cwd / name, self._root) for name in names if name}


def objects_in_use(project: Project) -> Iterator[str]:
    """Yield the ids of the copies of locked files outside the tree."""
    for file in records.of_every_run(project, "locks"):
        known = records.load(file, _LockedFiles) or _LockedFiles()
        yield from (entry.blob for _, entry in known.outside)


def _was_a_link(change: Change) -> bool:
    return change.before is not None and change.before.mode == SYMLINK


def _are(paths: list[str], what: str) -> str:
    return f"{listed(paths)} {'is' if len(paths) == 1 else 'are'} {what}" if paths else ""
