"""How each kind of change moves a run's four checkpoints."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from untildone.core.events import Trees
from untildone.core.gate_report import GateReport
from untildone.core.parts.delivery import Delivery
from untildone.errors import WriteConflict
from untildone.workspace import writer
from untildone.workspace.authorship import all_work
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.merging import merge
from untildone.workspace.objects import GITLINK, Entries, ObjectStore


class Moved(NamedTuple):
    """The trees after a merge, and the paths that did not merge."""

    trees: Trees
    conflicts: list[str]


# The user's changes.


def with_user_changes(objects: ObjectStore, trees: Trees, now: str) -> Trees:
    """Attribute all that has changed up to the checkpoint `now` to the user."""
    edits = objects.edits(trees.disk, now)
    return as_users(objects, with_work(objects, trees, edits), edits)


def as_users(objects: ObjectStore, trees: Trees, entries: Entries) -> Trees:
    """Put `entries` into the baseline, so that they no longer count as the run's work."""
    return replace(trees, baseline=objects.compose(trees.baseline, entries))


def pull(objects: ObjectStore, trees: Trees, home_then: str, home_now: str) -> Moved:
    """Merge what the user changed in their own tree into the trees of a copy, or nothing of it."""
    theirs = merge(objects, home_then, trees.work, home_now)
    if theirs.conflicts:
        return Moved(trees, sorted(theirs.conflicts))
    ours = objects.changed_paths(trees.baseline, trees.work)
    # Where their file equals ours, they have the run's work, and it stays the run's.
    joining = {
        path: entry
        for path, entry in objects.edits(home_then, home_now).items()
        if path in theirs.entries or path not in ours
    }
    return Moved(as_users(objects, with_work(objects, trees, theirs.entries), joining), [])


def with_home_edits(objects: ObjectStore, delivery: Delivery, home: str) -> str:
    """Return the work that has come back from a copy, with the user's edits up to `home`."""
    if not delivery.brought:
        return ""
    entries = merge(objects, delivery.home, delivery.brought, home).entries
    return objects.compose(delivery.brought, entries)


def with_hook_changes(
    objects: ObjectStore, trees: Trees, entries: Entries, reworked: Collection[str]
) -> Trees:
    """Attribute changes during a commit: `reworked` paths to the run, and the rest to the user."""
    theirs = {path: entry for path, entry in entries.items() if path not in reworked}
    return as_users(objects, with_work(objects, trees, entries), theirs)


# The run's work.


def since(baseline: str, now: str) -> Trees:
    """Count all that differs from `baseline` as work, as `check --base` does."""
    return Trees(baseline, now, now, now)


def with_work(objects: ObjectStore, trees: Trees, entries: Entries) -> Trees:
    """Count `entries`, which are on disk, as work that needs no further gate to be seen."""
    distinct = {trees.work, trees.settled, trees.disk}
    moved = {tree: objects.compose(tree, entries) for tree in distinct}
    return Trees(trees.baseline, moved[trees.work], moved[trees.settled], moved[trees.disk])


def with_unchecked(trees: Trees, now: str) -> Trees:
    """Attribute all changes up to `now` to the agent. The next gate takes them into `work`."""
    return replace(trees, disk=now)


def with_merged(objects: ObjectStore, trees: Trees, entries: Entries, is_gated: bool) -> Trees:
    """Count a worker's `entries` as work. Unless it has gated them, the next gate must."""
    if is_gated:
        return with_work(objects, trees, entries)
    return with_unchecked(trees, objects.compose(trees.disk, entries))


def after_crash(objects: ObjectStore, trees: Trees, now: str) -> Trees:
    """Attribute what has changed since a crash to the agent, as nobody saw when it happened."""
    changes = objects.changes(trees.disk, now)
    # Checkpoints of format 1 did not hold the files of submodules, so those only seem new.
    opened = tuple(f"{c.path}/" for c in changes if c.before and c.before.mode == GITLINK)
    inside = {c.path: c.after for c in changes if f"{c.path}/".startswith(opened)}
    return with_unchecked(
        with_user_changes(objects, trees, objects.compose(trees.disk, inside)), now
    )


def write_unchecked(checkpoints: Checkpoints, trees: Trees, entries: Entries) -> Trees:
    """Write `entries` as if the agent had, for the next gate to see."""
    return with_unchecked(trees, write_entries(checkpoints, entries))


def write_entries(checkpoints: Checkpoints, entries: Entries) -> str:
    """Checkpoint what `entries` replace, write them, and return the checkpoint of the result."""
    now = checkpoints.snapshot()
    changes = checkpoints.changes(now, checkpoints.compose(now, entries))
    # A file that takes a folder's place, or the reverse, would take somebody else's files with it.
    if others := [change.path for change in changes if change.path not in entries]:
        raise WriteConflict(checkpoints.root, dict.fromkeys(others, "would be lost"))
    writer.write(checkpoints, changes)
    return checkpoints.snapshot()


def restore_work(
    checkpoints: Checkpoints, baseline: str, saved: str, now: str, byproducts: Collection[str]
) -> Moved | None:
    """Write the work from `baseline` to `saved` into a fresh checkout, whose checkpoint is `now`.

    Returns None if there is no work, or if the checkout has some of it already.
    """
    work = checkpoints.changed_paths(baseline, saved).difference(byproducts)
    entries, conflicts = merge(checkpoints, baseline, now, saved, leave_out=byproducts)
    if not entries or work != {*entries, *conflicts}:
        return None
    return Moved(write_unchecked(checkpoints, Trees.at_rest(now), entries), sorted(conflicts))


# What checks and measures write.


def after_gate(trees: Trees, report: GateReport) -> Trees:
    """Return the trees as a gate has left them."""
    return Trees(trees.baseline, report.work, report.tree, report.tree)


def with_byproducts(trees: Trees, now: str) -> Trees:
    """Attribute all that has changed up to `now` to a check. It stays on disk, and is no work."""
    return replace(trees, settled=now, disk=now)


def settled_at(objects: ObjectStore, trees: Trees, now: str) -> Trees:
    """Like `with_byproducts`, but first count what no gate has seen yet as work."""
    return with_byproducts(replace(trees, work=all_work(objects, trees)), now)


def without_work(objects: ObjectStore, trees: Trees, earlier: str, paths: Collection[str]) -> Trees:
    """Take the changes to `paths` since `earlier` out of the work. The disk keeps them."""
    changes = objects.changes(earlier, trees.work) if paths else []
    as_before = {change.path: change.before for change in changes if change.path in paths}
    return replace(trees, work=objects.compose(trees.work, as_before))
