"""Taking checkpoints of a work tree. The tree and the user's repository are only read."""

import contextlib
import os
import re
import stat
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from untildone.system import git
from untildone.system.paths import EXPORTS, ensure_content, write_atomically
from untildone.workspace import ignore_rules, letter_case, nested
from untildone.workspace.ignore_rules import NEVER_WORK, literal
from untildone.workspace.inventory import Inventory
from untildone.workspace.objects import Entries, Entry, ObjectStore, parents_of
from untildone.workspace.own_output import logs_within

LARGEST_FILE_BYTES = 100 << 20
_BATCH_FILES = 5000
_NOT_INDEXED = re.compile(r"error: unable to index file '(.+)'$", re.MULTILINE)
_MET_A_REPOSITORY = re.compile(r"adding embedded git repository|does not have a commit checked out")
_GITLINK_IN_INDEX = re.compile(rb"(?:^|\0)160000 [^\t]*\t([^\0]*)")

Progress = Callable[[int, int], None]


class Checkpoints(ObjectStore):
    """The checkpoints of one work tree. `index` names the git index that follows its files."""

    def __init__(self, git_dir: Path, root: Path, index: str = "index") -> None:
        super().__init__(git_dir)
        self.root = root
        self.index = git_dir / index
        self.skipped: set[str] = set()  # unreadable or too large
        self.ignored_at_start: list[str] | None = None
        self._excludes = git_dir / f"{index}.exclude"
        self._kept_out = git_dir / f"{index}.kept-out"
        self._has_no_gitlinks = git_dir / f"{index}.flat"
        self._inventory = git_dir / f"inventory-{zlib.crc32(os.fsencode(root)):08x}"
        self._latest: str | None = None
        self._ignores_case: bool | None = None

    @property
    def ignores_case(self) -> bool:
        """Whether the tree's disk takes `a` and `A` for one name."""
        if self._ignores_case is None:
            self._ignores_case = letter_case.is_ignored_in(self.root)
        return bool(self._ignores_case)

    def inventory(self) -> Inventory:
        """Return the tree's nested repositories, empty folders and narrow permissions."""
        return Inventory.load(self._inventory)

    def prepare(self, also_ignore: Iterable[str] = ()) -> None:
        """Make ready for snapshots, with the user's ignore rules as they are now."""
        self.create()
        rules = ignore_rules.of_user(self.root)
        for folder in sorted(self.inventory().repositories):
            rules += ignore_rules.of_nested_repository(self.root, folder)
        rules += [*NEVER_WORK, *map(literal, also_ignore)]
        if self.git_dir.is_relative_to(self.root):  # the state folder must not hold itself
            rules.append(literal(self.git_dir.parents[2].relative_to(self.root).as_posix()))
            ensure_content(self.git_dir.parents[1] / ".gitignore", b"*\n")
        with contextlib.suppress(FileNotFoundError):
            rules.append(os.fsdecode(self._kept_out.read_bytes()))
        ensure_content(self._excludes, os.fsencode("\n".join(rules) + "\n"))

    def first_snapshot(self, progress: Progress = lambda _done, _total: None) -> str:
        """Take a start's checkpoint, with the files that are tracked in spite of an ignore rule."""
        if not self._has_no_gitlinks.exists():
            self._enter_repositories(self._gitlinks())
            self._has_no_gitlinks.touch()
        with ThreadPoolExecutor() as walks:  # each takes about as long as `git status`
            updating = walks.submit(self._update_known_files)
            listing_ignored = walks.submit(self.ignored)
            listing_new = walks.submit(self.untracked, "--directory")
            logs = logs_within(self.root)
        changed = updating.result()
        ignored = listing_ignored.result()
        untracked = listing_new.result()
        if any(os.path.isdir(os.path.join(self.root, path)) for path in changed):
            # Git lists nothing in a folder while the index has a file of that name.
            ignored, untracked = self.ignored(), self.untracked("--directory")
        if logs:
            self.ignore(logs)
            self.forget(logs)
        new = [path for path in self._files_among(untracked) if path not in logs]
        self._add_in_packs(self._take_stock(changed, new), progress)
        if new or any(nested.is_repository(self.root / path) for path in untracked):
            self._add("--all")
            ignored, untracked = self.ignored(), self.untracked("--directory")
        self._follow_changes_of_case()
        with self._editing_inventory() as inventory:
            folders = [path for path in untracked if path.endswith("/")]
            inventory.note_empty_folders(self.root, folders, ignored)

        self.ignored_at_start = ignored
        tracked = nested.tracked_among(self.root, (p for p in ignored if p != f"{EXPORTS}/"))
        self.include(path for path in tracked if path not in self.skipped and path not in logs)
        return self.latest()

    def snapshot(self) -> str:
        """Take a checkpoint of the tree as it is now."""
        self._add("--all")
        self._follow_changes_of_case()
        return self.latest()

    def thorough_snapshot(self) -> str:
        """Take a checkpoint by reading every file: an edit can keep a file's size and time."""
        self.git("read-tree", self._latest or self.snapshot())
        return self.snapshot()

    def latest(self) -> str:
        """Return the last snapshot, with the files included since. The disk is not read."""
        self._latest = self._latest or self.git("write-tree").decode().strip()
        return self._latest

    def ignored(self) -> list[str]:
        """List what no snapshot takes in. A folder that is ignored whole ends in `/`."""
        return self.untracked("--ignored", "--directory")

    def untracked(self, *options: str) -> list[str]:
        """List what the last snapshot lacks, with options for `git ls-files --others`."""
        arguments = ("ls-files", "-z", "--others", "--exclude-standard", *options)
        return _split(self.git(*self._case_setting(), *arguments))

    def include(self, paths: Iterable[str]) -> None:
        """Follow these files from now on, whatever the ignore rules say."""
        present = [path for path in paths if os.path.lexists(self.root / path)]
        files = [path for path in present if not nested.is_repository(self.root / path)]
        if files and self.ignores_case:
            files = [letter_case.spelling_on_disk(self.root, path) for path in files]
        if files:
            self.attempt("update-index", "--add", "--replace", "-z", "--stdin", stdin=_join(files))
            self._latest = None

    def forget(self, paths: Iterable[str]) -> None:
        """Stop following these files, if the ignore rules cover them."""
        self.git("update-index", "--force-remove", "-z", "--stdin", stdin=_join(paths))
        self._latest = None

    def follow(self, entries: Entries) -> None:
        """Take note that the disk now holds `entries`, which may be ignored files."""
        removed = [f"0 {'0' * 40}\t{path}" for path, entry in entries.items() if not entry]
        added = [f"{e.mode} {e.blob}\t{path}" for path, e in entries.items() if e]
        self.git("update-index", "-z", "--index-info", stdin=_join(removed + added))
        self._latest = None

    def ignore(self, paths: Iterable[str]) -> None:
        """Leave these untracked paths out of snapshots until the next `prepare`."""
        self._add_rules(map(literal, paths))

    def ignored_whole(self) -> list[str]:
        """Return the files and folders that an ignore rule covered at the first snapshot."""
        return [
            path
            for path, following in pairwise([*(self.ignored_at_start or ()), ""])
            # A folder that is listed with its content is not ignored itself.
            if not (path.endswith("/") and following.startswith(path)) and path not in self.skipped
        ]

    def keep_out_ignored(self) -> None:
        """Keep what is ignored now out of snapshots until `stop_keeping_out`.

        Otherwise an agent's edit to .gitignore would make the user's `.env` its work.
        """
        paths = [path for path in self.ignored_whole() if not path.endswith(NEVER_WORK)]
        write_atomically(self._kept_out, os.fsencode("\n".join(map(literal, paths))))
        self.ignore(paths)

    def stop_keeping_out(self) -> None:
        """End the effect of `keep_out_ignored`, from the next `prepare` on."""
        self._kept_out.unlink(missing_ok=True)

    def discard(self) -> None:
        """Delete the index and its ignore rules. The checkpoints stay."""
        for file in (self.index, self._excludes, self._kept_out, self._has_no_gitlinks):
            file.unlink(missing_ok=True)
        if not self.root.exists():
            self._inventory.unlink(missing_ok=True)
        self._latest = None

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.index),
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": "core.excludesFile",
            "GIT_CONFIG_VALUE_0": str(self._excludes),
            "GIT_CONFIG_KEY_1": "core.precomposeunicode",
            "GIT_CONFIG_VALUE_1": str(sys.platform == "darwin"),  # as `git init` finds there
        }
        return git.call(*arguments, cwd=self.root, env=env, stdin=stdin, isolated=True)

    def _case_setting(self) -> tuple[str, ...]:
        # Only for commands that walk the tree. Others would mix up paths within checkpoints.
        return ("-c", "core.ignorecase=true") if self.ignores_case else ()

    def _add(self, which: str, entered: frozenset[str] = frozenset()) -> None:
        added = self.attempt(*self._case_setting(), "add", which, "-v", "--ignore-errors")
        problems = os.fsdecode(added.stderr)
        if added.returncode > 1 or "No space left" in problems or "unable to write" in problems:
            git.output(added)
        self.skipped.update(path for path in _NOT_INDEXED.findall(problems) if path[-1] != "/")
        if added.stdout:
            self._latest = None
        if _MET_A_REPOSITORY.search(problems):
            without_commit = [path[:-1] for path in self.untracked() if path.endswith("/")]
            if folders := {*self._gitlinks(), *without_commit} - entered:
                self._enter_repositories(folders)
                self._add("--all", entered | folders)

    def _gitlinks(self) -> list[str]:
        staged = self.git("ls-files", "-z", "--stage")
        return [os.fsdecode(path) for path in _GITLINK_IN_INDEX.findall(staged)]

    def _enter_repositories(self, folders: Iterable[str]) -> None:
        """Make git treat nested repositories as plain folders.

        It does so for any folder of which the index holds a file. So each gets an entry for a file
        that does not exist, which the next `git add` removes.
        """
        folders = [folder for folder in folders if nested.is_repository(self.root / folder)]
        if not folders:
            return
        placeholder = self.store(b"")
        entries: dict[str, Entry | None] = dict.fromkeys(folders)
        self.follow(entries | {f"{folder}/.untildone-entered": placeholder for folder in folders})
        with self._editing_inventory() as inventory:
            inventory.repositories.update(folders)
        for folder in folders:
            self._add_rules(ignore_rules.of_nested_repository(self.root, folder))

    def _update_known_files(self) -> list[str]:
        """Bring the index up to date, and return the files whose content or attributes changed."""
        changed = _split(self.git("diff-files", "-z", "--name-only"))
        if changed:
            self._add("--update")
        return changed

    def _files_among(self, untracked: list[str]) -> list[str]:
        """Return the untracked files, given a listing in which new folders stand for theirs."""
        if not any(path.endswith("/") for path in untracked):
            return untracked
        only = ("--", *untracked) if len(untracked) < 100 else ()
        entered: set[str] = set()
        while True:
            found = self.untracked(*only)
            repositories = {path[:-1] for path in found if path.endswith("/")} - entered
            if not repositories:
                return [path for path in found if not path.endswith("/")]
            self._enter_repositories(repositories)
            entered |= repositories

    def _take_stock(self, changed: list[str], new: list[str]) -> list[str]:
        """Note narrow permissions, skip large files, and return the other plain `new` files."""
        sizes = {}
        with self._editing_inventory() as inventory:
            folders = {path.rpartition("/")[0] for path in (*changed, *new)}
            folders |= {parent for folder in folders for parent in parents_of(folder)}
            marked = (f"{folder}/" for folder in folders if folder)
            for path in {*inventory.permissions, *changed, *new, *marked}:
                with contextlib.suppress(OSError):
                    status = os.lstat(os.path.join(self.root, path))
                    inventory.permissions.pop(path, None)
                    inventory.note_permissions(path, status)
                    if stat.S_ISREG(status.st_mode):
                        sizes[path] = status.st_size
        large = {path for path in new if sizes.get(path, 0) > LARGEST_FILE_BYTES}
        self.skipped.update(large)
        self.ignore(large)
        return [path for path in new if path in sizes and path not in large]

    def _add_in_packs(self, files: list[str], progress: Progress) -> None:
        # For many files, one pack is much faster to write than as many loose objects.
        if len(files) <= _BATCH_FILES:
            return
        arguments = ("-c", "core.bigFileThreshold=1", "update-index", "--add", "-z", "--stdin")
        for done in range(0, len(files), _BATCH_FILES):
            progress(done, len(files))
            self.attempt(*arguments, stdin=_join(files[done : done + _BATCH_FILES]))
        progress(len(files), len(files))
        self._latest = None

    def _follow_changes_of_case(self) -> None:
        """Respell files that were renamed only in case, which `git add` does not notice."""
        if not self.ignores_case:
            return
        if unknown := _split(self.git("ls-files", "-z", "--others", "--exclude-standard")):
            spellings = {letter_case.fold(path): path for path in unknown}
            known = _split(self.git("ls-files", "-z"))
            if renamed := [path for path in known if letter_case.fold(path) in spellings]:
                self.forget(renamed)
                self.include(spellings[letter_case.fold(path)] for path in renamed)

    def _add_rules(self, rules: Iterable[str]) -> None:
        with self._excludes.open("ab") as file:
            file.writelines(os.fsencode(rule) + b"\n" for rule in rules)

    @contextlib.contextmanager
    def _editing_inventory(self) -> Iterator[Inventory]:
        inventory = self.inventory()
        yield inventory
        inventory.save(self._inventory)


def _join(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def _split(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]
