"""The tree as the user had it, seen through the agent's changes, so that nothing lists a whole tree."""

import contextlib
import os
import posixpath
import re
from functools import cached_property

from untildone.workspace.checkpoints import Entry
from untildone.workspace.workspace import Workspace

_LONGEST_SCRIPT_BYTES = 1 << 20


class Original:
    def __init__(self, workspace: Workspace, tree: str, now: str) -> None:
        """`now` is the checkpoint of the disk."""
        self.workspace = workspace
        self.tree = tree
        self.now = now
        self.changes = {change.path: change for change in workspace.checkpoints.changes(tree, now)}

    def had(self, path: str) -> bool:
        change = self.changes.get(path)
        return change.before is not None if change else os.path.isfile(self.workspace.root / path)

    def is_new(self, path: str) -> bool:
        return path in self.changes and self.changes[path].before is None

    def knows(self, path: str) -> bool:
        """Whether it is a file, then or now."""
        return path in self.changes or os.path.isfile(self.workspace.root / path)

    def text(self, path: str) -> str:
        """As it was; for a file that the agent made, as it is."""
        if (change := self.changes.get(path)) and change.before:
            return self.read(change.before)
        return self.text_now(path)

    def text_now(self, path: str) -> str:
        with contextlib.suppress(OSError):
            if (file := self.workspace.root / path).is_file():
                with file.open("rb") as stream:
                    return stream.read(_LONGEST_SCRIPT_BYTES).decode(errors="surrogateescape")
        return ""

    def read(self, entry: Entry | None) -> str:
        return (
            self.workspace.checkpoints.read(entry).decode(errors="surrogateescape") if entry else ""
        )

    def paths(self) -> list[str]:
        listing = self.workspace.checkpoints.git(
            "ls-tree", "-r", "-z", "--name-only", "--full-tree", self.tree
        )
        return os.fsdecode(listing).split("\0")[:-1]

    @cached_property
    def links(self) -> list[str]:
        """The symbolic links that are in the tree now."""
        staged = self.workspace.checkpoints.git("ls-files", "-z", "--stage")
        return [
            os.fsdecode(link) for link in re.findall(rb"(?:^|\0)120000 [^\t]*\t([^\0]*)", staged)
        ]

    def resolve(self, folder: str, word: str) -> str:
        """A path from the root, or an absolute one for what lies outside it."""
        root = str(self.workspace.root)
        path = posixpath.normpath(
            posixpath.join(root, folder, os.path.expanduser(word.replace("\0", "")))
        )
        return "" if path == root else path.removeprefix(root + "/")

    def local(self, path: str) -> str:
        """Without the working folder, whose own name says nothing about the files in it."""
        return path.removeprefix(self.workspace.subdir + "/")
