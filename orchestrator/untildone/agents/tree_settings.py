"""The CLIs' settings files in the tree. The agent can write them, so the user's text counts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from untildone.agents.adapter import Job

CLAUDE_PROJECT = ".claude/settings.json"
CLAUDE_LOCAL = ".claude/settings.local.json"
CODEX_PROJECT = ".codex/config.toml"
NAMES = (CLAUDE_PROJECT, CLAUDE_LOCAL, CODEX_PROJECT)


def read_settings(file: Path) -> str:
    """Return a file's text, or "" if it is missing or unreadable."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError:
        return ""


def files_named(job: Job, name: str) -> list[Path]:
    """Return the places for this file, from the tree's root down to the working folder."""
    return [file for file in job.tree_settings if file.match(name)]


def users_text(job: Job, file: Path) -> str:
    """Return the file as the user left it."""
    kept = job.tree_settings.get(Path(os.path.normpath(file)))
    return read_settings(file) if kept is None else kept


def differs(job: Job, file: Path) -> bool:
    """Whether the CLI would read something else than the user left. A copy may lack the file."""
    return users_text(job, file) != read_settings(file)


def was_written(job: Job, file: Path) -> bool:
    """Whether the file is there, and has changed during the run."""
    return differs(job, file) and file.is_file()


def change_warnings(job: Job, files: Iterable[Path]) -> tuple[str, ...]:
    """Return a warning for each of the files, which have changed during the run."""
    return tuple(
        f"{os.path.relpath(file, job.cwd)} changed during the run, so its earlier settings stay "
        "in force; a change that you make between two starts counts"
        for file in files
    )


def merged(layers: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Merge settings: tables are merged, lists are joined, and otherwise a later value wins."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            match result.get(key), value:
                case dict(earlier), dict():
                    result[key] = merged([earlier, value])
                case list(earlier), list():
                    result[key] = earlier + value
                case _:
                    result[key] = value
    return result
