"""Making Python import from a copy, where an editable install points at the original tree."""

import contextlib
import functools
import os
import re
import shutil
import site
from collections.abc import Iterator
from pathlib import Path

_POINTERS = ("*.pth", "*.egg-link", "*editable*.py")


def environment_for_copy(original: Path, copy: Path) -> dict[str, str]:
    """Return a PYTHONPATH with the copy's folders, which Python searches before any install."""
    inherited = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    moved = []
    for entry in (*inherited, *_installed_from(original, os.environ.get("PATH", ""))):
        is_source = _is_source(Path(entry), original)
        moved.append(str(copy / Path(entry).relative_to(original)) if is_source else entry)
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys(moved))} if moved else {}


def _is_source(path: Path, original: Path) -> bool:
    return path.is_relative_to(original) and "site-packages" not in path.parts


@functools.cache
def _installed_from(original: Path, search_path: str) -> list[str]:
    """Return the folders of the original tree from which some environment imports."""
    mention = re.compile(re.escape(str(original)) + r"(?:/[^\n'\"]*)?(?=$|['\"])", re.MULTILINE)
    found = []
    for pointer in _pointers(_environments(original, search_path)):
        with contextlib.suppress(OSError):
            for path in map(Path, mention.findall(pointer.read_text(errors="replace"))):
                # An import hook names the package itself, and a path file the folder above it.
                package = path.parent if path.name == "__init__.py" else path
                is_hook = pointer.suffix == ".py" and package != original
                found.append(package.parent if is_hook else path)
    return sorted({str(path) for path in found if _is_source(path, original)})


def _environments(original: Path, search_path: str) -> set[Path]:
    """Return the prefixes of the Python environments that a check may use."""
    programs = (shutil.which(name, path=search_path) for name in ("python", "python3", "pytest"))
    prefixes = {Path(program).parents[1] for program in programs if program}
    prefixes.update(config.parent for config in original.glob("*/pyvenv.cfg"))
    prefixes.add(Path(site.getuserbase()))
    activated = map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))
    prefixes.update(Path(prefix) for prefix in activated if prefix)
    for prefix in list(prefixes):
        if (prefix / "shims").is_dir():  # pyenv
            prefixes.update(prefix.glob("versions/*"))
    return prefixes


def _pointers(prefixes: set[Path]) -> Iterator[Path]:
    """Yield the files with which editable installs point at their source."""
    for prefix in prefixes:
        for folder in prefix.glob("lib*/python*/*-packages"):
            for pattern in _POINTERS:
                yield from folder.glob(pattern)
