"""Work out what a commit of the run's changes contains, leaving out the user's uncommitted work."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.git_add import (
    Importer,
    Spellings,
    is_regular,
    merge_entries,
)
from untildone.workspace.git_index import Index
from untildone.workspace.nested import is_repository
from untildone.workspace.objects import (
    EXECUTABLE,
    FILE,
    GITLINK,
    Change,
    Entries,
    Entry,
    parents_of,
)


class RunChanges(NamedTuple):
    """The run's own changes, as checkpoints have them."""

    checkpoints: Checkpoints
    tree: str  # the checkpoint with the work
    changes: Sequence[Change]
    mixed: Collection[str]  # in these files, the user has edited the agent's own lines


@dataclass
class CommitPlan:
    """The entries to commit, and the changes that cannot be committed. Paths are from the root."""

    entries: dict[str, Entry | None] = field(default_factory=dict)
    # These cannot be separated from the user's uncommitted work.
    entangled: dict[str, Entry | None] = field(default_factory=dict)
    hidden: list[str] = field(default_factory=list)  # entangled, and git is told to overlook them
    ignored: list[str] = field(default_factory=list)
    not_executable: list[str] = field(default_factory=list)  # core.fileMode drops their new bit
    # What must first be committed in each nested repository, innermost first.
    nested: dict[str, list[str]] = field(default_factory=dict)
    # Nested repositories with work in them that the repository around them does not track.
    untracked_repositories: list[str] = field(default_factory=list)
    # Work in the folder of a submodule that is not checked out.
    without_repository: list[str] = field(default_factory=list)


def plan_commit(root: Path, work: RunChanges, heads: Sequence[str], work_tree: Path) -> CommitPlan:
    """Return what the last of `heads` lacks of `work`.

    `heads` are the commits that the user had checked out during the run. `work_tree` is the folder
    that has the work on disk: `root`, or a copy of it.
    """
    # Only checkpoints of release 0.1.0 have gitlinks.
    changes = [change for change in work.changes if not _has_gitlink(change)]
    return _Planner(root, "", work, heads, work_tree).plan(changes)


class _Planner:
    """Plans for the repository in the folder `prefix`, which is "" or ends in `/`."""

    def __init__(
        self, top: Path, prefix: str, work: RunChanges, heads: Sequence[str], work_tree: Path
    ) -> None:
        self._top = top
        self._prefix = prefix
        self._root = top / prefix
        self._work = work
        self._work_tree = work_tree
        self._listings = [repository.listing(self._root, head) for head in heads]
        self._committed = self._listings[-1]
        self._index = Index.read(self._root)
        self._is_sparse = git.is_enabled(self._root, "core.sparseCheckout", default=False)
        self._plan = CommitPlan()

    def plan(self, changes: Sequence[Change]) -> CommitPlan:
        """`changes` have paths from this repository's top."""
        groups: dict[str, list[Change]] = {}
        repository_of_folder: dict[str, str] = {}
        for change in changes:
            folder = os.path.dirname(change.path)
            if folder not in repository_of_folder:
                repository_of_folder[folder] = self._outermost_repository(change.path)
            groups.setdefault(repository_of_folder[folder], []).append(change)
        self._plan_files(groups.pop("", []))
        for folder, inside in groups.items():
            self._plan_repository(folder, inside)
        return self._plan

    def _outermost_repository(self, path: str) -> str:
        """Return the submodule or nested repository that `path` is in, or ""."""
        for folder in parents_of(path):
            if _is_gitlink(self._committed.get(folder)):
                return folder
            # Git continues to treat a folder as plain if it tracks files there.
            if is_repository(self._root / folder) and not any(
                tracked.startswith(f"{folder}/") for tracked in self._committed
            ):
                return folder
        return ""

    def _plan_files(self, changes: Sequence[Change]) -> None:
        changes = self._as_git_spells(changes)
        new = [path for path, _, after in changes if after and path not in self._committed]
        ignored = self._ignored(new)
        self._plan.ignored += [self._prefix + path for path in sorted(ignored)]
        changes_attributes = any(os.path.basename(c.path) == ".gitattributes" for c in changes)
        attributes_in = self._work_tree / self._prefix if changes_attributes else None
        importer = Importer(self._root, self._work.checkpoints, attributes_in)
        for change in changes:
            if change.path not in ignored:
                self._plan_file(change, importer)

    def _ignored(self, paths: Collection[str]) -> set[str]:
        return repository.ignored_among(self._root, paths, self._work_tree / self._prefix)

    def _as_git_spells(self, changes: Sequence[Change]) -> Sequence[Change]:
        if not git.is_enabled(self._root, "core.ignoreCase", default=False):
            return changes
        removed = {change.path for change in changes if change.after is None}
        files = self._work.checkpoints.entries(self._work.tree)
        on_disk = [p.removeprefix(self._prefix) for p in files if p.startswith(self._prefix)]
        spellings = Spellings(self._committed.keys() - removed, on_disk)
        return [change._replace(path=spellings.of(change.path)) for change in changes]

    def _plan_file(self, change: Change, importer: Importer) -> None:
        path = change.path
        committed = self._committed.get(path)
        new = self._new_entry(change, importer)
        if new == committed:
            return
        if self._prefix + path in self._work.mixed:
            self._entangle(change, new)
            return
        old = importer.add(path, change.before, committed, strict=False)
        started_as_committed = any(_blob(old) == _blob(files.get(path)) for files in self._listings)
        # A filter need not give the same blob twice, and a file may predate its attributes.
        if started_as_committed or importer.is_checkout_of(path, change.before, committed):
            self._plan.entries[path] = new
            return
        merged = merge_entries(self._root, old, committed, new)
        if merged is None or new is None:
            self._entangle(change, new)
        elif (entry := Entry(new.mode, merged.blob)) != committed:
            self._plan.entries[path] = entry

    def _new_entry(self, change: Change, importer: Importer) -> Entry | None:
        """Return the entry for the file as the run left it, without a mode change by the user."""
        path, before, after = change
        committed = self._committed.get(path)
        keeps_mode = bool(before and after and before.mode == after.mode)
        tracked = committed if keeps_mode else self._index.entries.get(path, committed)
        new = importer.add(path, after, tracked)
        if not (new and after and is_regular(new)):
            return new
        if keeps_mode and committed and is_regular(committed):
            return Entry(committed.mode, new.blob)
        if (after.mode, new.mode) == (EXECUTABLE, FILE) and not keeps_mode:
            # On some disks every new file is executable, so only scripts are worth naming.
            is_script = self._work.checkpoints.read(after).startswith(b"#!")
            if before or is_script:
                self._plan.not_executable.append(self._prefix + path)
        return new

    def _entangle(self, change: Change, entry: Entry | None) -> None:
        path = change.path
        self._plan.entangled[path] = entry
        # Git clears the flag of a file outside a sparse checkout once that file exists.
        was_not_checked_out = self._is_sparse and not change.before and path in self._committed
        if self._index.hides(path) or was_not_checked_out:
            self._plan.hidden.append(path)

    def _plan_repository(self, folder: str, changes: Sequence[Change]) -> None:
        """Plan a gitlink for the nested repository in `folder`, if its HEAD has the work."""
        plan, full_path = self._plan, self._prefix + folder
        paths = [self._prefix + change.path for change in changes]
        committed = self._committed.get(folder)
        is_removed = not os.path.lexists(self._work_tree / full_path)
        if is_removed and not any(change.after for change in changes):
            if committed:
                plan.entries[folder] = None
            return
        if not is_repository(self._root / folder):
            plan.without_repository += paths
            return
        is_tracked = _is_gitlink(committed) or _is_gitlink(self._index.entries.get(folder))
        if not is_tracked and self._ignored([folder]):
            plan.ignored += paths
            return
        head = git.head(self._root / folder)
        planner = _Planner(self._top, f"{full_path}/", self._work, [head], self._work_tree)
        inner = planner.plan([c._replace(path=c.path[len(folder) + 1 :]) for c in changes])
        plan.ignored += inner.ignored
        plan.not_executable += inner.not_executable
        plan.without_repository += inner.without_repository
        plan.untracked_repositories += inner.untracked_repositories
        plan.nested |= inner.nested
        if pending := inner.entries.keys() | inner.entangled.keys():
            plan.nested[full_path] = [f"{full_path}/{path}" for path in sorted(pending)]
        if not is_tracked:
            plan.untracked_repositories.append(full_path)
        if pending or committed != Entry(GITLINK, head):
            plan.entries[folder] = Entry(GITLINK, head)


def are_as_on_disk(users: Checkpoints, disk: str, staged: Entries) -> bool:
    """Whether every staged entry is what `git add` makes of the checkpoint `disk`."""
    files = users.entries(disk)
    importer = Importer(users.root, users)
    for path, entry in staged.items():
        if entry and entry.mode == GITLINK:
            matches = entry.blob == git.head(users.root / path)
        else:
            matches = entry == importer.add(path, files.get(path), entry, strict=False)
        if not matches:
            return False
    return True


def _blob(entry: Entry | None) -> str | None:
    return entry.blob if entry else None


def _is_gitlink(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == GITLINK


def _has_gitlink(change: Change) -> bool:
    return _is_gitlink(change.before) or _is_gitlink(change.after)
