"""The files that a judge may be shown: the checkpoint's, without those of the hidden check.

A judge's reasons go to the agent, so whatever the judge is shown can reach the agent too.
"""

import os
import posixpath
from collections import Counter
from functools import cached_property

from untildone.core.phrases import count
from untildone.gate.context import GateContext
from untildone.gate.guard.hidden_files import hidden_files
from untildone.workspace.objects import parents_of

LISTING_CHARACTERS = 8000


class ShownTree:
    """The tree under judgement. Paths are from its root."""

    def __init__(self, context: GateContext) -> None:
        self._context = context
        self.root = context.workspace.root

    @cached_property
    def paths(self) -> list[str]:
        """Every file that may be shown, and so never an ignored `.env`."""
        context = self._context
        held = context.workspace.checkpoints.entries(context.trees.disk)
        return [path for path in held if not self.is_hidden(path)]

    def is_hidden(self, path: str) -> bool:
        """Whether only the hidden check needs the file."""
        return bool(self.hidden) and not self.hidden.isdisjoint([path, *parents_of(path)])

    def find(self, name: str) -> str | None:
        """Return the path of a file or folder that is named from the working folder or the root."""
        for folder in (self._context.workspace.cwd, self.root):
            path = os.path.relpath(os.path.realpath(folder / name), self.root)
            if path in self.paths or self.below(path):
                return path
        return None

    def below(self, folder: str) -> list[str]:
        """Return the files in a folder and its subfolders. The root is `.`."""
        prefix = "" if folder == "." else f"{folder}/"
        return [path for path in self.paths if path.startswith(prefix)]

    @cached_property
    def hidden(self) -> frozenset[str]:
        """The files and folders that only the hidden check needs."""
        contract = self._context.contract
        visible = (contract.verify_command, *(each.check for each in contract.criteria))
        return frozenset(() if contract.hidden_verify in visible else hidden_files(self._context))


def listing(paths: list[str], limit: int = LISTING_CHARACTERS) -> str:
    """Return a path to a line. To fit in `limit`, the fullest folders are given as a count."""
    lines, largest_open = paths, len(paths)
    while sum(len(line) + 1 for line in lines) > limit and largest_open:
        largest_open //= 2
        lines = _folded(paths, largest_open)
    if sum(len(line) + 1 for line in lines) > limit:
        lines = _outermost(paths)
    text = "\n".join(lines)
    if len(text) <= limit:
        return text
    kept = text[:limit].rpartition("\n")[0]
    return f"{kept}\n[… {len(lines) - len(kept.splitlines()):,} more cut …]"


def _folded(paths: list[str], largest_open: int) -> list[str]:
    """Give a count for the files of each folder that holds more than `largest_open` itself."""
    direct = Counter(map(posixpath.dirname, paths))

    def line(path: str) -> str:
        folder = posixpath.dirname(path)
        is_open = not folder or direct[folder] <= max(largest_open, 1)
        return path if is_open else f"{folder}/ ({count(direct[folder], 'file')})"

    return list(dict.fromkeys(map(line, paths)))


def _outermost(paths: list[str]) -> list[str]:
    """Give a count for each folder just below the one that all the paths share."""
    sizes = Counter(folder for path in paths for folder in parents_of(path))
    depth = sum(size == len(paths) for size in sizes.values())

    def line(path: str) -> str:
        folders = parents_of(path)[depth:]
        return f"{folders[0]}/ ({count(sizes[folders[0]], 'file')})" if folders else path

    return list(dict.fromkeys(map(line, paths)))
