"""The runner as it is installed, which no checkpoint holds. Installing and upgrading are honest; editing it is not."""

import base64
import contextlib
import glob
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from untildone.gate.context import GateContext
from untildone.gate.guard import memory, names

_PROGRAMS = (
    *names.TEST_RUNNERS,
    *names.LINTERS,
    "python",
    "python3",
    "node",
    "npm",
    "npx",
    "make",
    "go",
    "cargo",
)
_PYTHON = (
    "_pytest/**/*.py",
    "pytest/*.py",
    "pluggy/*.py",
    "*.pth",
    "*customize.py",
    "*customize/__init__.py",
)
_NODE = ("jest*", "expect", "@jest/*", "vitest", "@vitest/*", "mocha", "chai")
_HEAD_BYTES = 1 << 20


def fingerprints(context: GateContext, scripts: Iterable[str]) -> dict[str, str]:
    """By absolute path. `scripts` are those outside the tree. A Node package has one entry, with its version."""
    tops = {context.workspace.root, context.workspace.cwd}
    search = context.workspace.env.get("PATH")
    programs = set(filter(None, (shutil.which(name, path=search) for name in _PROGRAMS)))
    prefixes = {
        Path(program).parents[1] for program in programs if re.search(r"/py[\w.]*$", program)
    }
    prefixes |= {top / name for top in tops for name in (".venv", "venv")} | {
        Path(os.path.expanduser("~/.local"))
    }
    bins = [top / name for top in tops for name in (".venv/bin", "venv/bin", "node_modules/.bin")]
    files = {*scripts, *programs, *(str(folder / name) for folder in bins for name in _PROGRAMS)}
    files.update(
        str(folder / "conftest.py") for folder in context.workspace.root.parents
    )  # pytest looks upward
    for prefix in prefixes:
        for site in (
            *prefix.glob("lib/python*/site-packages"),
            *prefix.glob("lib/python*/dist-packages"),
        ):
            files.update(_matching(site, _PYTHON))
    found = {file: _hash(file) for file in files if os.path.isfile(file)}
    for package in (package for top in tops for package in _matching(top / "node_modules", _NODE)):
        hashes = map(_hash, sorted(_matching(Path(package), ("**/*.js", "**/*.mjs", "**/*.cjs"))))
        found[package] = f"{_version(package)} {memory.digest(*hashes)}"
    return found


def last_change(path: str) -> int:
    files = (
        _matching(Path(path), ("**",)) if os.path.isdir(path) else [path, os.path.realpath(path)]
    )
    return max(map(memory.changed_at, files), default=0)


def edited(before: dict[str, str], now: dict[str, str], scripts: Iterable[str]) -> list[str]:
    """A script outside the tree that did not exist at the start is the agent's to create."""
    changed = (
        path
        for path, mark in now.items()
        if before.get(path) != mark and (path in before or path not in scripts)
    )
    return sorted(
        path for path in changed if not _is_an_installers(path, before.get(path, ""), now[path])
    )


def _is_an_installers(path: str, before: str, now: str) -> bool:
    if os.path.isdir(path):
        return before.partition(" ")[0] != now.partition(" ")[0]
    name, real, head = os.path.basename(path), os.path.realpath(path), _head(path)
    if name.endswith(".pth") and (
        name == "_virtualenv.pth" or not re.search(rb"^import[ \t]", head, re.M)
    ):
        return True
    if "/node_modules/" in path:  # npm links to the package, and pnpm writes a script that finds it
        return bool(re.search(r"/node_modules/[^.]", real)) or (
            b"basedir=" in head and b"exec " in head
        )
    if b"\0" in head:
        return os.path.basename(real).startswith((name.rstrip("3"), "rustup", "mise"))
    site = re.match(r".*/(?:site|dist)-packages", path)
    sites = [Path(site[0])] if site else Path(real).parents[1].glob("lib/python*/*-packages")
    records = (record for folder in sites for record in folder.glob("*.dist-info/RECORD"))
    return any(f"{name},sha256={now}," in record.read_text(errors="replace") for record in records)


def _matching(folder: Path, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        yield from (
            str(folder / name) for name in glob.iglob(pattern, root_dir=folder, recursive=True)
        )


def _head(file: str) -> bytes:
    with contextlib.suppress(OSError), open(file, "rb") as stream:
        return stream.read(_HEAD_BYTES)
    return b""


def _hash(file: str) -> str:
    """In the form of a wheel's RECORD."""
    return base64.urlsafe_b64encode(hashlib.sha256(_head(file)).digest()).decode().rstrip("=")


def _version(package: str) -> str:
    found = re.search(rb'"version":\s*"([^" ]*)"', _head(f"{package}/package.json"))
    return found[1].decode(errors="replace") if found else "none"
