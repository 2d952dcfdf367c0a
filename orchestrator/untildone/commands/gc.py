"""Deleting runs, and the checkpoints that no run needs any more."""

import contextlib
import re
import time
from collections.abc import Iterator
from pathlib import Path

from untildone.errors import Busy, Invalid
from untildone.loop.lifecycle import holding
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import require_known_format
from untildone.system.paths import state_dir
from untildone.workspace import copies
from untildone.workspace.checkpoints import Checkpoints

_OBJECT_ID = re.compile(rb"\b[0-9a-f]{40}\b")


def remove(project: Project, folder: RunFolder) -> None:
    with holding(folder):
        for leftover in project.path.glob(f"copies/{folder.id}-*"):
            copies.remove(copies.copy_of(project, leftover.name, ""))
        folder.journal.unlink()  # first, so that a crash leaves no half of a run
        copies.remove_folder(folder.path)


def collect_garbage(days: int, dry_run: bool) -> Iterator[str]:
    """Over every tree. The newest run of a lane stays as long as its tree does, since cron depends on it."""
    for record in sorted(state_dir().glob("trees/*/root")):
        project = Project.stored_at(record.parent)
        try:
            require_known_format(project)
        except Invalid:
            continue
        newest = {folder.lane: folder.id for folder in project.runs()}
        for folder in project.runs():
            is_current = (
                newest[folder.lane] == folder.id
                and project.root.exists()
                and not folder.archived.exists()
            )
            if (
                not (is_current or folder.is_live())
                and time.time() - folder.journal.stat().st_mtime >= days * 86400
            ):
                if not dry_run:
                    remove(project, folder)
                yield f"{project.root}: {folder.name}"
        if not dry_run:
            _prune(project)


def _prune(project: Project) -> None:
    with contextlib.suppress(Busy), contextlib.ExitStack() as locks:
        for lock in sorted(project.path.glob("*.lock")):
            locks.enter_context(project.exclusive(lock.stem))
        if not project.root.exists() and not project.runs():
            copies.remove_folder(project.path)
        elif (project.shadow / "HEAD").exists():
            Checkpoints(project.shadow, project.path).prune(_mentioned(project))


def _mentioned(project: Project) -> set[str]:
    """Every object that a journal, the guard or an unfinished swap names."""
    files: list[Path] = [folder.journal for folder in project.runs()]
    files += [
        *project.path.glob("*.json"),
        *project.shadow.glob("*.owed"),
        *project.path.glob("lanes/*/*/*.json"),
    ]
    files += filter(
        Path.is_file, [*project.path.glob("guard/**/*"), *project.path.glob("lanes/*/*/guard/*")]
    )
    found: set[str] = set()
    for file in files:
        with file.open("rb") as lines:
            found.update(match.decode() for line in lines for match in _OBJECT_ID.findall(line))
    return found
