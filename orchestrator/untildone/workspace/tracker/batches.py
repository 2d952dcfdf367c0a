"""Putting one batch of the run's changes into a checkpoint, or taking it out of one."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from untildone.core.events import Trees
from untildone.core.parts.batches import Span
from untildone.workspace.merging import merge
from untildone.workspace.objects import ObjectStore


class Separated(NamedTuple):
    """A checkpoint, and the paths in which a batch could not be told from other work."""

    tree: str
    shared: set[str]


def with_spans(objects: ObjectStore, base: str, spans: Sequence[Span], trees: Trees) -> Separated:
    """Apply `spans` to `base`. A file that does not merge is taken whole, if it is still owed."""
    owed = objects.edits(base, trees.work)
    tree, shared = base, set()
    for span in spans:
        entries, conflicts = merge(objects, span.before, tree, span.after)
        # The span's version of these would undo the user's later edit.
        edited = objects.changed_paths(span.baseline, trees.baseline) if conflicts else set()
        for path in conflicts.keys() & owed.keys():
            entries[path] = owed[path] if path in edited else conflicts[path]
            shared.add(path)
        tree = objects.compose(tree, entries)
    return Separated(tree, shared)


def without_spans(
    objects: ObjectStore, tree: str, spans: Sequence[Span], leave_out: Collection[str]
) -> Separated:
    """Undo `spans` in `tree`. A file in which later work builds on them stays as it is."""
    shared: set[str] = set()
    for span in reversed(spans):
        entries, conflicts = merge(objects, span.after, tree, span.before, {*leave_out, *shared})
        tree = objects.compose(tree, entries)
        shared.update(conflicts)
    return Separated(tree, shared)
