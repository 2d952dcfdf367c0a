"""Running a command under bubblewrap, with some paths read-only and all else as it is."""

import os
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from untildone.errors import Invalid
from untildone.system.paths import config_dir, state_dir, write_atomically

MOST_LOCKED_PATHS = 1000  # bubblewrap takes 9,000 arguments, and slows down long before
# It takes both of the last two for nothing to outlive the command.
_BASE = ("--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", "--die-with-parent")
_WITHOUT = "Without --sandbox, a change to a locked file is still found and undone after the turn."


def require() -> None:
    if sys.platform != "linux":
        raise Invalid("--sandbox needs Linux.", _WITHOUT)
    if not shutil.which("bwrap"):
        raise Invalid(
            "--sandbox needs bubblewrap, which is not installed.",
            f"Install `bubblewrap`. {_WITHOUT}",
        )
    trial = subprocess.run(
        ["bwrap", *_BASE, "true"], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if trial.returncode:
        cause = f"--sandbox cannot work here: {trial.stderr.decode(errors='replace').strip()[:300].rstrip('.')}."
        raise Invalid(
            cause, f"Allow unprivileged user namespaces, which containers often forbid. {_WITHOUT}"
        )


def prefix(
    root: Path, locked: Iterable[Path], writable: Sequence[Path], keep_in: Path
) -> list[str]:
    """The words to put before a command. `root` and `writable` stay so even inside the state folder."""
    options = [*_BASE, "--cap-drop", "CAP_SYS_ADMIN"]  # else root could undo the mounts
    options += _mounts("--ro-bind", filter(Path.is_dir, (state_dir(), config_dir())))
    options += _mounts(
        "--bind", [path for path in (root, *writable) if path.is_relative_to(state_dir())]
    )
    paths = _fewest(root, {path for path in locked if path.exists() and not path.is_symlink()})
    # A mount point cannot be renamed, so this stops a file's folder from being moved aside and made anew.
    options += _mounts(
        "--bind", {folder for path in paths for folder in path.parents if root in folder.parents}
    )
    options += _mounts("--ro-bind", paths)
    listed = b"".join(os.fsencode(option) + b"\0" for option in options)
    file = keep_in / f"sandbox-{zlib.crc32(listed):08x}"
    write_atomically(file, listed)
    return ["sh", "-c", 'exec bwrap --args 9 -- "$@" 9<"$0"', str(file)]


def _mounts(option: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in sorted(paths) for word in (option, str(path), str(path))]


def _fewest(root: Path, paths: set[Path]) -> set[Path]:
    """Past the limit, a folder that holds nothing but locked paths is locked in their place."""
    paths = {path for path in paths if paths.isdisjoint(path.parents)}
    while len(paths) > MOST_LOCKED_PATHS:
        parents = {path.parent for path in paths if root in path.parent.parents}
        full = {
            each
            for each in parents
            if all(c in paths or c.name == "__pycache__" for c in each.iterdir())
        }
        if not full:
            cause = f"--sandbox can lock {MOST_LOCKED_PATHS:,} separate files or folders, and there are {len(paths):,}."
            raise Invalid(cause, f"Protect whole folders. {_WITHOUT}")
        paths = full | {path for path in paths if path.parent not in full}
    return paths
