"""Run git, explain its errors, and answer read-only questions about the user's repository."""

import contextlib
import os
import re
import signal
import subprocess
import zlib
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from pathlib import Path

from untildone.errors import Invalid, StorageError
from untildone.system.process import SUPERVISOR_ID
from untildone.system.reaping import MARKER
from untildone.system.tree_root import LOCATION_VARIABLES
from untildone.system.tree_root import tree_root as tree_root

_OPTIONS_WITH_A_VALUE = ("-c", "-C")
# The monitor is a program that a repository names, and the agent can make a repository.
_NO_MONITOR = ("-c", "core.fsmonitor=")
_LONGEST_CAUSE = 600
# What git prints, and the remedy for it. The first match counts.
_REMEDIES = {
    r"no space left|out of diskspace|quota exceeded": "Free some disk space",
    r"file too large|file size limit": "Free some disk space, or raise `ulimit -f`",
    r"dubious ownership|unsafe repository": (
        "If you trust the repository, add it to git's safe.directory setting"
    ),
    r"\.lock'?: file exists": "If no other git command is running, delete that lock file",
    r"read-only file system": "Make that file system writable",
    r"permission denied|insufficient permission|operation not permitted": (
        "Give your user access to that path"
    ),
    r"too many open files": "Raise the limit on open files (`ulimit -n`)",
    r"out of memory|cannot allocate memory": "Free some memory",
    r"input/output error": "Check the disk",
    r"bad config|bad (boolean|numeric) config": "Correct that git setting",
    r"filter .*failed": "Install or fix that git filter",
    r"would be replaced by (CR)?LF": "Fix that file's line endings, or change core.safecrlf",
    r"index file (corrupt|smaller)|bad index file": "Delete the damaged index file and rebuild it",
    r"corrupt|object file .* is empty|inflate|bad (tree )?object|invalid object|not a tree object"
    r"|unable to read (tree|sha1|[0-9a-f]{40})": (
        "Restore the damaged or missing object (`git fsck` lists them)"
    ),
}


class GitError(StorageError):
    """A git command failed. `fix` is the remedy without what to do afterwards."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, f"{fix}, then run the same command again.")
        self.fix = fix


def environment(env: Mapping[str, str] | None = None, *, isolated: bool = False) -> dict[str, str]:
    """Return the environment to run git in. `isolated` leaves out the user's git configuration."""
    dropped = ("GIT_",) if isolated else LOCATION_VARIABLES
    variables = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    if isolated:
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
    variables["LANGUAGE"] = "C"  # `fix_for` reads git's messages in English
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
    """Run git and wait for it. `isolated` leaves out the user's git configuration."""
    try:
        # Its own session, so that Ctrl-C does not interrupt a checkpoint.
        return subprocess.run(
            ["git", *_NO_MONITOR, *arguments],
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
    """Return what git printed, or raise its error."""
    if done.returncode:
        raise error_of(done)
    return done.stdout


def error_of(done: "subprocess.CompletedProcess[bytes]") -> GitError:
    """Return the error of a failed command, with git's own cause and a remedy that fits it."""
    said = done.stderr.decode(errors="replace")
    if done.returncode < 0:
        said += f"\nfatal: {signal.strsignal(-done.returncode)}"
    cause = _cause_in(said) or f"exit status {done.returncode}"
    return GitError(f"git {_subcommand(done.args)} failed: {cause.rstrip('.')}.", fix_for(said))


def fix_for(message: str) -> str:
    """Return the remedy for an error message of git's, as the first half of a sentence."""
    for pattern, remedy in _REMEDIES.items():
        if re.search(pattern, message, re.IGNORECASE):
            return remedy
    return "Fix that"


def _cause_in(message: str) -> str:
    """Return the message on one line, from its first error: warnings before it can be many."""
    first_error = re.search(r"^(error|fatal): ", message, re.MULTILINE)
    if first_error is None:
        return " ".join(message.split())[-_LONGEST_CAUSE:]
    cause = " ".join(message[first_error.start() :].split())
    if len(cause) <= _LONGEST_CAUSE:
        return cause
    half = _LONGEST_CAUSE // 2
    return f"{cause[:half]} … {cause[-half:]}"


def _subcommand(argv: Sequence[str]) -> str:
    words = iter(argv[1:])
    for word in words:
        if word in _OPTIONS_WITH_A_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word
    return ""


def read(directory: Path, *arguments: str) -> str:
    """Return the output of a command in the user's repository, or raise its error."""
    return os.fsdecode(output(call(*arguments, cwd=directory))).removesuffix("\n")


def ask(directory: Path, *arguments: str) -> str:
    """Like `read`, but return "" if git fails. For questions where failing means "no"."""
    done = call(*arguments, cwd=directory)
    return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def is_enabled(directory: Path, setting: str, *, default: bool) -> bool:
    """Whether a boolean git setting is on."""
    value = ask(directory, "config", "--type=bool", setting)
    return value == "true" if value else default


def has_repository(directory: Path) -> bool:
    """Whether `directory` is in a repository. Raise if there is one that git refuses to open."""
    done = call("rev-parse", "--git-dir", cwd=directory)
    if b"not a git repository (or any" in done.stderr:
        return False
    output(done)
    return True


def require_repository(directory: Path, cause: str, remedy: str) -> None:
    """Raise `Invalid` unless `directory` is in a repository that git can open."""
    try:
        if not has_repository(directory):
            raise Invalid(cause, remedy)
    except GitError as error:
        raise Invalid(error.cause, error.remedy) from None


def head(directory: Path) -> str:
    """Return the commit that is checked out, or "" if there is none."""
    return ask(directory, "rev-parse", "--verify", "--quiet", "HEAD")


def tracked_among(root: Path, paths: Sequence[str]) -> list[str]:
    """Return the user's tracked files that are one of `paths`, or lie in one that ends in `/`."""
    if not paths:
        return []
    done = call("ls-files", "-z", cwd=root)
    if done.returncode and not ask(root, "rev-parse", "--git-dir"):
        return []  # no repository, or one that git refuses, which the banner reports
    tracked = sorted(os.fsdecode(output(done)).split("\0"))
    found = []
    for path in paths:
        # In sorted order a folder's files are adjacent, and `0` is the character after `/`.
        end = f"{path[:-1]}0" if path.endswith("/") else f"{path}\0"
        found += tracked[bisect_left(tracked, path) : bisect_left(tracked, end)]
    return found


def checkout_id(root: Path) -> str:
    """Return an id that differs between two clones, even at one path; "" with no repository."""
    for name in (".git/description", ".git/refs/tags", ".git"):
        with contextlib.suppress(OSError):
            status = (root / name).stat()
            is_written_once = name == ".git/description"
            return f"{status.st_ino}-{status.st_ctime_ns if is_written_once else 0}"
    return ""


def origin_id(root: Path) -> str:
    """Return an id that clones of one remote share. It is a digest: an address may hold a token."""
    address = ask(root, "config", "remote.origin.url").rstrip("/").removesuffix(".git")
    if not address:
        return ""
    owner_and_name = "/".join(address.replace(":", "/").split("/")[-2:])
    return f"{zlib.crc32(os.fsencode(owner_and_name)):08x}"
