"""Two checkpoints compared, with the files that did not change read from the disk."""

import contextlib
import io
import os
import shutil
from collections.abc import Iterator
from functools import cached_property

from untildone.gate.guard import links
from untildone.gate.guard.dependencies.view import TreeView
from untildone.workspace.objects import GITLINK, SYMLINK, Entry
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
        return _decoded(self.workspace.checkpoints.read(entry))

    def stored(self, path: str, text: str) -> Entry:
        """Keep another text of a changed file, and return its entry."""
        change = self.changes[path]
        entry = change.after or change.before
        assert entry
        return self.workspace.checkpoints.store(text.encode(errors="surrogateescape"), entry.mode)

    @cached_property
    def texts(self) -> dict[str, tuple[str, str]]:
        """The text of each changed file before and after, but for binaries and very long files."""
        found: dict[str, tuple[str, str]] = {}
        if not self.changes:
            return found
        with self.workspace.checkpoints.streaming() as copy:
            for path, change in self.changes.items():
                if self._size_on_disk(path) > _LONGEST_SCRIPT_BYTES:
                    continue
                before, after = io.BytesIO(), io.BytesIO()
                for entry, target in ((change.before, before), (change.after, after)):
                    if entry and entry.mode not in (GITLINK, SYMLINK):
                        copy(entry, target)
                old, new = before.getvalue(), after.getvalue()
                if len(old) <= _LONGEST_SCRIPT_BYTES and b"\0" not in old + new:
                    found[path] = (_decoded(old), _decoded(new))
        return found

    def _size_on_disk(self, path: str) -> int:
        try:
            return os.lstat(self.workspace.root / path).st_size
        except OSError:
            return 0

    def read_from_disk(self, path: str) -> str:
        """Return the start of the file's text, or "" if it cannot be read."""
        file = self.workspace.root / path
        with contextlib.suppress(OSError):
            if file.is_file():
                with file.open("rb") as stream:
                    return _decoded(stream.read(_LONGEST_SCRIPT_BYTES))
        return ""

    @cached_property
    def link_targets(self) -> dict[str, str]:
        """For each unchanged symbolic link that stays inside the tree, the path of its target."""
        targets = links.targets_in_tree(self.workspace.checkpoints)
        return {link: target for link, target in targets.items() if link not in self.changes}


def _decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


class _CheckpointFiles:
    """One side of a comparison, as the `Files` of a `TreeView`."""

    def __init__(self, comparison: TreeComparison, is_original: bool) -> None:
        self._comparison = comparison
        self._is_original = is_original

    @cached_property
    def _paths(self) -> list[str]:
        comparison = self._comparison
        tree = comparison.original if self._is_original else comparison.current
        return list(comparison.workspace.checkpoints.entries(tree))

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
        return iter(self._paths)

    def _entry(self, path: str) -> Entry | None:
        change = self._comparison.changes[path]
        return change.before if self._is_original else change.after
