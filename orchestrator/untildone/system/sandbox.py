"""Running a command under bubblewrap, with some paths read-only and everything else unchanged."""

import os
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from untildone.errors import Invalid
from untildone.system.paths import config_dir, state_dir, write_atomically

MOST_LOCKED_PATHS = 1000  # bubblewrap takes 9,000 arguments, and slows down long before that
# The last two options together make sure that no process outlives the command.
_BASE = ("--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", "--die-with-parent")
_WITHOUT = "Without --sandbox, a change to a locked file is still found and undone after the turn."


def require() -> None:
    """Raise `Invalid` unless bubblewrap works on this machine."""
    if sys.platform != "linux":
        raise Invalid("--sandbox needs Linux.", _WITHOUT)
    if not shutil.which("bwrap"):
        raise Invalid(
            "--sandbox needs bubblewrap, which is not installed.",
            f"Install `bubblewrap`. {_WITHOUT}",
        )
    probe = subprocess.run(
        ["bwrap", *_BASE, "true"], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if probe.returncode:
        message = probe.stderr.decode(errors="replace").strip()[:300].rstrip(".")
        raise Invalid(
            f"--sandbox cannot work here: {message}.",
            f"Allow unprivileged user namespaces, which containers often forbid. {_WITHOUT}",
        )


def prefix(
    root: Path, locked: Iterable[Path], writable: Sequence[Path], keep_in: Path
) -> list[str]:
    """Return the words to put before a command to run it in the sandbox.

    `root` and `writable` stay writable even inside the state folder. The list of mounts is written
    to a file in `keep_in`.
    """
    own_folders = filter(Path.is_dir, (state_dir(), config_dir()))
    exceptions = [path for path in (root, *writable) if path.is_relative_to(state_dir())]
    paths = fewest_mounts(root, locked, "--sandbox")
    parents = {folder for path in paths for folder in path.parents if root in folder.parents}
    options = [
        *_BASE,
        *("--cap-drop", "CAP_SYS_ADMIN"),  # or root could undo the mounts
        *_mounts("--ro-bind", own_folders),
        *_mounts("--bind", exceptions),
        # A mount point cannot be renamed, so a locked file's folder cannot be swapped for another.
        *_mounts("--bind", parents),
        *_mounts("--ro-bind", paths),
    ]
    content = b"".join(os.fsencode(option) + b"\0" for option in options)
    file = keep_in / f"sandbox-{zlib.crc32(content):08x}"
    write_atomically(file, content)
    return ["sh", "-c", 'exec bwrap --args 9 -- "$@" 9<"$0"', str(file)]


def _mounts(option: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in sorted(paths) for word in (option, str(path), str(path))]


def fewest_mounts(root: Path, locked: Iterable[Path], option: str) -> set[Path]:
    """Return the paths to lock. Over the limit, a folder of only locked paths replaces them."""
    paths = {path for path in locked if path.exists() and not path.is_symlink()}
    paths = {path for path in paths if paths.isdisjoint(path.parents)}
    while len(paths) > MOST_LOCKED_PATHS:
        parents = {path.parent for path in paths if root in path.parent.parents}
        folders = {folder for folder in parents if _contains_only(folder, paths)}
        if not folders:
            raise Invalid(
                f"{option} can lock {MOST_LOCKED_PATHS:,} separate files or folders, "
                f"and there are {len(paths):,}.",
                f"Protect whole folders. {_WITHOUT.replace('--sandbox', option)}",
            )
        paths = folders | {path for path in paths if path.parent not in folders}
    return paths


def _contains_only(folder: Path, paths: set[Path]) -> bool:
    return all(child in paths or child.name == "__pycache__" for child in folder.iterdir())
