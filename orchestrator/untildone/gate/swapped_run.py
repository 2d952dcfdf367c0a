"""Running a command with other versions of some files in place, and then putting the files back."""

from dataclasses import dataclass, field

from untildone.gate.checks import CheckRun, run_counted
from untildone.gate.context import GateContext
from untildone.workspace import tracker
from untildone.workspace.objects import Entries


@dataclass
class SwappedRun:
    """Runs commands with stand-ins, and keeps the checkpoint of the disk up to date."""

    context: GateContext
    disk: str
    overwritten: set[str] = field(
        default_factory=set
    )  # the stand-ins that the last command changed
    kept: str = ""  # the checkpoint that holds what a command wrote over them

    def run(self, check_id: str, command: str, entries: Entries) -> CheckRun:
        """Run `command` as a check while `entries` stand in for the files on disk."""
        outcome = tracker.run_with_stand_ins(
            self.context.workspace.checkpoints,
            self.disk,
            entries,
            self.context.byproducts,
            lambda: run_counted(self.context, check_id, command),
        )
        self.disk = outcome.disk
        self.overwritten = outcome.overwritten
        self.kept = outcome.kept or self.kept
        return outcome.result
