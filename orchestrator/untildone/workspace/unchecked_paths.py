"""Strays: what has changed in a tree where no checkpoint looks, as in an ignored path or a repository within."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from untildone.workspace.checkpoints import GITLINK, Checkpoints

_STAGED = re.compile(r"(\d{6}) [0-9a-f]{40,64} \d\t(.*)", re.DOTALL)
_CACHE = re.compile(
    r"\.git|\.until-done|__pycache__|\.\w+_cache|\.hypothesis|\.coverage|\.DS_Store"
)


def find(checkpoints: Checkpoints, since_ns: int) -> list[str]:
    """As of the last snapshot. Caches are left out, and a folder that no checkpoint enters ends in `/`."""
    unseen = []
    for line in os.fsdecode(
        checkpoints.git("ls-files", "-z", "--stage", "--others", "--directory")
    ).split("\0")[:-1]:
        if not (staged := _STAGED.fullmatch(line)):
            unseen.append(line)
        elif staged[1] == GITLINK:
            unseen.append(f"{staged[2]}/")
    return sorted(path for path in unseen if _has_changed(checkpoints.root / path, since_ns))


def in_repositories(checkpoints: Checkpoints, since_ns: int) -> list[str]:
    """The strays that are submodules or nested repositories."""
    return [
        path
        for path in find(checkpoints, since_ns)
        if os.path.lexists(checkpoints.root / path / ".git")
    ]


def keep(root: Path, paths: Iterable[str], folder: Path) -> None:
    """By hard links where possible, since a build folder can be of any size."""
    for source, target in ((root / path, folder / path) for path in paths):
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir() and not source.is_symlink():
            with contextlib.suppress(shutil.Error):  # raised at the end, for what could not be read
                shutil.copytree(source, target, symlinks=True, copy_function=_link_or_copy)
        else:
            with contextlib.suppress(OSError):
                _link_or_copy(str(source), str(target))


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


def _has_changed(top: Path, since_ns: int) -> bool:
    pending = [str(top)]
    while pending:
        if _CACHE.fullmatch(os.path.basename(path := pending.pop())):
            continue
        with contextlib.suppress(OSError):
            if os.lstat(path).st_ctime_ns > since_ns:
                return True
            if os.path.isdir(path) and not os.path.islink(path):
                pending += (os.path.join(path, name) for name in os.listdir(path))
    return False
