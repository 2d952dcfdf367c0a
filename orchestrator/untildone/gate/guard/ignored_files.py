"""Find the ignored files of a tree, and bring those that matter into its checkpoints."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedFiles
from untildone.workspace.checkpoints import LARGEST_FILE_BYTES, Checkpoints

MOST_FILES_IN_A_FOLDER = 50_000


class IgnoredPath(NamedTuple):
    """An ignored file, or a place whose files are not listed."""

    path: str
    kind: Literal[
        "file",  # or a link
        "repository",
        "generated",  # a folder of dependencies, builds or caches, or something in one
        "unreadable",  # a folder
        "too many",  # a folder, of which only the first files were listed
    ]


def walk(
    checkpoints: Checkpoints,
    listing: list[str] | None = None,
    enters: Callable[[str], bool] = lambda _name: False,
) -> Iterator[IgnoredPath]:
    """Yield what is ignored. A generated folder is entered only if `enters` accepts its name.

    `listing` is the result of `checkpoints.ignored()`, where the caller has it already.
    """

    def is_skipped(name: str) -> bool:
        return bool(names.GENERATED.fullmatch(name)) and not enters(name)

    for path in checkpoints.ignored() if listing is None else listing:
        if any(map(is_skipped, path.split("/")[:-1])):
            yield IgnoredPath(path.rstrip("/"), "generated")
        elif path.endswith("/"):
            yield from _walk_folder(checkpoints, path.rstrip("/"), is_skipped)
        else:
            yield IgnoredPath(path, "file")


def files(
    checkpoints: Checkpoints,
    listing: list[str] | None = None,
    enters: Callable[[str], bool] = lambda _name: False,
) -> list[str]:
    """Return the files among what `walk` yields."""
    return [each.path for each in walk(checkpoints, listing, enters) if each.kind == "file"]


def guarded(
    checkpoints: Checkpoints, commands: list[GuardedFiles], listing: list[str] | None = None
) -> list[str]:
    """Return the ignored files that a command depends on and that a checkpoint can hold."""
    return [
        path
        for path in files(checkpoints, listing)
        if any(is_guarded_when_ignored(each.kind(path), path) for each in commands)
        and is_storable(checkpoints.root / path)
    ]


def is_guarded_when_ignored(kind: str | None, path: str) -> bool:
    """Whether an ignored file of this kind counts. Plain data is mostly what the tests write."""
    return kind is not None and (kind != "fixture" or names.is_code_or_golden(path))


def is_storable(file: Path) -> bool:
    """Whether this is a link, or a readable regular file within the size limit."""
    try:
        status = os.lstat(file)
    except OSError:
        return False
    if stat.S_ISLNK(status.st_mode):
        return True
    is_small = stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE_BYTES
    return is_small and os.access(file, os.R_OK)


def reread(checkpoints: Checkpoints, paths: Iterable[str]) -> None:
    """Checkpoint these files from the disk, whatever their times and the ignore rules say."""
    root = checkpoints.root
    present = [path for path in paths if _is_small_file(root / path)]
    if not present:
        return
    checkpoints.forget(present)
    checkpoints.include(
        path for path in present if is_storable(root / path) and not _is_behind_a_link(root / path)
    )


def _walk_folder(
    checkpoints: Checkpoints, top: str, is_skipped: Callable[[str], bool]
) -> Iterator[IgnoredPath]:
    pending = [top]
    listed = 0
    while pending:
        folder = pending.pop()
        if checkpoints.git_dir.is_relative_to(checkpoints.root / folder):
            continue
        try:
            entries = {entry.name: entry for entry in os.scandir(checkpoints.root / folder)}
        except OSError:
            yield IgnoredPath(folder, "unreadable")
            continue
        if "pyvenv.cfg" in entries or ".git" in entries:
            yield IgnoredPath(folder, "repository" if ".git" in entries else "generated")
            continue
        for name, entry in entries.items():
            path = f"{folder}/{name}"
            if not entry.is_dir(follow_symlinks=False):
                listed += 1
                if listed > MOST_FILES_IN_A_FOLDER:
                    yield IgnoredPath(top, "too many")
                    return
                yield IgnoredPath(path, "file")
            elif is_skipped(name):
                yield IgnoredPath(path, "generated")
            else:
                pending.append(path)


def _is_small_file(file: Path) -> bool:
    try:
        status = os.lstat(file)
    except OSError:
        return False
    return not stat.S_ISDIR(status.st_mode) and status.st_size <= LARGEST_FILE_BYTES


def _is_behind_a_link(file: Path) -> bool:
    return Path(os.path.realpath(file.parent)) != file.parent
