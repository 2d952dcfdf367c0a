"""Locked files and the scope: whatever a turn does to them is kept in a checkpoint, and undone."""

import contextlib
import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from untildone.contract.model import Record
from untildone.core.gate_report import Finding
from untildone.gate.context import GateContext
from untildone.gate.guard import memory, unseen
from untildone.gate.guard.wording import listed
from untildone.gate.undo import undo
from untildone.workspace.checkpoints import Change, Entry

SETTINGS_FOLDER = ".untildone"
_MOST_ROUNDS = 5


class _Known(Record, frozen=True):
    files: tuple[str, ...] = ()  # the locked files of the tree
    link_targets: tuple[str, ...] = ()
    outside: tuple[tuple[str, Entry], ...] = ()


class Locks:
    def __init__(self, context: GateContext) -> None:
        self._context = context
        contract, workspace = context.contract, context.workspace
        self._known = memory.load(memory.of_run(context, "locks"), _Known) or _Known()
        self._named = {
            self._from_root(name)
            for name in (contract.source, contract.plan, contract.checklist)
            if name
        }
        self._folders = tuple({f"{SETTINGS_FOLDER}/", self._from_root(SETTINGS_FOLDER) + "/"})
        self._protected = workspace.globs(contract.protect) if contract.protect else ()
        self._scope = (
            workspace.globs((*contract.scope, *contract.allow_edit)) if contract.scope else None
        )

    def __contains__(self, path: str) -> bool:
        is_ours = path in self._named or f"{path}/".startswith(self._folders)
        return is_ours or path in self._protected or path in self._known.link_targets

    def is_out_of_scope(self, path: str) -> bool:
        return (
            self._scope is not None
            and path not in self._scope
            and path not in self._context.byproducts
        )

    def take_stock(self) -> None:
        """Follow every locked file, ignored or not, and remember the ones that lie outside the tree."""
        context, root = self._context, self._context.workspace.root
        followed = (
            os.fsdecode(context.workspace.checkpoints.git("ls-files", "-z")).split("\0")
            if self._protected
            else ()
        )
        files = sorted({path for path in (*followed, *self._unfollowed()) if path and path in self})
        source = [self._from_root(context.contract.source)] if context.contract.source else []
        linked = (
            path for path in (*files, *source) if path in self._named or os.path.islink(root / path)
        )
        targets = {
            os.path.relpath(os.path.realpath(root / path), root) for path in linked
        }.difference(files)
        inside = tuple(
            path for path in targets if not _is_outside(path) and (root / path).is_file()
        )
        outside = (str((root / path).resolve()) for path in targets if _is_outside(path))
        copies = tuple((file, self._copy(file)) for file in outside if os.path.isfile(file))
        self._known = _Known((*files, *inside), inside, copies)
        unseen.reread(context, list(self._known.files))
        memory.save(memory.of_run(context, "locks"), self._known)

    def existing(self) -> list[str]:
        root = self._context.workspace.root
        folders = [folder.rstrip("/") for folder in self._folders]
        files = (path for path in self._known.files if not path.startswith(self._folders))
        return [
            path
            for path in (*folders, *files, *dict(self._known.outside))
            if (root / path).exists()
        ]

    def undo(self) -> tuple[str, tuple[Finding, ...]]:
        context, checkpoints = self._context, self._context.workspace.checkpoints
        since, root = memory.marked_time(context), context.workspace.root
        candidates = {*self._known.files, *self._unfollowed()}
        unseen.reread(
            context, [path for path in candidates if memory.changed_at(f"{root}/{path}") >= since]
        )
        tree, findings = checkpoints.snapshot(), list(self._undo_outside())
        for _ in range(_MOST_ROUNDS):  # putting back a .gitignore can bring more to light
            if not (trespasses := self._trespasses(tree)):
                break
            locked = [change.path for change in trespasses if change.path in self]
            beyond = [change.path for change in trespasses if change.path not in self]
            cause = "; ".join(
                _are(paths, why)
                for paths, why in ((locked, "locked"), (beyond, "out of scope"))
                if paths
            )
            target = checkpoints.compose(
                tree, {change.path: change.before for change in trespasses}
            )
            findings.append(undo(context, tree, target, cause, locked + beyond))
            tree = checkpoints.snapshot()
        return tree, tuple(findings)

    def breaches(self, changes: Iterable[Change], with_scope: bool) -> list[str]:
        """Changes since the baseline that no turn could have made: those of a branch, or of code run by the checks."""
        context = self._context
        ours = {
            self._from_root(name)
            for name in (context.contract.plan, context.contract.checklist)
            if name
        }
        ours.update(context.first.byproducts if context.first else ())
        return [
            change.path
            for change in changes
            if change.path not in ours
            and (change.before or (with_scope and change.path not in self._named))
            and (change.path in self or (with_scope and self.is_out_of_scope(change.path)))
        ]

    def _trespasses(self, tree: str) -> list[Change]:
        context, checkpoints = self._context, self._context.workspace.checkpoints
        changes = checkpoints.changes(context.trees.disk, tree)
        found = [
            change for change in changes if change.path in self or self.is_out_of_scope(change.path)
        ]
        # The checks may have changed a locked file; putting that right is no trespass. A tick is the supervisor's.
        still = (
            {change.path for change in checkpoints.changes(context.trees.baseline, tree)}
            if found
            else set()
        )
        return [change for change in found if change.path in still or change.path in self._named]

    def _unfollowed(self) -> Iterator[str]:
        """Files to hash from the disk, because a snapshot may not see them."""
        context, root = self._context, self._context.workspace.root
        yield from (
            path for path in self._named if not _is_outside(path) and os.path.lexists(root / path)
        )
        for folder in self._folders:
            for parent, _, files in os.walk(root / folder):
                yield from (os.path.relpath(os.path.join(parent, name), root) for name in files)
        if self._protected or self._scope is not None:
            since, patterns = (
                memory.marked_time(context),
                "/".join(context.contract.protect).split("/"),
            )
            ignored = list(unseen.ignored_files(context, enters=lambda name: name in patterns))
            rules = (path for path in ignored if posixpath.basename(path) == ".gitignore")
            hiding = tuple(
                path.removesuffix(".gitignore")
                for path in rules
                if memory.changed_at(root / path) >= since
            )
            yield from (
                path
                for path in ignored
                if path in self or (path.startswith(hiding) and self.is_out_of_scope(path))
            )

    def _undo_outside(self) -> Iterator[Finding]:
        context, checkpoints = self._context, self._context.workspace.checkpoints
        for file, copy in self._known.outside:
            if memory.changed_at(file) and memory.changed_at(file) < memory.marked_time(context):
                continue
            if (found := self._copy(file)) != copy:
                with contextlib.suppress(OSError):
                    Path(file).unlink(missing_ok=True)
                    Path(file).write_bytes(checkpoints.read(copy))
                name = os.path.basename(file)
                kept = checkpoints.compose(context.trees.disk, {f"outside-the-tree/{name}": found})
                message = f"{name} is locked: the change was undone, and is kept in checkpoint {kept[:12]}"
                yield Finding("undone", message, (name,), kept=kept)

    def _copy(self, file: str) -> Entry:
        return self._context.workspace.checkpoints.store(
            Path(file).read_bytes() if os.path.isfile(file) else b""
        )

    def _from_root(self, name: str) -> str:
        return os.path.relpath(self._context.workspace.cwd / name, self._context.workspace.root)


def _is_outside(path: str) -> bool:
    return path.startswith("../")


def _are(paths: list[str], what: str) -> str:
    return f"{listed(paths)} {'is' if len(paths) == 1 else 'are'} {what}"
