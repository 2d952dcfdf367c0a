"""Two checkpoints compared, with the files that did not change read from the disk."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from functools import cached_property

from untildone.gate.guard import links
from untildone.gate.guard.dependencies.view import TreeView
from untildone.workspace.objects import Entry
from untildone.workspace.workspace import Workspace

_LONGEST_SCRIPT_BYTES = 1 << 20


class TreeComparison:
    """The original tree and the current one. Neither is listed whole unless a caller asks."""

    def __init__(self, workspace: Workspace, original: str, current: str) -> None:
        """`current` is the checkpoint of the disk."""
        self.workspace = workspace
        self.original = original
        self.current = current
        changes = workspace.checkpoints.changes(original, current)
        self.changes = {change.path: change for change in changes}
        self.view = TreeView(
            original=_CheckpointFiles(self, is_original=True),
            current=_CheckpointFiles(self, is_original=False),
            changed=self.changes,
            root=str(workspace.root),
            subdir=workspace.subdir,
            expand_home=os.path.expanduser,
            is_executable=lambda path: os.access(workspace.root / path, os.X_OK),
            is_system_program=lambda name: shutil.which(name, path=os.defpath) is not None,
        )

    def read(self, entry: Entry | None) -> str:
        """Return the text of a checkpoint's file, or "" for None."""
        if entry is None:
            return ""
        return self.workspace.checkpoints.read(entry).decode(errors="surrogateescape")

    def read_from_disk(self, path: str) -> str:
        """Return the start of the file's text, or "" if it cannot be read."""
        file = self.workspace.root / path
        with contextlib.suppress(OSError):
            if file.is_file():
                with file.open("rb") as stream:
                    return stream.read(_LONGEST_SCRIPT_BYTES).decode(errors="surrogateescape")
        return ""

    @cached_property
    def link_targets(self) -> dict[str, str]:
        """For each unchanged symbolic link that stays inside the tree, the path of its target."""
        targets = links.targets_in_tree(self.workspace.checkpoints)
        return {link: target for link, target in targets.items() if link not in self.changes}


class _CheckpointFiles:
    """One side of a comparison, as the `Files` of a `TreeView`."""

    def __init__(self, comparison: TreeComparison, is_original: bool) -> None:
        self._comparison = comparison
        self._is_original = is_original

    def __contains__(self, path: str) -> bool:
        if path in self._comparison.changes:
            return self._entry(path) is not None
        return os.path.isfile(self._comparison.workspace.root / path)

    def __getitem__(self, path: str) -> str:
        change = self._comparison.changes.get(path)
        if change and change.before:
            return self._comparison.read(self._entry(path))
        return self._comparison.read_from_disk(path)

    def __iter__(self) -> Iterator[str]:
        comparison = self._comparison
        tree = comparison.original if self._is_original else comparison.current
        return iter(comparison.workspace.checkpoints.entries(tree))

    def _entry(self, path: str) -> Entry | None:
        change = self._comparison.changes[path]
        return change.before if self._is_original else change.after
