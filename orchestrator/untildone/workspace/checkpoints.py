"""Checkpoints of a work tree in a shadow git directory. The user's repository is only ever read.

A checkpoint is a git tree id. Paths are relative to the root, with `/`.
"""

import contextlib
import os
import re
import stat
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from untildone.system import git
from untildone.system.paths import EXPORTS, ensure_content, private_dir, write_atomically
from untildone.workspace.own_output import logs_within

LARGEST_FILE_BYTES = 100 << 20
_BATCH_FILES = 5000
GITLINK = "160000"
SYMLINK = "120000"
NEVER_WORK = (f"{EXPORTS}/", "__pycache__/", "node_modules/", ".venv/", ".DS_Store")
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
_recent_diffs: dict[tuple[Path, str, str], bytes] = {}


class Entry(NamedTuple):
    mode: str
    blob: str


class Change(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None


class Checkpoints:
    def __init__(self, git_dir: Path, root: Path, index: str = "index") -> None:
        self.git_dir = git_dir
        self.root = root
        self.skipped: set[str] = set()  # unreadable, too large, or a repository with no commit
        self.ignored_at_start: list[str] | None = None
        self._index = git_dir / index
        self._excludes = git_dir / f"{index}.exclude"
        self._kept_out = git_dir / f"{index}.kept-out"
        self._owed = git_dir / f"{index}.owed"
        self._latest: str | None = None

    def prepare(self, also_ignore: Iterable[str] = ()) -> None:
        """Make ready for snapshots, taking the user's ignore rules as they are now. Needs the tree's lock."""
        for folder in ("objects", "refs", "info"):
            private_dir(self.git_dir / folder)
        ensure_content(self.git_dir / "HEAD", b"ref: refs/heads/none\n")
        ensure_content(self.git_dir / "config", _CONFIG.encode())
        ensure_content(
            self.git_dir / "info/attributes",
            b"* -text -filter -ident -working-tree-encoding !diff\n",
        )
        rules = [*_user_excludes(self.root), *NEVER_WORK, *map(_literal, also_ignore)]
        if self.git_dir.is_relative_to(
            self.root
        ):  # a state folder inside the tree must not hold itself
            rules.append(_literal(self.git_dir.parents[2].relative_to(self.root).as_posix()))
            ensure_content(self.git_dir.parents[1] / ".gitignore", b"*\n")
        with contextlib.suppress(FileNotFoundError):
            rules.append(os.fsdecode(self._kept_out.read_bytes()))
        ensure_content(self._excludes, os.fsencode("\n".join(rules) + "\n"))

    def keep_out_ignored(self) -> None:
        """What is ignored now stays so until `let_in`: an agent's new .gitignore must not make `.env` its work."""
        listing = self.ignored_at_start or []
        # A folder that is listed with its content is not ignored itself, and may yet get files that count.
        whole = (
            path
            for path, after in pairwise([*listing, ""])
            if path[-1] != "/" or not after.startswith(path)
        )
        paths = [
            path for path in whole if not path.endswith(NEVER_WORK) and path not in self.skipped
        ]
        write_atomically(self._kept_out, os.fsencode("\n".join(map(_literal, paths))))
        self._ignore(paths)

    def let_in(self) -> None:
        self._kept_out.unlink(missing_ok=True)

    def fill(self, tree: str) -> None:
        """Write `tree` into a root that is empty."""
        self._index.unlink(missing_ok=True)
        self._owed.unlink(missing_ok=True)
        self.git("read-tree", "-m", "-u", tree)
        self._latest = tree

    def leave_out_changes_since(self, tree: str) -> None:
        """After setting a copy up: new files are ignored from now on, and changed ones go back."""
        self._ignore(self._others("--directory"))
        self.restore(self.snapshot(), tree)

    def discard(self) -> None:
        """Forget a root that is no more. Its checkpoints stay."""
        for file in (self._index, self._excludes, self._kept_out, self._owed):
            file.unlink(missing_ok=True)

    def first_snapshot(
        self, progress: Callable[[int, int], None] = lambda _done, _total: None
    ) -> str:
        """A start's snapshot. It also takes in the files that the user tracks in spite of their ignore rules."""
        with ThreadPoolExecutor() as walks:  # each takes about as long as `git status`
            updated, ignored = walks.submit(self._add, "--update"), walks.submit(self.ignored)
            others = walks.submit(self._others)
            logs = logs_within(self.root)
        new = [path for path in others.result() if path not in logs]
        updated.result()
        if logs:
            self._ignore(logs)
            self.forget(logs)
        if new:
            self._pack(self._without_large(new), progress)
            self._add("--all")
        self.ignored_at_start = self.ignored() if new else ignored.result()
        tracked = git.tracked_among(
            self.root, [path for path in self.ignored_at_start if path != f"{EXPORTS}/"]
        )
        self.include(path for path in tracked if path not in self.skipped and path not in logs)
        return self.latest()

    def snapshot(self) -> str:
        self._add("--all")
        return self.latest()

    def latest(self) -> str:
        """The last snapshot, with the files included since. The disk is not looked at."""
        self._latest = self._latest or self.git("write-tree").decode().strip()
        return self._latest

    def ignored(self) -> list[str]:
        """What no snapshot takes in. A folder that is ignored whole ends in `/`."""
        return self._others("--ignored", "--directory")

    def thorough_snapshot(self) -> str:
        """Reread every file: a same-size edit within one second can escape the cached file times."""
        self.git("read-tree", self._latest or self.snapshot())
        return self.snapshot()

    def include(self, paths: Iterable[str]) -> None:
        """Follow these files from now on, whatever the ignore rules say."""
        if present := [path for path in paths if os.path.lexists(self.root / path)]:
            self.attempt(
                "update-index", "--add", "--replace", "-z", "--stdin", stdin=_joined(present)
            )
            self._latest = None

    def forget(self, paths: Iterable[str]) -> None:
        """Stop following these files, if the ignore rules cover them."""
        self.git("update-index", "--force-remove", "-z", "--stdin", stdin=_joined(paths))
        self._latest = None

    def changes(self, before: str, after: str) -> list[Change]:
        if before == after:
            return []
        fields = self._diff(before, after).split(b"\0")
        found = []
        for header, path in zip(fields[0::2], fields[1::2], strict=False):
            old_mode, new_mode, old_blob, new_blob, _ = header.decode().lstrip(":").split()
            found.append(
                Change(os.fsdecode(path), _entry(old_mode, old_blob), _entry(new_mode, new_blob))
            )
        return found

    def entries(self, tree: str, *paths: str) -> dict[str, Entry]:
        """Every file of `tree`, or those at or below `paths`."""
        found = {}
        for line in filter(
            None, self.git("ls-tree", "-r", "-z", "--full-tree", tree, "--", *paths).split(b"\0")
        ):
            header, _, path = line.partition(b"\t")
            mode, _, blob = header.decode().split()
            found[os.fsdecode(path)] = Entry(mode, blob)
        return found

    def read(self, entry: Entry) -> bytes:
        return b"" if entry.mode == GITLINK else self.git("cat-file", "blob", entry.blob)

    def store(self, content: bytes, mode: str = "100644") -> Entry:
        return Entry(mode, self.git("hash-object", "-w", "--stdin", stdin=content).decode().strip())

    def write_diff(self, before: str, after: str, target: Path, *arguments: str) -> None:
        """Straight to a file, because a diff can be of any size."""
        self.git(
            "diff",
            "--no-ext-diff",
            "--find-renames",
            f"--output={target}",
            before,
            after,
            *arguments,
        )

    def compose(self, base: str, entries: Mapping[str, Entry | None]) -> str:
        """The tree `base` with `entries` put in, or taken out where None. The disk is not touched."""
        if not entries:
            return base
        script = [
            b"commit refs/compose\ncommitter untildone <> 0 +0000\ndata 0",
            f'M 040000 {base} ""'.encode(),
        ]
        script += [b"D " + _quoted(path) for path, entry in entries.items() if entry is None]
        script += [
            f"M {e.mode} {e.blob} ".encode() + _quoted(path)
            for path, e in entries.items()
            if e is not None
        ]
        script += [b'ls ""', b"", b"reset refs/compose", b""]
        return self.git("fast-import", "--quiet", stdin=b"\n".join(script)).split()[2].decode()

    def restore(self, now: str, target: str) -> list[str]:
        """Turn the files that differ between checkpoint `now` and `target` into the target's.

        A file that changed since `now` is left alone and returned, so nothing unsaved is overwritten.
        After a crash, the same call finishes the job.
        """
        differing = self.changes(now, target)
        if not (wanted := [change for change in differing if not _is_gitlink(change)]):
            return []
        # An ignored file may stand where the target has one.
        self.include(change.path for change in wanted if not (self.root / change.path).is_dir())
        present = self.snapshot()
        moved = {change.path: change.after for change in self.changes(now, present)}
        safe = {change.path: change.after for change in wanted if change.path not in moved}
        goal = (
            target
            if present == now and len(safe) == len(differing)
            else self.compose(present, safe)
        )
        self.git("read-tree", "-m", "-u", present, goal)
        self._latest = goal
        forget_bytecode(self.root, safe)
        return [
            change.path for change in wanted if moved.get(change.path, change.after) != change.after
        ]

    @contextlib.contextmanager
    def swapped(self, now: str, target: str) -> Iterator[None]:
        """Have `target` on disk for a while. If we die meanwhile, `recover` brings `now` back."""
        write_atomically(self._owed, f"{target} {now}".encode())
        try:
            self.restore(now, target)
            yield
        finally:
            self.recover()

    def recover(self) -> None:
        """Finish what a crash cut short. Needs the tree's lock."""
        self._index.with_name(self._index.name + ".lock").unlink(missing_ok=True)
        if self._owed.exists():
            self.restore(*self._owed.read_text().split())
            self._owed.unlink()

    def prune(self, keep: Iterable[str]) -> None:
        """Drop every object that neither `keep` nor an index leads to. Needs every lock of the tree."""
        known = self.git(
            "cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in keep).encode()
        )
        kinds = {"tree": "040000", "blob": "100644"}
        found = (line.split()[:2] for line in known.decode().splitlines())
        listing = "".join(
            f"{kinds[kind]} {kind} {name}\t{name}\n" for name, kind in found if kind in kinds
        )
        self.git(
            "update-ref", "refs/kept", self.git("mktree", stdin=listing.encode()).decode().strip()
        )
        self.git("gc", "--quiet", "--prune=now")

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git.output(self.attempt(*arguments, stdin=stdin))

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self._index),
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "core.excludesFile",
            "GIT_CONFIG_VALUE_0": str(self._excludes),
        }
        return git.call(*arguments, cwd=self.root, env=env, stdin=stdin, isolated=True)

    def _diff(self, before: str, after: str) -> bytes:
        """Checkpoints never change, and the loop compares the same two many times. Short answers are kept."""
        if (found := _recent_diffs.get(key := (self.git_dir, before, after))) is None:
            found = self.git("diff-tree", "-r", "-z", "--no-renames", before, after)
            if len(_recent_diffs) >= 64:
                _recent_diffs.clear()
            if len(found) < 1 << 16:
                _recent_diffs[key] = found
        return found

    def _others(self, *options: str) -> list[str]:
        return os.fsdecode(
            self.git("ls-files", "-z", "--others", "--exclude-standard", *options)
        ).split("\0")[:-1]

    def _add(self, which: str) -> None:
        added = self.attempt("add", which, "-v", "--ignore-errors")
        problems = os.fsdecode(added.stderr)
        if added.returncode > 1 or "No space left" in problems or "unable to write" in problems:
            git.output(added)
        self.skipped.update(
            re.findall(
                r"error: (?:unable to index file )?'(.+)'(?: does not have|$)", problems, re.M
            )
        )
        if added.stdout:
            self._latest = None

    def _pack(self, files: list[str], progress: Callable[[int, int], None]) -> None:
        """For many files, one pack is much faster to write than as many loose objects."""
        if len(files) > _BATCH_FILES:
            for done in range(0, len(files), _BATCH_FILES):
                progress(done, len(files))
                batch = _joined(files[done : done + _BATCH_FILES])
                self.attempt(
                    "-c",
                    "core.bigFileThreshold=1",
                    "update-index",
                    "--add",
                    "-z",
                    "--stdin",
                    stdin=batch,
                )
            progress(len(files), len(files))
            self._latest = None

    def _without_large(self, paths: list[str]) -> list[str]:
        """The plain files among `paths`. Those too large to keep are ignored from now on."""
        large: list[str] = []
        small: list[str] = []
        for path in paths:
            with contextlib.suppress(OSError):
                status = os.lstat(os.path.join(self.root, path))
                if stat.S_ISREG(status.st_mode):
                    (large if status.st_size > LARGEST_FILE_BYTES else small).append(path)
        self.skipped.update(large)
        self._ignore(large)
        return small

    def _ignore(self, paths: Iterable[str]) -> None:
        with self._excludes.open("ab") as rules:
            rules.writelines(os.fsencode(_literal(path)) + b"\n" for path in paths)


def forget_bytecode(root: Path, paths: Iterable[str]) -> None:
    """Python trusts cached bytecode by size and whole-second mtime, so a quick edit can run stale code."""
    for source in (root / path for path in paths if path.endswith(".py")):
        with contextlib.suppress(OSError):
            for cached in (source.parent / "__pycache__").iterdir():
                if cached.name.startswith(source.stem + "."):
                    cached.unlink()


def _user_excludes(root: Path) -> list[str]:
    personal = git.ask(root, "config", "--path", "core.excludesFile") or os.path.join(
        os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore"
    )
    files = [root / personal, root / _own_excludes(root)]
    return [os.fsdecode(file.read_bytes()) for file in files if file.is_file()]


def _own_excludes(root: Path) -> str:
    is_plain = (root / ".git/objects").is_dir()
    return (
        ".git/info/exclude"
        if is_plain
        else git.ask(root, "rev-parse", "--git-path", "info/exclude")
    )


def _entry(mode: str, blob: str) -> Entry | None:
    return Entry(mode, blob) if int(mode) else None


def _is_gitlink(change: Change) -> bool:
    return any(entry and entry.mode == GITLINK for entry in (change.before, change.after))


def _joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _quoted(path: str) -> bytes:
    return (
        b'"' + re.sub(rb'["\\\n]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path)) + b'"'
    )


def _literal(path: str) -> str:
    """An ignore rule that matches just `path`."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
