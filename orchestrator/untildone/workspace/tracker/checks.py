"""Keeping what checks write apart from the agent's work, over one run of the gate."""

from collections.abc import Iterable

from untildone.core.events import Trees
from untildone.workspace import writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import Change


class CheckTracker:
    """Follows the disk from before the first check until the gate's report.

    A file that checks create, or change each time, is a byproduct. One that they change only once,
    as a formatter does, counts as work.
    """

    def __init__(self, checkpoints: Checkpoints, trees: Trees, byproducts: Iterable[str]) -> None:
        self.disk = trees.disk
        self.byproducts = set(byproducts)
        self._checkpoints = checkpoints
        self._trees = trees
        self._written: set[str] = set()
        self._edited = checkpoints.changed_paths(trees.settled, trees.disk)
        writer.forget_bytecode(checkpoints.root, self._edited)

    def after_first_run(self, now: str) -> bool:
        """Take in what the checks wrote. Return whether they changed a file, and must run again."""
        written = self._written_until(now)
        self.byproducts.update(change.path for change in written if change.before is None)
        rewritten = {change.path for change in written} - self.byproducts
        writer.forget_bytecode(self._checkpoints.root, rewritten)
        self._edited |= rewritten
        return bool(rewritten)

    def after_second_run(self, now: str) -> None:
        """Take in what the checks wrote yet again."""
        self.byproducts.update(change.path for change in self._written_until(now))

    def after_rehash(self, now: str) -> None:
        """Attribute edits that only a closer look has found to the agent."""
        self._edited |= self._checkpoints.changed_paths(self.disk, now)
        self.disk = now

    def after_guard(self, now: str) -> bool:
        """Take in what changed during the guard's reruns. Return whether a file was edited."""
        changes = self._checkpoints.changes(self.disk, now)
        edited = {change.path for change in changes if change.before} - self.byproducts
        self._edited |= edited
        self.disk = now
        return bool(edited)

    def work(self) -> str:
        """Return the checkpoint of the work: the disk without byproducts."""
        trees = self._trees
        counted = self._edited - (self._written & self.byproducts)
        if trees.work == trees.settled and self._edited | self._written == counted:
            return self.disk
        edits = self._checkpoints.edits(trees.work, self.disk) if counted else {}
        entries = {path: entry for path, entry in edits.items() if path in counted}
        return self._checkpoints.compose(trees.work, entries)

    def _written_until(self, now: str) -> list[Change]:
        written = self._checkpoints.changes(self.disk, now)
        self._written.update(change.path for change in written)
        self.disk = now
        return written
