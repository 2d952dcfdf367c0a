"""Remember the agent's edits to guarded files that no gate has passed, from run to run.

Otherwise a new run would take them as its baseline. A turn only records which trees to compare,
because it must stay cheap; the next start works out the files.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from untildone.gate.context import GateContext
from untildone.gate.guard import installed, records
from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.guarded_files import GuardedFiles
from untildone.store.folders import Project
from untildone.workspace.objects import Entry

_Edits = dict[str, tuple[Entry | None, Entry | None]]  # the user's version, and the agent's


class _LastTurn(msgspec.Struct):
    """The last turn in this tree, of a run that has not ended `done`."""

    run: str
    baseline: str
    tree: str
    subdir: str
    commands: list[str]
    allow_edit: tuple[str, ...]
    since_ns: int  # an agent was at work between these times
    until_ns: int


class _Unapproved(msgspec.Struct):
    """The project's unapproved edits."""

    edits: _Edits = msgspec.field(default_factory=dict, name="unproved")
    paths_by_finding: dict[str, list[str]] = msgspec.field(default_factory=dict, name="disputed")
    approved: list[str] = msgspec.field(default_factory=list, name="forgiven")  # of the last turn


def note_turn(context: GateContext, tree: str) -> None:
    """Record that a turn has left `tree` on the disk."""
    if not context.is_in_users_tree:
        return
    last = _last_turn(context)
    turn = _LastTurn(
        run=str(context.run_dir),
        baseline=context.trees.baseline,
        tree=tree,
        subdir=context.workspace.subdir,
        commands=context.commands,
        allow_edit=context.contract.allow_edit,
        since_ns=last.since_ns if last else records.marked_time(context),
        until_ns=records.stamp(context),
    )
    records.save(_file(context, "turn"), turn)


def note_finding(
    context: GateContext, key: str, comparison: TreeComparison, paths: Iterable[str]
) -> None:
    """Record the edits that a finding is about."""
    if not (context.is_in_users_tree and context.first):
        return
    with _editing(context.workspace.project) as unapproved:
        unapproved.paths_by_finding[key] = list(paths)
        for path in paths:
            if change := comparison.changes.get(path):
                unapproved.edits[path] = (change.before, change.after)


def carry_over(context: GateContext, disk: str, newly_included: list[str]) -> None:
    """At a start, record for this run the unapproved edits that are still in the tree.

    `newly_included` are ignored files that no checkpoint held until now.
    """
    last = _last_turn(context)
    if not last and not _file(context, "ledger").exists():
        return
    root = context.workspace.root
    with _editing(context.workspace.project) as unapproved:
        edits = unapproved.edits
        if last and last.run != str(context.run_dir):
            _add_edits(unapproved, _edits_of_turn(context, last))
        added = [path for path in newly_included if _changed_in_a_turn(context, str(root / path))]
        present = _entries(context, disk, [*edits, *added])
        edits.update((path, (None, present[path])) for path in added if path in present)
        carried = {
            path: (users, agents)
            for path, (users, agents) in edits.items()
            if present.get(path) == agents and agents != users
        }
        if context.is_in_users_tree:
            unapproved.edits = carried
    restorable = {
        path: (users, agents)
        for path, (users, agents) in carried.items()
        if users is None or _exists(context, users.blob)
    }
    records.save(records.of_run(context, "carried"), restorable | _carried(context))


def original_tree(context: GateContext, baseline: str) -> str:
    """Return the baseline without the unapproved edits of earlier runs that it still holds."""
    carried = _carried(context)
    present = _entries(context, baseline, list(carried))
    undone = {
        path: users for path, (users, agents) in carried.items() if present.get(path) == agents
    }
    return context.workspace.checkpoints.compose(baseline, undone)


def installed_at_start(context: GateContext, now: dict[str, str]) -> dict[str, str]:
    """Return `now`, with the earlier fingerprint of each file that an agent changed last."""
    file = _file(context, "installed")
    known = records.load(file, dict[str, str])
    trusted = dict(now)
    for path, fingerprint in now.items():
        if known is None or known.get(path) == fingerprint:
            continue
        if _changed_in_a_turn(context, path):
            del trusted[path]
            if path in known:
                trusted[path] = known[path]
    if context.is_in_users_tree:
        records.save(file, trusted)
    return trusted


def clear_on_done(context: GateContext) -> None:
    """Forget the run's own edits, and the carried ones that its gate has passed."""
    if not context.is_in_users_tree:
        return
    _file(context, "turn").unlink(missing_ok=True)
    if not _file(context, "ledger").exists():
        return
    original = original_tree(context, context.trees.baseline)
    comparison = TreeComparison(context.workspace, original, context.trees.disk)
    untested = set(_carried(context))
    runs_code = False
    for command in context.commands:
        guarded = GuardedFiles(comparison, command, ())
        untested.difference_update(edit.path for edit in guarded.edits())
        runs_code |= guarded.dependencies.runs_code
    with _editing(context.workspace.project) as unapproved:
        unapproved.edits = {
            path: (users, agents)
            for path, (users, agents) in unapproved.edits.items()
            if path in untested and (users is None or not runs_code)
        }
        unapproved.paths_by_finding = {}
        unapproved.approved = []


def approve(project: Project, keys: Iterable[str]) -> None:
    """Let the files of these findings join the baseline of a later run."""
    paths: list[str] = []
    with _editing(project) as unapproved:
        for key in keys:
            paths += unapproved.paths_by_finding.pop(key, ())
        for path in paths:
            unapproved.edits.pop(path, None)
        unapproved.approved += paths
    if any(path.startswith("/") for path in paths):
        records.of_project(project, "installed").unlink(missing_ok=True)


def objects_in_use(project: Project) -> Iterator[str]:
    """Yield the ids of the checkpoints and blobs that these records name."""
    if turn := records.load(records.of_project(project, "turn"), _LastTurn):
        yield from (turn.baseline, turn.tree)
    unapproved = records.load(records.of_project(project, "ledger"), _Unapproved) or _Unapproved()
    pairs = list(unapproved.edits.values())
    for file in records.of_every_run(project, "carried"):
        pairs += (records.load(file, _Edits) or {}).values()
    for pair in pairs:
        yield from (entry.blob for entry in pair if entry)


def _add_edits(unapproved: _Unapproved, edits: _Edits) -> None:
    for path, (before, after) in edits.items():
        if path in unapproved.approved:
            continue
        users, agents = unapproved.edits.get(path, (before, before))
        continues_an_edit = agents in (before, after)
        unapproved.edits[path] = (users if continues_an_edit else before, after)


def _edits_of_turn(context: GateContext, turn: _LastTurn) -> _Edits:
    """Return the turn's edits, apart from new tests: the next run should hold the code to those."""
    if not (_exists(context, turn.baseline) and _exists(context, turn.tree)):
        return {}
    workspace = replace(context.workspace, subdir=turn.subdir)
    comparison = TreeComparison(workspace, turn.baseline, turn.tree)
    edits: _Edits = {}
    for command in turn.commands:
        for edit in GuardedFiles(comparison, command, turn.allow_edit).edits():
            if not (edit.is_addition and edit.kind == "test"):
                edits[edit.path] = (edit.change.before, edit.change.after)
    return edits


def _changed_in_a_turn(context: GateContext, path: str) -> bool:
    last = _last_turn(context)
    return last is not None and last.since_ns < installed.last_change(path) <= last.until_ns


def _entries(context: GateContext, tree: str, paths: list[str]) -> dict[str, Entry]:
    return context.workspace.checkpoints.entries(tree, *paths) if paths else {}


def _carried(context: GateContext) -> _Edits:
    return records.load(records.of_run(context, "carried"), _Edits) or {}


def _last_turn(context: GateContext) -> _LastTurn | None:
    return records.load(_file(context, "turn"), _LastTurn)


def _editing(project: Project) -> AbstractContextManager[_Unapproved]:
    return records.editing(project, "ledger", _Unapproved)


def _file(context: GateContext, name: str) -> Path:
    return records.of_project(context.workspace.project, name)


def _exists(context: GateContext, object_id: str) -> bool:
    return context.workspace.checkpoints.attempt("cat-file", "-e", object_id).returncode == 0
