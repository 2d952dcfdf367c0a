"""Taking an optimize loop's candidate off the disk, and nothing else."""

import os
from collections.abc import Collection
from typing import NamedTuple

from untildone.core.events import Trees
from untildone.workspace import writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import Entry, ObjectStore
from untildone.workspace.tracker.trees import write_entries

_SAVED_MEANWHILE = (
    "was written to while its candidate was measured, and then the candidate was reverted. It is "
    "back as an earlier checkpoint has it. If that write was yours, this restores it"
)


class Earlier(NamedTuple):
    """Some files as an earlier checkpoint has them."""

    entries: dict[str, Entry | None]
    ignored: set[str]  # the user's ignored files, which only look new and must stay


def candidate_paths(objects: ObjectStore, trees: Trees, incumbent: str) -> set[str]:
    """Return the paths that the candidate changed, with those that no gate has seen yet."""
    gated = objects.changed_paths(incumbent, trees.work)
    return gated | objects.changed_paths(trees.settled, trees.disk)


def as_they_were(checkpoints: Checkpoints, earlier: str, paths: Collection[str]) -> Earlier:
    """Return `paths` as the checkpoint `earlier` has them.

    If the candidate drops an ignore rule, the user's ignored files look new. A rule that it adds
    hides files that are new. Both show only with the earlier rules on disk.
    """
    now = checkpoints.snapshot()
    changes = [change for change in checkpoints.changes(now, earlier) if change.path in paths]
    entries = {change.path: change.after for change in changes}
    rules = [change for change in changes if change.path.rpartition("/")[2] == ".gitignore"]
    if not rules:
        return Earlier(entries, set())
    with writer.swapped(checkpoints, rules):
        seen = checkpoints.changes(earlier, checkpoints.snapshot())
        new = {change.path for change in seen if change.before is None}
        ignored = new & _followed_though_ignored(checkpoints)
    entries |= dict.fromkeys(new & _followed_though_ignored(checkpoints))
    return Earlier({path: entries[path] for path in entries.keys() - ignored}, ignored)


def revert(
    checkpoints: Checkpoints,
    trees: Trees,
    incumbent: str,
    earlier: str,
    tampered: Collection[str],
    byproducts: Collection[str],
) -> Trees:
    """Put the candidate's paths and the `tampered` ones back as `earlier` has them.

    An edit to one of them since the gate saw it may be the user's, so it is merged or named.
    """
    paths = candidate_paths(checkpoints, trees, incumbent)
    entries, ignored = as_they_were(checkpoints, earlier, {*paths, *tampered})
    unchecked = checkpoints.edits(trees.settled, trees.disk)
    as_written = checkpoints.compose(trees.work, unchecked)
    doubtful = paths.intersection(entries).difference(tampered, byproducts)
    saved = [
        writer.save_version(checkpoints, change, _SAVED_MEANWHILE)
        for change in checkpoints.changes(as_written, checkpoints.snapshot())
        if change.path in doubtful and change.after not in (None, entries[change.path])
    ]
    now = write_entries(checkpoints, entries)
    for each in saved:
        writer.merge_or_name(each)
    if ignored or saved:
        checkpoints.forget(ignored)
        now = checkpoints.snapshot()
    return Trees(trees.baseline, incumbent, now, now)


def _followed_though_ignored(checkpoints: Checkpoints) -> set[str]:
    listing = checkpoints.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return set(os.fsdecode(listing).split("\0"))
