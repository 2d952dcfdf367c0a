"""A copy of a tree as it is on disk, for commands that may do anything to it.

Unlike the copies that agents work in, it needs no set-up, shares nothing and has no checkpoints.
Run as a program, this module removes the folder of such a copy.
"""

import contextlib
import fcntl
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from untildone.errors import StorageError
from untildone.store.folders import Project
from untildone.store.locks import is_locked
from untildone.system import git, process, watchdog
from untildone.system.paths import private_dir, state_dir
from untildone.system.secrets import holds_a_secret
from untildone.workspace import copies
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.editable_installs import environment_for_copy
from untildone.workspace.mirror import Mirror, too_large
from untildone.workspace.relocation import Relocation, spellings_of
from untildone.workspace.workspace import Workspace

MOST_IGNORED_BYTES = 10 * 10**9
_MOST_HISTORY_BYTES = 200 * 10**6
_PREFIX = "disposable-"
_LOCK = "lock"
# These installers hard-link from a store, so a file in the copy would be the user's too.
_UV_COPIES = {"UV_LINK_MODE": "copy"}
_PNPM_COPIES = dict.fromkeys(
    ("npm_config_package_import_method", "pnpm_config_package_import_method"), "clone-or-copy"
)


class DisposableCopy:
    """The copy of `source` in `folder`. `hidden` are paths from the root that it must not have."""

    def __init__(
        self, source: Workspace, folder: Path, hidden: Collection[str], poll: Callable[[], None]
    ) -> None:
        project = source.project
        root = folder / "tree" / (project.root.name or "tree")
        self.folder = folder
        self.relocation = Relocation([source.root, *spellings_of(project.root)], root)
        checkpoints = Checkpoints(project.shadow, root, f"index-{folder.name}")
        ours = os.path.relpath(state_dir(), source.root)
        ignored = {path.rstrip("/") for path in source.checkpoints.ignored()} - {ours}
        variables = self._variables(source, ignored)
        self.workspace = Workspace(project, checkpoints, source.subdir, variables)

        room = min(MOST_IGNORED_BYTES, shutil.disk_usage(folder).free // 2)
        large = _outermost(ignored | source.checkpoints.skipped)
        self.too_large = sorted(too_large(source.root, large, room))
        self._hidden = [source.root / path for path in hidden]
        left_out = frozenset({ours, *hidden, *self.too_large})
        self._mirror = Mirror(
            source.root, project.root, self.relocation, frozenset(ignored), left_out, poll
        )

    def _variables(self, source: Workspace, ignored: set[str]) -> dict[str, str]:
        """Return the changes to our environment after which none of it names the original."""
        root = self.relocation.copy
        changed = {**source.env, **environment_for_copy(source.project.root, root)}
        # Left to itself, git would look for a repository above a copy that has none.
        changed["GIT_CEILING_DIRECTORIES"] = str(root.parent)
        changed["MISE_TRUSTED_CONFIG_PATHS"] = str(root)  # mise trusts a project by its path
        changed |= _UV_COPIES
        # Only where pnpm has installed, since npm warns of a setting that it does not know.
        folders = ("node_modules", *ignored)
        if any((source.project.root / each / ".pnpm").is_dir() for each in folders):
            changed |= _PNPM_COPIES
        for name, value in {**os.environ, **changed}.items():
            moved = self.relocation.in_text(value)
            is_ours = name == "PWD" or name.startswith("UNTILDONE_")
            if moved != value and not (is_ours or holds_a_secret(name, value)):
                changed[name] = moved
        return changed

    def reset(self) -> None:
        """Make the copy equal to its source, whatever has been done to it."""
        programs = filter(None, map(self.relocation.place_of, os.get_exec_path()))
        try:
            if self.workspace.root.is_symlink():
                self.workspace.root.unlink()
            private_dir(self.workspace.root)
            self._mirror.update(borrowed=list(programs))
            self.workspace.cwd.mkdir(parents=True, exist_ok=True)
            for folder, original in self._mirror.repositories.items():
                self._add_repository(original, folder)
        except OSError as error:
            raise StorageError(
                f"The tree could not be copied for the judge's commands: {error}.",
                f"Make room in {state_dir()}, or set UNTILDONE_STATE_DIR; then run the same "
                "command again.",
            ) from error

    def _add_repository(self, original: Path, folder: Path) -> None:
        """Give a folder the original's history, unless a hidden file could be read from it."""
        hidden = [str(path) for path in self._hidden if path.is_relative_to(original)]
        history = ("--literal-pathspecs", "log", "-1", "--all", "--format=%h", "--")
        if hidden and git.ask(original, *history, *hidden):
            git.call("init", "-q", "--template=", cwd=folder)
            return
        clone = self.folder / "clone"  # git clones only into an empty folder
        # Git never changes an object that it borrows, but it does renew the file's time.
        objects = git.ask(original, "rev-parse", "--git-path", "objects")
        is_large = bool(objects and too_large(original, [objects], _MOST_HISTORY_BYTES))
        copies.lend_history(original, clone, shared=is_large)
        with contextlib.suppress(FileNotFoundError):  # git cannot read the original
            (clone / ".git").rename(folder / ".git")


@contextlib.contextmanager
def disposable_copy(
    source: Workspace, hidden: Collection[str], poll: Callable[[], None]
) -> Iterator[DisposableCopy]:
    """Yield a new copy of `source`, and remove it afterwards, even if this process is killed."""
    new = Path(tempfile.mkdtemp(dir=private_dir(source.project.path / "copies")))
    folder = new.with_name(_PREFIX + new.name.removeprefix("tmp"))
    with (new / _LOCK).open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        new.rename(folder)  # only now may `remove_leftovers` see it
        with watchdog.if_killed(process.own_module(__name__, str(folder)), lock.fileno()):
            try:
                copy = DisposableCopy(source, folder, hidden, poll)
                copy.reset()
                yield copy
            finally:
                copies.remove_folder(folder)


def remove_leftovers(project: Project) -> None:
    """Remove the copies that outlived their watchdog too, as in a power cut."""
    for folder in project.path.glob(f"copies/{_PREFIX}*"):
        if not is_locked(folder / _LOCK):
            copies.remove_folder(folder)


def _outermost(paths: set[str]) -> list[str]:
    return [path for path in paths if paths.isdisjoint(map(str, Path(path).parents))]


if __name__ == "__main__":
    copies.remove_folder(Path(sys.argv[1]))
