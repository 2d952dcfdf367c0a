"""Store a checkpoint's files in the user's repository as `git add` would.

`git add` itself cannot be used: it reads the disk, and the proved work is a checkpoint.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from untildone.system import git
from untildone.workspace import repository
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.merging import merge_text
from untildone.workspace.objects import EXECUTABLE, FILE, GITLINK, SYMLINK, Entry, parents_of


class Importer:
    """Applies one repository's filters, line-ending rules and settings for modes."""

    def __init__(self, root: Path, checkpoints: Checkpoints, attributes_in: Path | None = None):
        """`attributes_in` is the work tree whose .gitattributes count, if that is not `root`."""
        self._root = root
        self._checkpoints = checkpoints
        self._work_tree = attributes_in or root
        self._env = repository.using_work_tree(root, self._work_tree)
        self._tracks_modes = git.is_enabled(root, "core.fileMode", default=True)
        self._has_symlinks = git.is_enabled(root, "core.symlinks", default=True)

    def add(
        self, path: str, file: Entry | None, tracked: Entry | None, *, strict: bool = True
    ) -> Entry | None:
        """Return the entry that `file` of a checkpoint gets, where git has `tracked` so far.

        Unless `strict`, core.safecrlf does not refuse it.
        """
        if file is None:
            return None
        content = self._checkpoints.read(file)
        mode = self._mode(file, tracked)
        if mode == SYMLINK:
            return Entry(mode, _store(self._root, content))
        settings = [] if strict else ["-c", "core.safecrlf=false"]
        if b"\r\n" in content and tracked and self._was_committed_with_crlf(tracked):
            # `git add` leaves such a file's line endings alone, unless it is declared as text.
            # `hash-object` does not look at what is tracked, so that rule is applied here.
            settings += ["-c", "core.autocrlf=false"]
            if self._is_only_detected_as_text(path):
                return Entry(mode, _store(self._root, content))
        blob = self._git(*settings, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
        return Entry(mode, blob.decode().strip())

    def is_checkout_of(self, path: str, file: Entry | None, tracked: Entry | None) -> bool:
        """Whether `file` of a checkpoint has the bytes that checking `tracked` out would write."""
        if not (file and tracked) or tracked.mode == GITLINK:
            return False
        done = git.call("cat-file", "--filters", f"--path={path}", tracked.blob, cwd=self._root)
        return done.returncode == 0 and done.stdout == self._checkpoints.read(file)

    def _mode(self, file: Entry, tracked: Entry | None) -> str:
        if file.mode == SYMLINK:
            return SYMLINK
        if tracked and tracked.mode == SYMLINK and not self._has_symlinks:
            return SYMLINK
        if self._tracks_modes:
            return file.mode
        return tracked.mode if tracked and is_regular(tracked) else FILE

    def _was_committed_with_crlf(self, tracked: Entry) -> bool:
        if not is_regular(tracked):
            return False
        content = _read(self._root, tracked)
        return b"\r\n" in content and b"\0" not in content

    def _is_only_detected_as_text(self, path: str) -> bool:
        """Whether `text=auto` is the only attribute that converts the file."""
        names = ("text", "filter", "ident", "working-tree-encoding")
        fields = self._git("check-attr", "-z", *names, "--", path).split(b"\0")
        text, *others = fields[2::3]
        return text == b"auto" and all(value in (b"unspecified", b"unset") for value in others)

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git.output(git.call(*arguments, cwd=self._work_tree, env=self._env, stdin=stdin))


class Spellings:
    """With core.ignoreCase, git keeps the case that it knows a file or folder by."""

    def __init__(self, tracked: Iterable[str], on_disk: Iterable[str]) -> None:
        """`tracked` leaves out what the run removed, so that a rename of the case is kept."""
        only_in_git = _with_folders(tracked) - _with_folders(on_disk)
        self._known: Mapping[str, str] = {path.lower(): path for path in only_in_git}

    def of(self, path: str) -> str:
        """Return `path` as git spells it."""
        spelled = ""
        for name in path.split("/"):
            spelled = os.path.join(spelled, name)
            spelled = self._known.get(spelled.lower(), spelled)
        return spelled


def is_regular(entry: Entry) -> bool:
    return entry.mode in (FILE, EXECUTABLE)


def merge_entries(
    root: Path, base: Entry | None, ours: Entry | None, theirs: Entry | None
) -> Entry | None:
    """Merge three versions of a file in the user's repository. Return None if they conflict."""
    if not (base and ours and theirs) or not all(map(is_regular, (base, ours, theirs))):
        return None
    mode = ours.mode if theirs.mode == base.mode else theirs.mode
    if ours.blob == base.blob:  # also for binary files, which cannot be merged as text
        return Entry(mode, theirs.blob)
    text = merge_text(_read(root, base), _read(root, ours), _read(root, theirs))
    return None if text is None else Entry(mode, _store(root, text))


def _with_folders(paths: Iterable[str]) -> set[str]:
    files = set(paths)
    return files.union(*map(parents_of, files))


def _read(root: Path, entry: Entry) -> bytes:
    return git.output(git.call("cat-file", "blob", entry.blob, cwd=root))


def _store(root: Path, content: bytes) -> str:
    done = git.call("hash-object", "-w", "--stdin", "--no-filters", cwd=root, stdin=content)
    return git.output(done).decode().strip()
