"""Calling git, and read-only questions about the user's repository."""

import contextlib
import os
import subprocess
import zlib
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from pathlib import Path

from untildone.errors import Invalid, StorageError
from untildone.system.process import SUPERVISOR_ID
from untildone.system.reaping import MARKER

# Set inside git hooks, where they would point our commands at the user's index.
_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
)


def environment(env: Mapping[str, str] | None = None, *, isolated: bool = False) -> dict[str, str]:
    """Return the environment to run git in. `isolated` leaves out the user's git configuration."""
    dropped = ("GIT_",) if isolated else _LOCATION_VARIABLES
    variables = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    if isolated:
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
    variables["GIT_OPTIONAL_LOCKS"] = "0"
    variables[MARKER] = f"{os.environ.get(MARKER, '')} {SUPERVISOR_ID}"
    return variables | dict(env or {})


def call(
    *arguments: str,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    isolated: bool = False,
) -> "subprocess.CompletedProcess[bytes]":
    """Run git to its end. `isolated` leaves out all of the user's git configuration."""
    try:
        # Its own session, so that Ctrl-C does not cut a checkpoint in half.
        return subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env=environment(env, isolated=isolated),
            input=stdin,
            capture_output=True,
            start_new_session=True,
        )
    except FileNotFoundError:
        if not cwd.is_dir():
            raise StorageError(
                f"The folder {cwd} is gone.", "Put it back, then run the same command again."
            ) from None
        raise Invalid(
            "git is not installed.", "Install git: untildone keeps its checkpoints with it."
        ) from None


def output(done: "subprocess.CompletedProcess[bytes]") -> bytes:
    if done.returncode:
        detail = done.stderr.decode(errors="replace").strip()[-500:]
        raise StorageError(
            f"git {done.args[1]} failed: {detail}",
            "Check for free disk space, then run the same command again.",
        )
    return done.stdout


def ask(directory: Path, *arguments: str) -> str:
    """The user's repository's answer, or "" where there is no repository or no answer."""
    done = call(*arguments, cwd=directory)
    return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def head(directory: Path) -> str:
    return ask(directory, "rev-parse", "--verify", "--quiet", "HEAD")


def tracked_among(root: Path, paths: Sequence[str]) -> list[str]:
    """The user's tracked files that are one of `paths`, or lie in one that ends in `/`."""
    if not paths:
        return []
    tracked = sorted(ask(root, "ls-files", "-z").split("\0"))
    # In sorted order a folder's files stand together: `0` is the character after `/`.
    spans = ((path, f"{path[:-1]}0" if path.endswith("/") else f"{path}\0") for path in paths)
    return [
        file
        for first, end in spans
        for file in tracked[bisect_left(tracked, first) : bisect_left(tracked, end)]
    ]


def checkout_id(root: Path) -> str:
    """Differs between two clones, even at one path. "" with no repository."""
    for name in (".git/description", ".git/refs/tags", ".git"):  # the first is never written again
        with contextlib.suppress(OSError):
            status = (root / name).stat()
            return f"{status.st_ino}-{status.st_ctime_ns if name == '.git/description' else 0}"
    return ""


def origin_id(root: Path) -> str:
    """The same for clones of one remote. Of its address only a digest of the end is kept, as it may hold a token."""
    address = ask(root, "config", "remote.origin.url").rstrip("/").removesuffix(".git")
    return (
        address
        and f"{zlib.crc32(os.fsencode('/'.join(address.replace(':', '/').split('/')[-2:]))):08x}"
    )


def tree_root(directory: Path) -> Path:
    """The top of the repository, or `directory` itself where no repository covers it."""
    top = ask(directory, "rev-parse", "--show-toplevel")
    if not top or (Path(top) != directory and ask(directory, "check-ignore", str(directory))):
        return directory
    return Path(top)
