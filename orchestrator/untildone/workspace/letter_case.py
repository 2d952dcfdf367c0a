"""Disks on which two spellings can name one file, as on macOS."""

import os
import unicodedata
from pathlib import Path


def is_ignored_in(root: Path) -> bool | None:
    """Whether the disk takes upper and lower case for the same. None if no name in `root` tells."""
    names = set(os.listdir(root)) if root.is_dir() else set()
    others = (name.swapcase() for name in names if name.isascii())
    unlisted = next((name for name in others if name not in names), None)
    return None if unlisted is None else os.path.lexists(root / unlisted)


def fold(path: str) -> str:
    """Return a key that is equal for all spellings of `path`."""
    return _composed(path).casefold()


def spelling_on_disk(root: Path, path: str) -> str:
    """Return `path`, which must exist, with each name as its folder lists it."""
    parts: list[str] = []
    for part in path.split("/"):
        names = [_composed(name) for name in os.listdir(root.joinpath(*parts))]
        if _composed(part) not in names:
            part = next((name for name in names if fold(name) == fold(part)), part)
        parts.append(part)
    return "/".join(parts)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
