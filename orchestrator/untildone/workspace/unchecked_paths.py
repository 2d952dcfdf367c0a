"""Changes that no checkpoint sees, because they lie in an ignored path."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from untildone.workspace.checkpoints import Checkpoints

_CACHE = re.compile(
    r"\.git|\.until-done|__pycache__|\.\w+_cache|\.hypothesis|\.coverage|\.DS_Store"
)
_NO_INPUT = re.compile(rf"{_CACHE.pattern}|\.idea|\.vscode|.*\.(?:py[co]|log|sw[op])|.*~")


def is_cache(path: str) -> bool:
    """Whether `path` is, or lies in, a tool's cache."""
    return any(_CACHE.fullmatch(part) for part in path.split("/"))


def ignored_inputs(checkpoints: Checkpoints) -> list[str]:
    """Return what a start's checkpoint lacks and a check might read: no cache, log or backup."""
    paths = {path.rstrip("/") for path in (*checkpoints.ignored_whole(), *checkpoints.skipped)}
    return sorted(path for path in paths if not _NO_INPUT.fullmatch(os.path.basename(path)))


def find(checkpoints: Checkpoints, since_ns: int) -> list[str]:
    """Return what the last snapshot lacks and has changed since a time, apart from caches.

    A folder of which no file is checkpointed stands for its content, and ends in `/`.
    """
    listing = checkpoints.git("ls-files", "-z", "--others", "--directory")
    unseen = os.fsdecode(listing).split("\0")[:-1]
    return sorted(path for path in unseen if _has_changed(checkpoints.root / path, since_ns))


def in_repositories(checkpoints: Checkpoints, since_ns: int) -> list[str]:
    """Return the ignored nested repositories that have changed since a time."""
    changed = find(checkpoints, since_ns)
    return [path for path in changed if os.path.lexists(checkpoints.root / path / ".git")]


def keep(root: Path, paths: Iterable[str], folder: Path) -> None:
    """Save `paths` in `folder`, by hard links where possible: a build can be of any size."""
    for path in paths:
        source, target = root / path, folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True, copy_function=_link_or_copy)
        else:
            _link_or_copy(str(source), str(target))


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except FileNotFoundError:
        return  # the change was its removal
    except OSError:
        if os.path.isfile(source) or os.path.islink(source):  # a socket has no content to lose
            shutil.copy2(source, target, follow_symlinks=False)


def _has_changed(top: Path, since_ns: int) -> bool:
    pending = [str(top)]
    while pending:
        path = pending.pop()
        if _CACHE.fullmatch(os.path.basename(path)):
            continue
        with contextlib.suppress(OSError):
            if os.lstat(path).st_ctime_ns > since_ns:
                return True
            if os.path.isdir(path) and not os.path.islink(path):
                pending += (os.path.join(path, name) for name in os.listdir(path))
    return False
