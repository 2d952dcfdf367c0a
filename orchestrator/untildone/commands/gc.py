"""Deleting runs, and the checkpoints that no run needs any more."""

import contextlib
import json
import re
import time
from collections.abc import Iterator

import msgspec

from untildone.errors import Invalid, Refusal
from untildone.gate import guard
from untildone.loop.lifecycle import holding
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import events_of, require_known_format
from untildone.system.paths import state_dir
from untildone.workspace import copies, writer
from untildone.workspace.objects import ObjectStore
from untildone.workspace.writer.notices import saved_folder

_OBJECT_ID = re.compile(r"[0-9a-f]{40}")
_SECONDS_PER_DAY = 86400


def remove(project: Project, folder: RunFolder) -> None:
    """Delete a stopped run and its copies."""
    with holding(folder):
        for leftover in project.path.glob(f"copies/{folder.id}-*"):
            copies.remove(copies.copy_of(project, leftover.name, ""))
        folder.journal.unlink()  # first, so that a crash leaves no half of a run
        copies.remove_folder(folder.path)


def collect_garbage(days: int, dry_run: bool) -> Iterator[str]:
    """Delete the runs of every tree that have been idle for `days`, and yield their names."""
    for record in sorted(state_dir().glob("trees/*/root")):
        project = Project.stored_at(record.parent)
        try:
            require_known_format(project)
        except Invalid:
            continue
        for folder in _expired_runs(project, days):
            if not dry_run:
                remove(project, folder)
            yield f"{project.root}: {folder.name}"
        if not dry_run:
            _prune(project)


def _expired_runs(project: Project, days: int) -> Iterator[RunFolder]:
    # The newest run of a lane stays as long as its tree does, since cron depends on it.
    newest = {folder.lane: folder.id for folder in project.runs()} if project.root.exists() else {}
    for folder in project.runs():
        is_current = newest.get(folder.lane) == folder.id and not folder.archived.exists()
        idle_seconds = time.time() - folder.journal.stat().st_mtime
        if not (is_current or folder.is_live()) and idle_seconds >= days * _SECONDS_PER_DAY:
            yield folder


def _prune(project: Project) -> None:
    """Drop unused checkpoints, unless a run is live or a damaged journal hides which are in use."""
    objects = ObjectStore(project.shadow)
    with contextlib.suppress(Refusal), contextlib.ExitStack() as locks:
        for lock in sorted(project.path.glob("*.lock")):
            locks.enter_context(project.exclusive(lock.stem))
        set_aside = writer.contents_in_use(objects)
        holds_users_files = set_aside or saved_folder(objects).exists()
        if not (project.root.exists() or project.runs() or holds_users_files):
            copies.remove_folder(project.path)
        elif (project.shadow / "HEAD").exists():
            objects.prune(
                {*set_aside, *guard.checkpoints_in_use(project), *_named_by_runs(project)}
            )


def _named_by_runs(project: Project) -> Iterator[str]:
    """Yield the object ids in every run's events and receipt."""
    for folder in project.runs():
        for event in events_of(folder):
            yield from _object_ids(msgspec.to_builtins(event))
        with contextlib.suppress(OSError, ValueError):
            yield from _object_ids(json.loads((folder.path / "receipt.json").read_bytes()))


def _object_ids(value: object) -> Iterator[str]:
    """Yield each value that is an object id. Every field counts, as a mode may add events."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for part in value:
            yield from _object_ids(part)
    elif isinstance(value, str) and _OBJECT_ID.fullmatch(value):
        yield value
