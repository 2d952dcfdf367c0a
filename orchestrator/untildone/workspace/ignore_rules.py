"""The ignore rules that checkpoints follow beside the tree's own .gitignore files."""

import os
import re
from pathlib import Path

from untildone.system import git
from untildone.system.paths import EXPORTS

NEVER_WORK = (f"{EXPORTS}/", "__pycache__/", "node_modules/", ".venv/", ".DS_Store")


def literal(path: str) -> str:
    """Return a rule that matches just `path`."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")


def of_user(root: Path) -> list[str]:
    """Return the text of the user's personal ignore file, and of the repository's info/exclude."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    personal = git.ask(root, "config", "--path", "core.excludesFile") or f"{config_home}/git/ignore"
    return [_read(root / personal), _read(_info_exclude(root))]


def of_nested_repository(root: Path, folder: str) -> list[str]:
    """Return the rules in a nested repository's info/exclude, rewritten to apply from `root`."""
    if not os.path.lexists(root / folder / ".git"):
        return []
    rules = []
    for line in _read(_info_exclude(root / folder)).splitlines():
        if line.strip() and not line.startswith("#"):
            sign = "!" if line.startswith("!") else ""
            pattern = line.removeprefix("!")
            depth = "" if "/" in pattern.rstrip("/ ") else "**/"
            rules.append(f"{sign}{literal(folder)}/{depth}{pattern.removeprefix('/')}")
    return rules


def _info_exclude(repository: Path) -> Path:
    if (repository / ".git/objects").is_dir():
        return repository / ".git/info/exclude"
    return repository / git.ask(repository, "rev-parse", "--git-path", "info/exclude")


def _read(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if file.is_file() else ""
