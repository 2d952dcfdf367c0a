"""Track changes to the files that are held by hash, and remember the agent's from run to run.

The files are hashed at each start, after each turn and after the checks. A difference at a start
is the user's, unless a turn was cut short. Any other difference is the agent's, apart from output
that the checks write. It stays with the project until it is reverted, approved or allowed, or the
user edits the file.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, field

from untildone.core.events import Ended, Gated, TurnEnded, TurnStarted
from untildone.gate.context import GateContext
from untildone.gate.guard import protect_globs, records
from untildone.gate.guard.guarded_files import GuardedFiles, for_commands
from untildone.gate.guard.hashed.digests import SPECIAL, UNREADABLE, digests
from untildone.gate.guard.hashed.search import HashedFileSearch, Places
from untildone.gate.guard.locks import Locks
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import select_events

_RECORD = "hashed"


class HashChange(NamedTuple):
    """A file's digest before and after the agent changed it; None where there was no file."""

    before: str | None
    after: str | None
    commands: list[str]  # the checks of the run that made the change

    @property
    def verb(self) -> str:
        if self.before is None:
            return "added"
        return "removed" if self.after is None else "edited"


class HashedFiles(Struct):
    """What one run holds by hash."""

    commands: list[str] = field(default_factory=list)
    places: Places = field(default_factory=dict)
    seen: dict[str, str] = field(default_factory=dict)  # the digests at the last look
    changes: dict[str, HashChange] = field(default_factory=dict)  # approved or not
    byproducts: set[str] = field(default_factory=set)
    gaps: dict[str, str] = field(default_factory=dict)  # what cannot be held, and why

    def __contains__(self, path: object) -> bool:
        return path in self.seen or path in self.changes


class _UnapprovedChanges(Struct):
    """The project's record."""

    changes: dict[str, HashChange] = field(default_factory=dict)
    paths_by_finding: dict[str, list[str]] = field(default_factory=dict)
    last_run: str = ""  # the folder of the last run that held any file


def of_run(context: GateContext) -> HashedFiles:
    """Return the run's record, as of the last look."""
    return _load(context.run_dir)


def prepare(context: GateContext, commands: list[GuardedFiles], locks: Locks) -> None:
    """At a start, hash the files. Raise `Invalid` if a protected one cannot be read."""
    search = HashedFileSearch(context, commands, locks)
    places, found = search.at_start()
    held = of_run(context)
    if not (places or search.gaps or held.seen or context.contract.protect or _has_record(context)):
        return
    with _editing(context.workspace.project) as unapproved:
        earlier_runs = {Path(each) for each in (unapproved.last_run, context.run_dir) if each}
        earlier = {run_dir: _load(run_dir) for run_dir in earlier_runs}
        paths = {*found, *held.changes, *unapproved.changes}
        paths.update(*(each.seen for each in earlier.values()))
        now = digests(context, paths)
        odd = {path: now[path] for path in found if now.get(path) in (UNREADABLE, SPECIAL)}
        _require_protected_files_readable(locks, search.gaps | odd)

        for run_dir, record in earlier.items():
            unseen = _unseen_changes(context, run_dir, record, found, now)
            _merge(unapproved.changes, unseen)
            if run_dir == context.run_dir:
                _merge(held.changes, unseen)
        held.changes = _still_present(held.changes, now)
        if context.is_in_users_tree:  # a copy lacks most of these files
            unapproved.changes = _still_present(unapproved.changes, now)
        unapproved.last_run = str(context.run_dir)

        held.commands = context.commands
        held.places = places
        held.gaps = search.gaps | odd
        held.seen = {path: now[path] for path in found if path in now}
        _adopt(context, held, unapproved, search, now)
        records.save(records.of_run(context, _RECORD), held)


def observe(context: GateContext, after: Literal["turn", "checks"]) -> None:
    """Hash the files again, and record what has changed since the last look."""
    held = records.load(records.of_run(context, _RECORD), HashedFiles)
    if held is None:
        return
    project = context.workspace.project
    carried = records.load(records.of_project(project, _RECORD), _UnapprovedChanges)
    if not (held.places or held.seen or context.contract.protect or (carried and carried.changes)):
        return
    commands = for_commands(context, context.trees.disk, held.commands)
    search = HashedFileSearch(context, commands, Locks(context))
    watched = {*search.again(held.places), *held.seen, *held.changes}
    with _editing(project) as unapproved:
        now = digests(context, watched.union(unapproved.changes))
        changes = _differences(held, watched, now)
        if after == "checks":
            changes = _without_checks_output(context, held, search, changes)
        _merge(held.changes, changes)
        _merge(unapproved.changes, changes)
        if context.is_in_users_tree:  # a run with other checks must not launder them either
            _follow(unapproved.changes, set(unapproved.changes) - watched, now)
        held.seen = {path: now[path] for path in watched if path in now}
        _adopt(context, held, unapproved, search, now)
        records.save(records.of_run(context, _RECORD), held)


def refused(context: GateContext) -> dict[str, HashChange]:
    """Return the changes that stand against the tree, unless the user has approved them."""
    changes = of_run(context).changes
    if not changes:
        return {}
    locks = Locks(context)
    allowed = context.workspace.globs(context.contract.allow_edit)
    return {path: changes[path] for path in sorted(changes) if path in locks or path not in allowed}


def note_finding(context: GateContext, key: str, paths: Iterable[str]) -> None:
    """Record which changes `approve` would lift with this key."""
    with _editing(context.workspace.project) as unapproved:
        unapproved.paths_by_finding[key] = list(paths)


def approve(project: Project, keys: Iterable[str]) -> None:
    """Let the changes of these findings join the baseline of a later run."""
    if not records.of_project(project, _RECORD).exists():
        return
    with _editing(project) as unapproved:
        for key in keys:
            for path in unapproved.paths_by_finding.pop(key, ()):
                unapproved.changes.pop(path, None)


def clear_on_done(context: GateContext) -> None:
    """Forget the run's changes: it ended `done`, so each was approved or allowed."""
    if not _has_record(context):
        return
    with _editing(context.workspace.project) as unapproved:
        for path in of_run(context).changes:
            unapproved.changes.pop(path, None)
        unapproved.last_run = ""


def _differences(
    held: HashedFiles, paths: Iterable[str], now: dict[str, str]
) -> dict[str, HashChange]:
    return {
        path: HashChange(held.seen.get(path), now.get(path), held.commands)
        for path in paths
        if held.seen.get(path) != now.get(path) and path not in held.byproducts
    }


def _without_checks_output(
    context: GateContext,
    held: HashedFiles,
    search: HashedFileSearch,
    changes: dict[str, HashChange],
) -> dict[str, HashChange]:
    """Mark as byproducts the output that the checks added, or that the baseline's rewrote."""
    remaining = {}
    for path, change in changes.items():
        is_expected = context.sets_the_baseline or change.before is None
        if path in held.changes:
            remaining[path] = change
        elif is_expected and search.is_output(path):
            held.byproducts.add(path)
        elif not context.sets_the_baseline:  # no agent has run yet, so it was a formatter
            remaining[path] = change
    return remaining


def _unseen_changes(
    context: GateContext, run_dir: Path, held: HashedFiles, found: set[str], now: dict[str, str]
) -> dict[str, HashChange]:
    """Return what a turn of that run changed, if it was cut short before the guard could look."""
    looked_ns = records.changed_at(records.in_folder(run_dir, _RECORD))
    if not looked_ns:
        return {}
    root = context.workspace.root
    added = (path for path in found if records.changed_at(root / path) >= looked_ns)
    changes = _differences(held, {*held.seen, *added}, now)
    if not context.is_in_users_tree:  # in a new copy, a missing file is no removal
        changes = {path: change for path, change in changes.items() if change.after}
    return changes if changes and _has_an_unfinished_turn(run_dir) else {}


def _has_an_unfinished_turn(run_dir: Path) -> bool:
    """Whether the run's last turn never ended, or crashed and has not been gated since."""
    folder = RunFolder(run_dir)
    if not folder.journal.exists():
        return False
    in_a_turn: set[str] = set()
    for worker, event in select_events(folder, TurnStarted, TurnEnded, Gated, Ended):
        if isinstance(event, TurnStarted):
            in_a_turn.add(worker)
        elif isinstance(event, Ended):
            if not worker:  # an ending stops the workers
                in_a_turn &= {""}
        elif not (isinstance(event, TurnEnded) and event.reply.cut == "crash"):
            in_a_turn.discard(worker)
    return bool(in_a_turn)


def _adopt(
    context: GateContext,
    held: HashedFiles,
    unapproved: _UnapprovedChanges,
    search: HashedFileSearch,
    now: dict[str, str],
) -> None:
    """Hold this run to the changes of other runs and workers that bear on it."""
    locks = Locks(context)
    for path, change in _still_present(unapproved.changes, now).items():
        shares_a_check = not set(change.commands).isdisjoint(held.commands)
        if shares_a_check or search.is_locked_or_guarded(path) or locks.is_out_of_scope(path):
            held.changes[path] = change
    held.seen.update((path, now[path]) for path in held.changes if path in now)


def _merge(known: dict[str, HashChange], new: dict[str, HashChange]) -> None:
    """Add `new` to `known`, keeping each file's first digest, and dropping what was reverted."""
    for path, change in new.items():
        original = known[path].before if path in known else change.before
        if change.after == original:
            known.pop(path, None)
        else:
            known[path] = change._replace(before=original)


def _follow(known: dict[str, HashChange], paths: set[str], now: dict[str, str]) -> None:
    """Bring the changes to `paths` up to date."""
    _merge(known, {path: known[path]._replace(after=now.get(path)) for path in paths})


def _still_present(changes: dict[str, HashChange], now: dict[str, str]) -> dict[str, HashChange]:
    return {path: change for path, change in changes.items() if now.get(path) == change.after}


def _require_protected_files_readable(locks: Locks, gaps: dict[str, str]) -> None:
    for path, reason in sorted(gaps.items()):
        if reason == UNREADABLE and (locks.is_protected(path) or locks.protects_folder(path)):
            remedy = "Make it readable, or protect a glob that leaves it out."
            raise protect_globs.cannot_protect(path, "it cannot be read", remedy)


def _load(run_dir: Path) -> HashedFiles:
    return records.load(records.in_folder(run_dir, _RECORD), HashedFiles) or HashedFiles()


def _has_record(context: GateContext) -> bool:
    return records.of_project(context.workspace.project, _RECORD).exists()


def _editing(project: Project) -> AbstractContextManager[_UnapprovedChanges]:
    return records.editing(project, _RECORD, _UnapprovedChanges)
