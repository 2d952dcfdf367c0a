"""The commands that one gate has run, for the tasks and the evidence that name them again."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from untildone.core.gate_report import HIDDEN

if TYPE_CHECKING:
    from untildone.gate.check_run import CheckRun


class SharedRuns:
    """The last run of each command on one checkpoint of the work, and its passes in a row."""

    def __init__(self) -> None:
        self._work = ""
        self._runs: dict[str, CheckRun] = {}
        self._passes: dict[str, int] = {}  # only of checks: no guard has seen the evidence run

    def __bool__(self) -> bool:
        return bool(self._runs)

    def clear(self) -> None:
        self._runs.clear()
        self._passes.clear()

    def add(self, work: str, runs: Iterable["CheckRun"], as_checks: bool = True) -> None:
        if work != self._work:
            self.clear()
            self._work = work
        for ran in runs:
            earlier = self._runs.get(ran.command)
            is_repeated = earlier is not None and earlier.check.log == ran.check.log
            if not ran.command or ran.check.id == HIDDEN or is_repeated:
                continue
            self._runs[ran.command] = ran
            if as_checks:
                passes = self._passes.get(ran.command, 0) + 1
                self._passes[ran.command] = passes if ran.check.status == "pass" else 0

    def get(self, work: str, command: str) -> "CheckRun | None":
        return self._runs.get(command) if work == self._work else None

    def settled(self, work: str, passes_wanted: int) -> dict[str, "CheckRun"]:
        """Return the checks that have failed, or have passed that many times in a row."""
        return {
            command: self._runs[command]
            for command, passes in self._passes.items()
            if work == self._work and not 0 < passes < passes_wanted
        }
