"""A read-only view of a tree, as it was at the start and as it is now."""

import posixpath
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol


class Files(Protocol):
    """The text of files, by path. A `dict[str, str]` is one."""

    def __contains__(self, path: str, /) -> bool: ...

    def __getitem__(self, path: str, /) -> str: ...

    def __iter__(self) -> Iterator[str]: ...


@dataclass(frozen=True)
class TreeView:
    """Two versions of a tree. Paths are from the root, and absolute for files outside it."""

    original: Files
    current: Files
    changed: Collection[str] = ()  # added, edited or removed since the start
    root: str = "/"
    subdir: str = ""  # where commands run
    expand_home: Callable[[str], str] = lambda path: path
    is_executable: Callable[[str], bool] = lambda _path: False
    is_system_program: Callable[[str], bool] = lambda _name: False

    def had(self, path: str) -> bool:
        """Whether the file existed at the start."""
        return path in self.original

    def tracks(self, path: str) -> bool:
        """Whether the file existed at the start and was not ignored. This lists the whole tree."""
        return path in self._tracked

    @cached_property
    def _tracked(self) -> frozenset[str]:
        return frozenset(self.original)

    def is_new(self, path: str) -> bool:
        """Whether the file was added since the start."""
        return path in self.changed and path not in self.original

    def knows(self, path: str) -> bool:
        """Whether the file existed at the start or exists now."""
        return path in self.changed or path in self.current

    def text(self, path: str) -> str:
        """Return the file's original text, or its current text if it is new."""
        return self.original[path] if path in self.original else self.current_text(path)

    def current_text(self, path: str) -> str:
        """Return the file's current text, or "" if there is no such file."""
        if path not in self.current:
            return ""
        return self.current[path]

    def resolve(self, folder: str, word: str) -> str:
        """Return the path that a command running in `folder` means by `word`."""
        expanded = self.expand_home(word.replace("\0", ""))
        path = posixpath.normpath(posixpath.join(self.root, folder, expanded))
        return "" if path == self.root else path.removeprefix(self.root.rstrip("/") + "/")

    def local(self, path: str) -> str:
        """Return the path without the working folder, whose name says nothing about its files."""
        return path.removeprefix(self.subdir + "/")
