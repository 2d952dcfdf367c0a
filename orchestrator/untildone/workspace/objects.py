"""The shadow git directory as a store of file contents and trees. Nothing here reads a work tree.

A checkpoint is a git tree id. Paths are relative to the root, with `/`.
"""

import contextlib
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from untildone.errors import StorageError
from untildone.system import git
from untildone.system.paths import ensure_content, private_dir

FILE = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
GITLINK = "160000"  # only in checkpoints of format 1, which did not look inside submodules

_CONFIG = """[core]
repositoryformatversion = 0
filemode = true
quotepath = false
attributesFile = /dev/null
logAllRefUpdates = false
compression = 1
fsync = none
[gc]
auto = 0
[advice]
addEmbeddedRepo = false
[user]
name = untildone
email = untildone@localhost
"""
_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding !diff\n"
_CHUNK_BYTES = 1 << 20
_CACHED_DIFFS = 64
_LARGEST_CACHED_DIFF_BYTES = 1 << 16
_diff_cache: dict[tuple[Path, str, str], bytes] = {}


class Entry(NamedTuple):
    """A file in a checkpoint."""

    mode: str
    blob: str


class Change(NamedTuple):
    """One path's difference between two checkpoints. None means that there is no file."""

    path: str
    before: Entry | None
    after: Entry | None


Entries = Mapping[str, Entry | None]


class ObjectStore:
    """Reads, compares and builds checkpoints."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir

    def create(self) -> None:
        """Create the git directory, if it is missing."""
        for folder in ("objects", "refs", "info"):
            private_dir(self.git_dir / folder)
        ensure_content(self.git_dir / "HEAD", b"ref: refs/heads/none\n")
        ensure_content(self.git_dir / "config", _CONFIG.encode())
        ensure_content(self.git_dir / "info/attributes", _ATTRIBUTES)

    def changes(self, before: str, after: str) -> list[Change]:
        """Return the files that differ between two checkpoints."""
        if before == after:
            return []
        fields = self._diff(before, after).split(b"\0")
        found = []
        for header, path in zip(fields[0::2], fields[1::2], strict=False):
            old_mode, new_mode, old_blob, new_blob, _ = header.decode().lstrip(":").split()
            old, new = _entry(old_mode, old_blob), _entry(new_mode, new_blob)
            found.append(Change(os.fsdecode(path), old, new))
        return found

    def changed_paths(self, before: str, after: str) -> set[str]:
        """Return the paths that differ between two checkpoints."""
        return {change.path for change in self.changes(before, after)}

    def edits(self, before: str, after: str) -> dict[str, Entry | None]:
        """Return the entries that turn `before` into `after`, as `compose` takes them."""
        return {change.path: change.after for change in self.changes(before, after)}

    def entries(self, tree: str, *paths: str) -> dict[str, Entry]:
        """Return every file of `tree`, or those at or below `paths`."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths)
        found = {}
        for line in listing.split(b"\0")[:-1]:
            header, _, path = line.partition(b"\t")
            mode, _, blob = header.decode().split()
            found[os.fsdecode(path)] = Entry(mode, blob)
        return found

    def read(self, entry: Entry) -> bytes:
        """Return a file's content."""
        return b"" if entry.mode == GITLINK else self.git("cat-file", "blob", entry.blob)

    @contextlib.contextmanager
    def streaming(self) -> Iterator[Callable[[Entry, BinaryIO], None]]:
        """Yield a function that copies a file's content to a stream. One git process serves all."""
        with subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self.git_dir,
            env=git.environment({"GIT_DIR": str(self.git_dir)}, isolated=True),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as reader:
            yield lambda entry, target: self._copy(reader, entry, target)

    def store(self, content: bytes, mode: str = FILE) -> Entry:
        """Keep `content`, and return its entry."""
        return Entry(mode, self.git("hash-object", "-w", "--stdin", stdin=content).decode().strip())

    def write_diff(self, before: str, after: str, target: Path, *arguments: str) -> None:
        """Write a patch straight to the file `target`, because it can be of any size."""
        options = ("--no-ext-diff", "--find-renames", f"--output={target}")
        self.git("diff", *options, before, after, *arguments)

    def compose(self, base: str, entries: Entries) -> str:
        """Return the checkpoint `base` with `entries` put in, or taken out where None."""
        if not entries:
            return base
        script = [
            b"commit refs/compose\ncommitter untildone <> 0 +0000\ndata 0",
            f'M 040000 {base} ""'.encode(),
        ]
        script += [b"D " + _quoted(path) for path, entry in entries.items() if entry is None]
        for path, entry in entries.items():
            if entry is not None:
                script.append(f"M {entry.mode} {entry.blob} ".encode() + _quoted(path))
        script += [b'ls ""', b"", b"reset refs/compose", b""]
        return self.git("fast-import", "--quiet", stdin=b"\n".join(script)).split()[2].decode()

    def prune(self, keep: Iterable[str]) -> None:
        """Drop the objects that neither `keep` nor an index leads to. Needs every lock."""
        names = "".join(f"{name}\n" for name in keep)
        modes = {"tree": "040000", "blob": FILE}
        listing = ""
        for line in self.git("cat-file", "--batch-check", stdin=names.encode()).splitlines():
            name, kind = line.decode().split()[:2]
            if kind in modes:
                listing += f"{modes[kind]} {kind} {name}\t{name}\n"
        kept = self.git("mktree", stdin=listing.encode()).decode().strip()
        self.git("update-ref", "refs/kept", kept)
        self.git("gc", "--quiet", "--prune=now")

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run git on the shadow directory and return its output. Raises if it fails."""
        return git.output(self.attempt(*arguments, stdin=stdin))

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run git on the shadow directory, whatever comes of it."""
        env = {"GIT_DIR": str(self.git_dir), "GIT_LITERAL_PATHSPECS": "1"}
        return git.call(*arguments, cwd=self.git_dir, env=env, stdin=stdin, isolated=True)

    def _diff(self, before: str, after: str) -> bytes:
        # Checkpoints never change, and the loop compares the same two many times.
        key = (self.git_dir, before, after)
        found = _diff_cache.get(key)
        if found is None:
            found = self.git("diff-tree", "-r", "-z", "--no-renames", before, after)
            if len(_diff_cache) >= _CACHED_DIFFS:
                _diff_cache.clear()
            if len(found) < _LARGEST_CACHED_DIFF_BYTES:
                _diff_cache[key] = found
        return found

    def _copy(self, reader: "subprocess.Popen[bytes]", entry: Entry, target: BinaryIO) -> None:
        assert reader.stdin and reader.stdout
        reader.stdin.write(f"{entry.blob}\n".encode())
        reader.stdin.flush()
        header = reader.stdout.readline().split()
        left = int(header[2]) if header[1:2] == [b"blob"] else -1
        while left > 0 and (chunk := reader.stdout.read(min(left, _CHUNK_BYTES))):
            target.write(chunk)
            left -= len(chunk)
        if left:
            raise StorageError(
                f"The checkpoints in {self.git_dir} lack the content {entry.blob}.",
                "Your files are untouched. Start again with --fresh.",
            )
        reader.stdout.read(1)


def parents_of(path: str) -> list[str]:
    """Return the folders above `path`, outermost first, without the root."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def _entry(mode: str, blob: str) -> Entry | None:
    return Entry(mode, blob) if int(mode) else None


def _quoted(path: str) -> bytes:
    escaped = re.sub(rb'["\\\n]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
    return b'"' + escaped + b'"'
