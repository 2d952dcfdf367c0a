"""Copying a tree's files, the ignored ones too, so that nothing in the copy leads back to it."""

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from untildone.workspace.copies import remove_folder
from untildone.workspace.relocation import Relocation

_LARGEST_REWRITTEN_BYTES = 16 << 20
_SNIFFED_BYTES = 8000  # as git does, to tell text from binary
_ENTRIES_PER_POLL = 200
_MARKS_OF_GENERATED_FOLDERS = frozenset({"pyvenv.cfg", "CMakeCache.txt"})
# Where installers record the tree's path.
_RECORDS_THE_PATH = re.compile(
    r"(?:^|/)(?:\.?bin/[^/]+|pyvenv\.cfg|direct_url\.json|__editable__[^/]+|CMakeCache\.txt"
    r"|Makefile2?|[^/]+\.(?:pth|egg-link|ninja|make|cmake))$"
)


@dataclass
class Mirror:
    """Makes a copy equal to `source`. Doing so again copies only what has changed.

    No file is shared through a link. No `.git` is copied; `repositories` says where they were.
    """

    source: Path
    users_tree: Path  # the same, unless `source` is itself a copy, with links to the user's files
    relocation: Relocation
    # Paths from the root, each with all that is below it.
    ignored: frozenset[str]
    left_out: frozenset[str]
    poll: Callable[[], None]
    repositories: dict[Path, Path] = field(default_factory=dict)  # the source's, by the copy's
    _borrowed: list[str] = field(default_factory=list)
    _entries: int = 0
    _copied_by_ns: int = 0

    @property
    def _root(self) -> Path:
        return self.relocation.copy

    def update(self, borrowed: Sequence[str] = ()) -> None:
        """Copy what is missing or has been changed, and remove what has been added.

        The `borrowed` paths come from the user's tree if the source lacks them.
        """
        self.repositories.clear()
        self._borrowed = list(borrowed)
        self._folder(str(self.source), "", is_generated=False)
        while self._borrowed:
            self._borrow(self._borrowed.pop())
        stamp = self._root.with_name("copied")  # the disk's own clock, which sets each ctime
        stamp.touch()
        self._copied_by_ns = stamp.stat().st_ctime_ns

    def _borrow(self, path: str) -> None:
        """Copy the highest folder of `path` that the copy lacks."""
        for each in (*reversed(Path(path).parents), Path(path)):
            source, target = self.users_tree / each, self._root / each
            if target.is_symlink() or str(each) in self.left_out:
                return
            if not target.exists():
                self._entry(str(source), str(each), None, is_generated=True)
                return

    def _folder(self, source: str, path: str, is_generated: bool) -> None:
        target = os.path.join(self._root, path)
        with contextlib.suppress(FileExistsError):
            os.mkdir(target)
        os.chmod(target, stat.S_IMODE(os.stat(source).st_mode) | stat.S_IRWXU)
        with os.scandir(target) as entries:
            present = {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
        names = os.listdir(source)
        is_generated = is_generated or not _MARKS_OF_GENERATED_FOLDERS.isdisjoint(names)
        for name in names:
            child = os.path.join(path, name)
            if name == ".git":
                self.repositories[Path(target)] = Path(source)
            elif child not in self.left_out:
                below = is_generated or child in self.ignored
                self._entry(os.path.join(source, name), child, present.pop(name, None), below)
        for name in present:
            _remove(os.path.join(target, name))

    def _entry(
        self, source: str, path: str, had: os.stat_result | None, is_generated: bool
    ) -> None:
        """Copy one entry. `had` is the status of what stands in its place."""
        self._entries += 1
        if not self._entries % _ENTRIES_PER_POLL:
            self.poll()
        target = os.path.join(self._root, path)
        # What vanishes meanwhile, or the user cannot read, no check has used.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            status = os.lstat(source)
            if stat.S_ISLNK(status.st_mode) and self._is_shared(source, path):
                source = os.path.join(self.users_tree, path)
                status, is_generated = os.lstat(source), True
            if had and not self._is_intact(had, status):
                _remove(target)
                had = None
            if stat.S_ISDIR(status.st_mode):
                self._folder(source, path, is_generated)
            elif stat.S_ISLNK(status.st_mode):
                self._link(source, path)
            elif stat.S_ISREG(status.st_mode) and not had:
                self._file(source, path, status, is_generated)

    def _is_shared(self, link: str, path: str) -> bool:
        """Whether this is a link that `--share` made, to the same place in the user's tree."""
        return os.readlink(link) == os.path.join(self.users_tree, path) != link

    def _is_intact(self, had: os.stat_result, original: os.stat_result) -> bool:
        if stat.S_ISDIR(had.st_mode):
            return stat.S_ISDIR(original.st_mode)
        is_same_file = stat.S_ISREG(had.st_mode) and had.st_mode == original.st_mode | stat.S_IRUSR
        is_untouched = had.st_ctime_ns < self._copied_by_ns
        return is_same_file and is_untouched and had.st_mtime_ns == original.st_mtime_ns

    def _link(self, source: str, path: str) -> None:
        """Make a link that leads to the copy's own file, if the original's led into the tree."""
        target, text = self._root / path, os.readlink(source)
        end = os.path.realpath(source)
        next_step = os.path.normpath(os.path.join(os.path.dirname(source), text))
        place = self.relocation.place_of(next_step) or self.relocation.place_of(end)
        if place:
            if not Path(next_step).is_relative_to(self.source):
                self._borrowed.append(place)
            target.symlink_to(os.path.relpath(self._root / place, target.parent))
        elif not self.users_tree.is_relative_to(end):  # or it would be a way back
            target.symlink_to(next_step)

    def _file(self, source: str, path: str, status: os.stat_result, is_generated: bool) -> None:
        """Copy a file with its time, which build tools go by. The work itself is never altered."""
        may_name_the_tree = (
            is_generated
            and status.st_size <= _LARGEST_REWRITTEN_BYTES
            and (self.relocation.is_unmistakable or _RECORDS_THE_PATH.search(path))
        )
        target = os.path.join(self._root, path)
        if may_name_the_tree and (text := _text_of(source)) is not None:
            with open(target, "xb") as file:
                file.write(self.relocation.in_bytes(text))
        else:
            shutil.copyfile(source, target)
        os.chmod(target, stat.S_IMODE(status.st_mode) | stat.S_IRUSR)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _text_of(path: str) -> bytes | None:
    """Return a file's content, unless it is binary."""
    with open(path, "rb") as file:
        head = file.read(_SNIFFED_BYTES)
        return None if b"\0" in head else head + file.read()


def too_large(root: Path, paths: Collection[str], most_bytes: int) -> list[str]:
    """Return the largest of `paths`, as many as must go for the others to fit in `most_bytes`."""
    sizes = {path: _size(root / path, most_bytes) for path in paths}
    left_out: list[str] = []
    for path in sorted(sizes, key=sizes.__getitem__):
        most_bytes -= sizes[path]
        if most_bytes < 0:
            left_out.append(path)
    return left_out


def _size(top: Path, enough: int) -> int:
    """Return the bytes at and below `top`, or some number above `enough`."""
    total, folders = 0, [str(top)]
    if not top.is_dir():
        return top.stat().st_size if top.is_file() else 0
    while folders and total <= enough:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    total += entry.stat(follow_symlinks=False).st_size
    return total


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        remove_folder(Path(path))
    else:
        os.unlink(path)
