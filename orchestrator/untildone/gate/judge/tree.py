"""The files that a judge may be shown: all but the ignored ones and the hidden check's.

A judge's reasons go to the agent, so whatever the judge is shown can reach the agent too.
"""

import os
import posixpath
import re
from collections import Counter
from functools import cached_property
from pathlib import Path

from untildone.core.phrases import count
from untildone.gate.context import GateContext
from untildone.gate.guard.guarded_files import for_commands
from untildone.gate.guard.hidden_files import hidden_files
from untildone.system import git
from untildone.workspace.objects import parents_of

LISTING_CHARACTERS = 8000
_WORD = re.compile(r"[^\s\"'<>|;&()=:]+")
_NAMED_AS_HIDDEN = re.compile(r"hidden|h[eo]ld[_-]?out", re.IGNORECASE)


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
        return [path for path in held if not self._is_withheld(path)]

    @cached_property
    def changed(self) -> set[str]:
        """The paths of the work."""
        trees = self._context.trees
        return self._context.workspace.checkpoints.changed_paths(trees.baseline, trees.work)

    def _is_withheld(self, path: str) -> bool:
        """Whether the file is ignored or the hidden check's, and the agent has not changed it."""
        is_named = not self._withheld.isdisjoint([path, *parents_of(path)])
        return is_named and path not in self.changed

    def find(self, name: str) -> str | None:
        """Return the path of a file or folder that is named from the working folder or the root."""
        for folder in (self._context.workspace.cwd, self.root):
            path = self._followed(folder / name)
            if path in self.paths or self.below(path):
                return path
        return None

    def file_at(self, path: str) -> str | None:
        """Return the file at a path, or the one that a link there leads to, if it may be shown."""
        target = self._followed(self.root / path)
        return target if target in self.paths else None

    def holding(self, text: str) -> list[str]:
        """Return the text files that hold a text, in any letter case."""
        checkpoints, disk = self._context.workspace.checkpoints, self._context.trees.disk
        found = checkpoints.attempt("grep", "-lIizF", "-e", text, disk, "--").stdout
        names = (os.fsdecode(name).removeprefix(f"{disk}:") for name in found.split(b"\0")[:-1])
        return [path for path in names if not self._is_withheld(path)]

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

    @cached_property
    def of_hidden_check(self) -> frozenset[str]:
        """The files that the hidden check runs or compares with, even if others do too."""
        context, hidden = self._context, self._context.contract.hidden_verify
        if not hidden:
            return frozenset()
        found = for_commands(context, context.trees.disk, [hidden])[0].dependencies
        return frozenset(found.scripts | found.sourced | found.goldens | found.standalone)

    @cached_property
    def _withheld(self) -> frozenset[str]:
        # The data that the hidden files read is not known, but a folder's name may give it away.
        folders = (folder for path in self.hidden for folder in parents_of(path))
        named_as_hidden = filter(_NAMED_AS_HIDDEN.search, folders)
        return self.hidden.union(
            self._ignored(), named_as_hidden, self._named_only_by_hidden_check()
        )

    def _ignored(self) -> set[str]:
        """Return the ignored files that the checkpoint holds because a check depends on them."""
        workspace = self._context.workspace
        listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        held = set(os.fsdecode(workspace.checkpoints.git(*listing)).split("\0")[:-1])
        return held and held.difference(git.ask(workspace.project.root, *listing).split("\0"))

    def _named_only_by_hidden_check(self) -> set[str]:
        context, contract = self._context, self._context.contract
        visible = (contract.verify_command, *(each.check for each in contract.criteria))
        words = set(_WORD.findall(contract.hidden_verify or ""))
        words.difference_update(_WORD.findall("\n".join(filter(None, visible))))
        files = (context.workspace.cwd / word for word in words)
        return {self._followed(file) for file in files if os.path.isfile(file)}

    def _followed(self, file: Path) -> str:
        return os.path.relpath(os.path.realpath(file), self.root)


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
