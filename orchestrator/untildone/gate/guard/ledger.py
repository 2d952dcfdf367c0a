"""The agent's changes to the proof that no gate has passed. They outlive their run, so a new one cannot launder them.

A turn only notes which trees to compare, since it must stay cheap. The next start works out the files.
`gc` keeps every object that these records name.
"""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from untildone.gate.context import GateContext
from untildone.gate.guard import installed, memory
from untildone.gate.guard.original import Original
from untildone.gate.guard.proof import GuardedFiles
from untildone.store.folders import Project
from untildone.store.locks import try_lock
from untildone.system.paths import private_dir
from untildone.workspace.checkpoints import Entry

Unproved = dict[str, tuple[Entry | None, Entry | None]]  # the user's version, and the agent's


class _Turn(msgspec.Struct):
    """The last turn in this tree, of a run that has not ended `done`."""

    run: str
    baseline: str
    tree: str
    subdir: str
    commands: list[str]
    allow_edit: tuple[str, ...]
    since_ns: int  # the agent has been at work between these times
    until_ns: int


class _Ledger(msgspec.Struct):
    unproved: Unproved = {}
    disputed: dict[str, list[str]] = {}  # the paths of each finding
    forgiven: list[str] = []  # of the last turn's changes


def note_turn(context: GateContext, tree: str) -> None:
    if _is_the_users_tree(context):
        last, now = _last_turn(context), memory.clock(context)
        since, contract = last.since_ns if last else memory.marked_time(context), context.contract
        place = (str(context.run_dir), context.trees.baseline, tree, context.workspace.subdir)
        memory.save(
            _file(context, "turn"),
            _Turn(*place, commands_of(context), contract.allow_edit, since, now),
        )


def note_dispute(context: GateContext, key: str, original: Original, paths: Iterable[str]) -> None:
    if _is_the_users_tree(context) and context.first:
        with _editing(context.workspace.project) as ledger:
            ledger.disputed[key] = changed = list(paths)
            changes = (original.changes[path] for path in changed if path in original.changes)
            ledger.unproved.update(
                (change.path, (change.before, change.after)) for change in changes
            )


def carry_over(context: GateContext, disk: str, newly_seen: list[str]) -> None:
    """At a start: set down, for this run, the unproved changes that are still in the tree."""
    checkpoints, last = context.workspace.checkpoints, _last_turn(context)
    if not last and not _file(context, "ledger").exists():
        return
    with _editing(context.workspace.project) as ledger:
        ours = last is not None and last.run == str(context.run_dir)
        earlier = _unproved_in(context, last) if last and not ours else {}
        for path, (before, after) in earlier.items():
            if path not in ledger.forgiven:
                first, middle = ledger.unproved.get(path, (before, before))
                ledger.unproved[path] = (first if middle in (before, after) else before, after)
        hidden = [
            path
            for path in newly_seen
            if was_the_agents(context, str(context.workspace.root / path))
        ]
        present = (
            checkpoints.entries(disk, *ledger.unproved, *hidden)
            if ledger.unproved or hidden
            else {}
        )
        ledger.unproved.update((path, (None, present[path])) for path in hidden if path in present)
        carried = {
            path: pair
            for path, pair in ledger.unproved.items()
            if present.get(path) == pair[1] != pair[0]
        }
        if _is_the_users_tree(context):
            ledger.unproved = carried
    kept = {
        path: pair
        for path, pair in carried.items()
        if pair[0] is None or _exists(context, pair[0].blob)
    }
    memory.save(memory.of_run(context, "carried"), kept | _carried(context))


def original_tree(context: GateContext, baseline: str) -> str:
    """The baseline, less the unproved changes of earlier runs that the user has not touched."""
    checkpoints, carried = context.workspace.checkpoints, _carried(context)
    present = checkpoints.entries(baseline, *carried) if carried else {}
    return checkpoints.compose(
        baseline, {path: old for path, (old, new) in carried.items() if present.get(path) == new}
    )


def installed_at_start(context: GateContext, now: dict[str, str]) -> dict[str, str]:
    """`now`, with the earlier fingerprints of whatever was last changed by an agent."""
    known = memory.load(file := _file(context, "installed"), dict[str, str])
    if known is not None:
        suspects = [
            path
            for path, mark in now.items()
            if known.get(path) != mark and was_the_agents(context, path)
        ]
        now = {path: mark for path, mark in now.items() if path not in suspects}
        now |= {path: known[path] for path in suspects if path in known}
    if _is_the_users_tree(context):
        memory.save(file, now)
    return now


def was_the_agents(context: GateContext, path: str) -> bool:
    last = _last_turn(context)
    return last is not None and last.since_ns < installed.last_change(path) <= last.until_ns


def clear_on_done(context: GateContext) -> None:
    """A run ended `done`: what it changed is proved, and so is what it carried of its own proof."""
    if not _is_the_users_tree(context):
        return
    _file(context, "turn").unlink(missing_ok=True)
    if _file(context, "ledger").exists():
        original = Original(
            context.workspace, original_tree(context, context.trees.baseline), context.trees.disk
        )
        proofs = [GuardedFiles(original, command, ()) for command in commands_of(context)]
        proved = {edit.path for proof in proofs for edit in proof.edits()}
        carried, runs_code = _carried(context), any(proof.reach.runs_code for proof in proofs)
        with _editing(context.workspace.project) as ledger:
            left = {
                path: pair
                for path, pair in ledger.unproved.items()
                if path in carried and path not in proved
            }
            ledger.unproved = {
                path: pair for path, pair in left.items() if not runs_code or pair[0] is None
            }
            ledger.disputed, ledger.forgiven = {}, []


def approve_edits(project: Project, keys: Iterable[str]) -> None:
    """The user approved these findings, so their files may join the baseline of a later run."""
    with _editing(project) as ledger:
        paths = [path for key in keys for path in ledger.disputed.pop(key, ())]
        ledger.unproved = {
            path: pair for path, pair in ledger.unproved.items() if path not in paths
        }
        ledger.forgiven += paths
    if any(path.startswith("/") for path in paths):
        (project.path / "guard" / "installed").unlink(missing_ok=True)


def commands_of(context: GateContext) -> list[str]:
    contract = context.contract
    commands = [
        contract.verify_command,
        *(criterion.check for criterion in contract.criteria),
        contract.hidden_verify,
    ]
    commands += [command for task in contract.tasks for command in task.ci_commands]
    return list(dict.fromkeys(filter(None, commands)))


def _unproved_in(context: GateContext, turn: _Turn) -> Unproved:
    """A test that the agent added is not among them: the next run should hold the code to it."""
    if not (_exists(context, turn.baseline) and _exists(context, turn.tree)):
        return {}
    original = Original(replace(context.workspace, subdir=turn.subdir), turn.baseline, turn.tree)
    edits = [
        edit
        for command in turn.commands
        for edit in GuardedFiles(original, command, turn.allow_edit).edits()
    ]
    return {
        e.path: (e.change.before, e.change.after)
        for e in edits
        if not (e.is_addition and e.kind == "test")
    }


def _carried(context: GateContext) -> Unproved:
    return memory.load(memory.of_run(context, "carried"), Unproved) or {}


def _last_turn(context: GateContext) -> _Turn | None:
    return memory.load(_file(context, "turn"), _Turn)


@contextlib.contextmanager
def _editing(project: Project) -> Iterator[_Ledger]:
    folder = private_dir(project.path / "guard")
    with try_lock(folder / "ledger.lock", patience=30):
        yield (ledger := memory.load(folder / "ledger", _Ledger) or _Ledger())
        memory.save(folder / "ledger", ledger)


def _file(context: GateContext, name: str) -> Path:
    return context.workspace.project.path / "guard" / name


def _is_the_users_tree(context: GateContext) -> bool:
    return context.workspace.root == context.workspace.project.root


def _exists(context: GateContext, object_id: str) -> bool:
    return context.workspace.checkpoints.attempt("cat-file", "-e", object_id).returncode == 0
