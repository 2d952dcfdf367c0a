"""Counting tests: from probes inside the runner, else its output, else JUnit files."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from untildone.gate.test_results import junit, printed, probed
from untildone.gate.test_results.model import TestResults


class Counter(Struct, frozen=True):
    """For one run of one command."""

    log: Path
    root: Path

    @property
    def _record(self) -> Path:
        return self.log.with_name(f"{self.log.name}.tests")

    def environment(self, inherited: Mapping[str, str | None]) -> dict[str, str]:
        return probed.environment(self._record, self.root, inherited)

    def count(self, junit_since_ns: int | None) -> TestResults:
        """Searching the tree for JUnit files costs a walk, so the caller says whether it is worth it."""
        census, runners = probed.read(self._record, self.root)
        census += printed.read(self.log, self.root, known=runners)
        if junit_since_ns is not None and not census.counted:
            census += junit.read(self.root, junit_since_ns)
        return census
