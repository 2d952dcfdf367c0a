"""Collect test results: from probes inside the runner, else its output, else JUnit files."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from untildone.gate.test_results import junit, printed, probed
from untildone.gate.test_results.model import TestResults


class ResultCollector(Struct, frozen=True):
    """Collects the test results of one run of one command."""

    log: Path
    root: Path

    @property
    def _record(self) -> Path:
        return self.log.with_name(f"{self.log.name}.tests")

    def environment(self, inherited: Mapping[str, str | None]) -> dict[str, str]:
        """Return the variables that load the probes."""
        return probed.environment(self._record, self.root, inherited)

    def count(self, junit_since_ns: int | None) -> TestResults:
        """Return the results. With `junit_since_ns`, the tree may be searched for JUnit files."""
        results, runners = probed.read(self._record, self.root)
        results += printed.read(self.log, self.root, known=runners)
        if junit_since_ns is not None and not results.counted:
            results += junit.read(self.root, junit_since_ns)
        return results
