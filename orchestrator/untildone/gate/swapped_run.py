"""Running a command with other files in place for a while. A crash meanwhile is mended by `Checkpoints.recover`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from untildone.gate.checks import CheckRun, run_counted
from untildone.gate.context import GateContext
from untildone.workspace.checkpoints import Entry


@dataclass
class SwappedRun:
    context: GateContext
    disk: str  # its checkpoint, kept up to date
    overwritten: set[str] = field(default_factory=set)  # of the files in place during the last run
    kept: str = ""  # the checkpoint that holds what was written over them

    def run(self, check_id: str, command: str, entries: Mapping[str, Entry | None]) -> CheckRun:
        checkpoints = self.context.workspace.checkpoints
        now, target = self.disk, checkpoints.compose(self.disk, entries)
        self.overwritten = set()
        with checkpoints.swapped(now, target):
            try:
                return run_counted(self.context, check_id, command)
            finally:
                self._take_back(now, target)

    def _take_back(self, now: str, target: str) -> None:
        """`swapped` leaves a file alone once it has changed, but here that would lose the agent's version."""
        checkpoints = self.context.workspace.checkpoints
        swapped = {change.path: change.before for change in checkpoints.changes(now, target)}
        checkpoints.include(
            path for path in swapped if not (self.context.workspace.root / path).is_dir()
        )
        after = checkpoints.snapshot()
        self.overwritten = {
            change.path for change in checkpoints.changes(target, after)
        }.intersection(swapped)
        self.disk = checkpoints.compose(after, swapped)
        if self.overwritten:
            self.kept = after
            checkpoints.restore(after, self.disk)
