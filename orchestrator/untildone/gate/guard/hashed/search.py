"""Find the guarded and locked files that no checkpoint holds."""

import contextlib
import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Literal

from untildone.gate.context import GateContext
from untildone.gate.guard import ignored_files, links, partly_guarded, protect_globs
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedFiles
from untildone.gate.guard.hashed.digests import SPECIAL, UNREADABLE
from untildone.gate.guard.ignored_files import MOST_FILES_IN_A_FOLDER
from untildone.gate.guard.locks import SETTINGS_FOLDER, Locks

# A place is a file or a folder that checkpoints leave out. Its kind says which files in it count.
PlaceKind = Literal[
    "link",  # the guarded and locked ones
    "skipped",  # too large or unreadable: those, and the ones out of scope
    "ignored",  # the locked ones, and the guarded ones apart from plain data
    "locked only",  # a generated folder, or a place that appeared during the run
]
Places = dict[str, PlaceKind]

_PASSED_OVER = re.compile(r"(?:^|/)(?:\.(?!cargo/)|bazel-)[^/]+/")
_TOO_MANY = f"past its first {MOST_FILES_IN_A_FOLDER:,} files"
_GENERATED = "dependencies or build output, which no glob names"


class HashedFileSearch:
    """Searches the places that checkpoints leave out."""

    def __init__(self, context: GateContext, commands: list[GuardedFiles], locks: Locks) -> None:
        self.gaps: dict[str, str] = {}  # what cannot be held even by hash, and why
        self._context = context
        self._root = context.workspace.root
        self._checkpoints = context.workspace.checkpoints
        self._commands = commands
        self._locks = locks

    def at_start(self) -> tuple[Places, set[str]]:
        """Return the places to watch during the run, and the files to hold in them."""
        if not self._has_anything_to_hold():
            return {}, set()
        candidates = self._ignored_places(self._checkpoints.ignored_at_start)
        for link in links.checkpointed(self._checkpoints):
            candidates[link] = self._kind_of_link(link)
        candidates |= {path.rstrip("/"): "skipped" for path in self._checkpoints.skipped}
        places: Places = {}
        held: set[str] = set()
        for place, kind in candidates.items():
            if kind == "locked only" and not self._is_locked_place(place):
                self._note_locked_files_in(place)
                continue
            files = self._held_in(place, kind)
            if files or self._may_get_held_files(place, kind):
                places[place] = kind
                held.update(files)
            else:
                self.gaps.pop(place, None)
        self._note_what_git_omits()
        return places, held

    def again(self, places: Places) -> set[str]:
        """Return the files to hold now: those in `places`, and locked ones in any new place."""
        new: Places = {}
        if self._context.contract.protect:
            for place, kind in self._ignored_places(None).items():
                if kind != "locked only" or self._is_locked_place(place):
                    new[place] = "locked only"
        held: set[str] = set()
        for place, kind in (new | places).items():
            held.update(self._held_in(place, kind))
        return held

    def is_locked_or_guarded(self, path: str) -> bool:
        return path in self._locks or any(each.kind(path) for each in self._commands)

    def is_output(self, path: str) -> bool:
        """Whether the file could be something that tests write."""
        if any(each.kind(path) in ("runner", "config") for each in self._commands):
            return False
        return _is_in_generated_folder(path) or not names.is_code_or_golden(path)

    def _has_anything_to_hold(self) -> bool:
        contract = self._context.contract
        folders = (self._root, self._context.workspace.cwd)
        has_settings = any(os.path.lexists(folder / SETTINGS_FOLDER) for folder in folders)
        guards_files = any(each.dependencies.has_guarded_files for each in self._commands)
        return bool(guards_files or has_settings or contract.protect or contract.scope)

    def _ignored_places(self, listing: list[str] | None) -> Places:
        places: Places = {}
        ignored = ignored_files.walk(self._checkpoints, listing, self._locks.is_named_by_a_glob)
        for path, kind in ignored:
            if kind == "generated":
                if not any(map(names.CACHE.fullmatch, path.split("/"))):
                    places[path] = "locked only"
            elif kind == "too many":
                if self._may_hold_locked_files(path) or self._is_a_test_folder(path):
                    self.gaps[path] = _TOO_MANY
            elif kind != "file":
                places[path] = "ignored"
            elif os.path.islink(self._root / path):
                places[path] = self._kind_of_link(path)
            elif not ignored_files.is_storable(self._root / path):
                places[path] = "ignored"
        return places

    def _kind_of_link(self, link: str) -> PlaceKind:
        is_generated = os.path.isdir(self._root / link) and not self._is_source_folder(link)
        return "locked only" if is_generated else "link"

    def _held_in(self, place: str, kind: PlaceKind) -> list[str]:
        return [
            path
            for path in self._files_in(place)
            if self._counts(path, place, kind) and not self._is_checkpointed(path, place, kind)
        ]

    def _counts(self, path: str, place: str, kind: PlaceKind) -> bool:
        """Whether a file in a place of this kind is locked or guarded."""
        if path in self._locks or (kind == "skipped" and self._locks.is_out_of_scope(path)):
            return True
        if kind == "locked only":
            return False
        return any(
            path not in command.allowed and self._is_guarded(command, path, place, kind)
            for command in self._commands
        )

    def _is_guarded(self, command: GuardedFiles, path: str, place: str, kind: PlaceKind) -> bool:
        file_kind = command.kind(path)
        if kind == "link" and path == place and posixpath.basename(path) in partly_guarded.FILES:
            return command.dependencies.has_guarded_files
        if file_kind is None or _is_out_of_reach(command, path):
            return False
        if kind == "link" and not links.is_outside(links.real_path(self._root, path)):
            file_kind = command.classifier.kind_behind_link(place, path)
        if kind == "ignored" or _is_in_generated_folder(path.removeprefix(place)):
            return ignored_files.is_guarded_when_ignored(file_kind, path)
        return file_kind is not None

    def _is_checkpointed(self, path: str, place: str, kind: PlaceKind) -> bool:
        """Whether checkpoints hold the file, under a name by which it is guarded or locked."""
        if kind == "skipped":
            return False
        real = links.real_path(self._root, path)
        if real not in self._checkpointed:
            return False
        return place in self._checkpointed or self.is_locked_or_guarded(real)

    def _may_get_held_files(self, place: str, kind: PlaceKind) -> bool:
        """Whether a file added to this folder could be locked or guarded."""
        is_folder = os.path.isdir(self._root / place)
        return is_folder and self._counts(f"{place}/x.py", place, kind)

    def _files_in(self, place: str) -> Iterator[str]:
        """Yield the place itself if it is a file, else the files below it, following links."""
        if not os.path.isdir(self._root / place):
            yield place
            return
        files = self._walk(place)
        yield from islice(files, MOST_FILES_IN_A_FOLDER)
        if next(files, None) is not None:
            self.gaps[place] = _TOO_MANY

    def _walk(self, top: str) -> Iterator[str]:
        pending = [top]
        visited = set()
        while pending:
            folder = pending.pop()
            real = os.path.realpath(self._root / folder)
            if real in visited or self._holds_the_tree_or_our_state(folder):
                continue
            visited.add(real)
            try:
                entries = sorted(os.listdir(real))
            except OSError:
                self._note_unreadable_folder(folder)
                continue
            for name in entries:
                path = f"{folder}/{name}"
                if names.CACHE.fullmatch(name) or name == ".DS_Store":
                    continue
                if not os.path.isdir(f"{real}/{name}"):
                    yield path
                elif self._is_worth_entering(path):
                    pending.append(path)

    def _holds_the_tree_or_our_state(self, folder: str) -> bool:
        if self._checkpoints.git_dir.is_relative_to(os.path.realpath(self._root / folder)):
            return True
        return os.path.islink(self._root / folder) and links.leads_upward(self._root, folder)

    def _is_worth_entering(self, folder: str) -> bool:
        return (
            self._is_source_folder(folder)
            or self._locks.is_named_by_a_glob(posixpath.basename(folder))
            or self._locks.covers_folder(folder)
        )

    def _is_source_folder(self, folder: str) -> bool:
        """Whether a folder is not generated. In a test folder, `build` may well hold tests."""
        parent, _, name = folder.rpartition("/")
        if names.CACHE.fullmatch(name) or names.INSTALLED.fullmatch(name):
            return False
        return not names.GENERATED.fullmatch(name) or self._is_a_test_folder(parent)

    def _is_a_test_folder(self, folder: str) -> bool:
        return any(each.kind(f"{folder}/x.py") for each in self._commands)

    def _is_locked_place(self, place: str) -> bool:
        """Whether a place is locked itself, and not only by a glob that matches anywhere."""
        if os.path.isdir(self._root / place):
            return self._locks.covers_folder(place) or self._locks.protects_folder(place)
        return place in self._locks

    def _may_hold_locked_files(self, folder: str) -> bool:
        globs = self._context.contract.protect
        return (
            self._locks.covers_folder(folder)
            or self._locks.protects_folder(folder)
            or any(map(protect_globs.may_match_in_any_folder, globs))
        )

    def _note_locked_files_in(self, generated: str) -> None:
        """Name a generated folder in which a glob such as `*.json` matches."""
        if not self._may_hold_locked_files(generated):
            return
        files = islice(self._walk(generated), MOST_FILES_IN_A_FOLDER)
        if any(map(self._locks.is_protected, files)):
            self.gaps[generated] = _GENERATED

    def _note_unreadable_folder(self, folder: str) -> None:
        if self._is_a_test_folder(folder) or self._may_hold_locked_files(folder):
            self.gaps[folder] = UNREADABLE

    def _note_what_git_omits(self) -> None:
        """Name the special files and unreadable folders, which git does not list at all."""
        for folder in self._folders_to_inspect():
            with contextlib.suppress(OSError), os.scandir(self._root / folder) as entries:
                for entry in entries:
                    path = posixpath.join(folder, entry.name)
                    if entry.is_symlink() or entry.is_file():
                        continue
                    if not entry.is_dir():
                        if self.is_locked_or_guarded(path):
                            self.gaps[path] = SPECIAL
                    elif not os.access(entry.path, os.R_OK | os.X_OK):
                        self._note_unreadable_folder(path)

    def _folders_to_inspect(self) -> set[str]:
        folders = {"", self._context.workspace.subdir}
        for folder in {path.rpartition("/")[0] for path in self._checkpointed}:
            if self._context.contract.protect or self._is_a_test_folder(folder):
                while folder not in folders:
                    folders.add(folder)
                    folder = posixpath.dirname(folder)
        for glob in self._context.contract.protect:
            named = self._context.workspace.cwd / posixpath.dirname(glob).lstrip("/")
            folders.add(os.path.relpath(named, self._root))
        return folders - {"."}

    @cached_property
    def _checkpointed(self) -> set[str]:
        return set(os.fsdecode(self._checkpoints.git("ls-files", "-z")).split("\0")[:-1])


def _is_out_of_reach(command: GuardedFiles, path: str) -> bool:
    """Whether the file is in a folder that runners pass over, and that the command does not name.

    Other work trees and build systems keep copies of the tests in such folders.
    """
    dependencies = command.dependencies
    if not _PASSED_OVER.search(command.view.local(path)):
        return False
    named = {*dependencies.scripts, *dependencies.operands, *dependencies.goldens}
    named.update(folder for folder, _ in dependencies.test_commands)
    return not any(
        _PASSED_OVER.search(f"{each}/") and f"{path}/".startswith(f"{each}/") for each in named
    )


def _is_in_generated_folder(path: str) -> bool:
    return any(map(names.GENERATED.fullmatch, path.split("/")[:-1]))
