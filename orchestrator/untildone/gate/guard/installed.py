"""Detect edits to the installed test runner. Installing and upgrading it are allowed."""

import base64
import contextlib
import glob
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from untildone.gate.context import GateContext
from untildone.gate.guard import records
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedFiles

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
_NODE = ("jest*", "expect", "@jest/*", "vitest", "@vitest/*", "mocha", "chai", "@tsconfig/*")
_SCRIPTS = ("**/*.js", "**/*.mjs", "**/*.cjs")
_BIN_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
_HEAD_BYTES = 1 << 20


def fingerprints(context: GateContext, scripts: Iterable[str]) -> dict[str, str]:
    """Return a hash of each installed file, and of the `scripts` outside the tree, by path.

    A Node package has one entry, which starts with its version.
    """
    folders = {context.workspace.root, context.workspace.cwd}
    files = {*scripts, *_installed_files(context, folders)}
    found = {file: _hash(file) for file in files if os.path.isfile(file)}
    for folder in folders:
        for package in _matching(folder / "node_modules", _NODE):
            is_settings = "/@tsconfig/" in package
            sources = sorted(_matching(Path(package), ("**/*.json",) if is_settings else _SCRIPTS))
            found[package] = f"{_version(package)} {records.digest(*map(_hash, sources))}"
    return found


def python_packages(context: GateContext) -> list[str]:
    """Return the paths of the Python packages that are installed outside the tree."""
    sites = _site_folders(_programs_on_path(context), set())
    return sorted(path for site in sites for path in _matching(site, ("[!_]*",)))


def outside_scripts(commands: list[GuardedFiles]) -> set[str]:
    """Return the scripts outside the tree that the commands run."""
    scripts = set().union(*(each.dependencies.scripts for each in commands))
    return set(filter(os.path.isabs, scripts))


def last_change(path: str) -> int:
    """Return when the file, its target or anything in the folder last changed."""
    if os.path.isdir(path):
        return max(map(records.changed_at, _matching(Path(path), ("**",))), default=0)
    return max(records.changed_at(path), records.changed_at(os.path.realpath(path)))


def edited(before: dict[str, str], now: dict[str, str], scripts: Iterable[str]) -> list[str]:
    """Return the paths that changed other than by an installer. A new script is no edit."""
    return sorted(
        path
        for path, fingerprint in now.items()
        if before.get(path) != fingerprint
        and (path in before or path not in scripts)
        and not _is_from_an_installer(path, before.get(path, ""), fingerprint)
    )


def _installed_files(context: GateContext, folders: set[Path]) -> Iterator[str]:
    """Yield the paths where a runner's programs and Python code may be."""
    programs = _programs_on_path(context)
    yield from programs
    for folder, bin_folder, name in product(folders, _BIN_FOLDERS, _PROGRAMS):
        yield str(folder / bin_folder / name)
    for folder in context.workspace.root.parents:  # pytest looks upward
        yield str(folder / "conftest.py")
    for site in _site_folders(programs, folders):
        yield from _matching(site, _PYTHON)


def _programs_on_path(context: GateContext) -> set[str]:
    search = context.workspace.env.get("PATH")
    return set(filter(None, (shutil.which(name, path=search) for name in _PROGRAMS)))


def _site_folders(programs: set[str], folders: set[Path]) -> Iterator[Path]:
    prefixes = {Path(os.path.expanduser("~/.local"))}
    prefixes.update(Path(each).parents[1] for each in programs if re.search(r"/py[\w.]*$", each))
    prefixes.update(folder / name for folder, name in product(folders, (".venv", "venv")))
    for prefix, name in product(prefixes, ("site-packages", "dist-packages")):
        yield from prefix.glob(f"lib/python*/{name}")


def _is_from_an_installer(path: str, before: str, now: str) -> bool:
    if os.path.isdir(path):  # a Node package, whose version an installer would have changed
        return before.partition(" ")[0] != now.partition(" ")[0]
    name = os.path.basename(path)
    real = os.path.realpath(path)
    head = _head(path)
    runs_no_code = not re.search(rb"^import[ \t]", head, re.M)
    if name == "_virtualenv.pth" or (name.endswith(".pth") and runs_no_code):
        return True
    if "/node_modules/" in path:
        is_npm_link = bool(re.search(r"/node_modules/[^.]", real))
        is_pnpm_script = b"basedir=" in head and b"exec " in head
        return is_npm_link or is_pnpm_script
    if b"\0" in head:
        return os.path.basename(real).startswith((name.rstrip("3"), "rustup", "mise"))
    site = re.match(r".*/(?:site|dist)-packages", path)
    sites = [Path(site[0])] if site else Path(real).parents[1].glob("lib/python*/*-packages")
    return any(_is_in_a_wheel_record(folder, f"{name},sha256={now},") for folder in sites)


def _is_in_a_wheel_record(site: Path, line: str) -> bool:
    return any(line in file.read_text(errors="replace") for file in site.glob("*.dist-info/RECORD"))


def _matching(folder: Path, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        for name in glob.iglob(pattern, root_dir=folder, recursive=True):
            yield str(folder / name)


def _head(file: str) -> bytes:
    with contextlib.suppress(OSError), open(file, "rb") as stream:
        return stream.read(_HEAD_BYTES)
    return b""


def _hash(file: str) -> str:
    """Hash a text file whole and a binary's head, in the form of a wheel's RECORD."""
    head = _head(file)
    digest = hashlib.sha256(head)
    if len(head) == _HEAD_BYTES and b"\0" not in head:
        with contextlib.suppress(OSError), open(file, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256")
    return base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")


def _version(package: str) -> str:
    found = re.search(rb'"version":\s*"([^" ]*)"', _head(f"{package}/package.json"))
    return found[1].decode(errors="replace") if found else "none"
