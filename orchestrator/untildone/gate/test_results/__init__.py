"""Collect test results: from probes inside the runner, else its output, else JUnit files."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.gate.test_results import junit, nextest, printed, probed
from untildone.gate.test_results.model import UNCOUNTED, TestResults


class ResultCollector(Struct, frozen=True):
    """Collects the test results of one run of one command."""

    log: Path
    root: Path
    temp: Path | None = None  # where the probes write, if not beside the log

    @property
    def _record(self) -> Path:
        return (self.temp or self.log.parent) / f"{self.log.name}.tests"

    def environment(self, inherited: Mapping[str, str | None]) -> dict[str, str]:
        """Return the variables that load the probes, and have runners name their tests."""
        probes = probed.environment(self._record, self.root, inherited)
        return probes | nextest.environment(inherited)

    def count(self, junit_since_ns: int | None) -> TestResults:
        """Return the results. With `junit_since_ns`, the tree may be searched for JUnit files."""
        results, runners = probed.read(self._record, self.root)
        shown = printed.read(self.log, self.root, known=runners)
        results += _without_titles_of(results, shown) if "mocha" in runners else shown
        if junit_since_ns is not None and not results.counted:
            results += junit.read(self.root, junit_since_ns)
        return results


def _without_titles_of(probed: TestResults, shown: TestResults) -> TestResults:
    """Leave out what Mocha's TAP reporter printed, which looks like another runner's results."""
    titles = {each.name.removeprefix(f"{each.file}: ") for each in probed.results}
    others = tuple(each for each in shown.results if each.name not in titles)
    return UNCOUNTED if shown.results and not others else replace(shown, results=others)
