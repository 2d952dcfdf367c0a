"""Making Python import from a copy, where an editable install points at the original tree."""

import contextlib
import functools
import os
import re
import shutil
import site
from pathlib import Path

_POINTERS = ("*.pth", "*.egg-link", "*editable*.py")


def environment_for_copy(original: Path, copy: Path) -> dict[str, str]:
    """PYTHONPATH comes before every install, so it can put the copy's folders in their place."""
    inherited = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    entries = [*inherited, *_installed_from(original, os.environ.get("PATH", ""))]
    moved = [
        str(copy / Path(e).relative_to(original)) if _is_source(Path(e), original) else e
        for e in entries
    ]
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys(moved))} if moved else {}


def _is_source(path: Path, original: Path) -> bool:
    return path.is_relative_to(original) and "site-packages" not in path.parts


@functools.cache
def _installed_from(original: Path, search_path: str) -> list[str]:
    """The folders of the original from which some environment imports."""
    programs = (shutil.which(name, path=search_path) for name in ("python", "python3", "pytest"))
    prefixes = {Path(program).parents[1] for program in programs if program}
    prefixes |= {config.parent for config in original.glob("*/pyvenv.cfg")} | {
        Path(site.getuserbase())
    }
    prefixes |= {
        Path(prefix) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (prefix := os.environ.get(name))
    }
    prefixes |= {
        each
        for prefix in prefixes
        if (prefix / "shims").is_dir()
        for each in prefix.glob("versions/*")
    }
    mention = re.compile(re.escape(str(original)) + r"(?:/[^\n'\"]*)?(?=$|['\"])", re.MULTILINE)
    found = []
    for folder in (each for prefix in prefixes for each in prefix.glob("lib*/python*/*-packages")):
        for pointer in (each for pattern in _POINTERS for each in folder.glob(pattern)):
            with contextlib.suppress(OSError):
                for path in map(Path, mention.findall(pointer.read_text(errors="replace"))):
                    # An import hook names the package itself, and a path file the folder above it.
                    package = path.parent if path.name == "__init__.py" else path
                    found.append(
                        package.parent if pointer.suffix == ".py" and package != original else path
                    )
    return sorted({str(path) for path in found if _is_source(path, original)})
