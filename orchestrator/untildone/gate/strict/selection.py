"""Having a test runner stop at its first failure, and run only some of its tests.

Environment variables do it, so it works behind make or a script. A runner that they do not reach
runs as usual.
"""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from untildone.gate.checks import CheckRun
from untildone.gate.test_results import probed

WORTH_SELECTING_SECONDS = 5.0  # a quicker suite costs less than a second start of its runner
_MOST_FILES = 400  # their names must fit into one variable
_PRELOAD = Path(__file__).with_name("mutation") / "runtimes" / "preload.cjs"
_GO_TEST = re.compile(r"\S+: (\w+)(?:/.*)?")


@dataclass(frozen=True)
class Selection:
    """Some tests, by their ids and their files. An empty one stands for all."""

    ids: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()

    def saves_time_in(self, real: CheckRun) -> bool:
        """Whether the command is slow, and its runner can leave out most of its tests."""
        results = real.test_results
        if real.check.seconds < WORTH_SELECTING_SECONDS or real.excused:
            return False
        if "go" in results.runners:
            chosen = [each for each in results.results if each.name in self.ids]
        elif {"pytest", "jest", "vitest"}.intersection(results.runners):
            files = self._files_in(real)
            chosen = [each for each in results.results if each.file in files]
        else:
            return False
        return 0 < len(chosen) <= len(results.results) / 2

    def environment(
        self, real: CheckRun, root: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        """Return the variables for a run of the command that `real` is a whole run of."""
        files = sorted(str(root / file) for file in self._files_in(real))
        all_files = {str(root / each.file) for each in real.test_results.results if each.file}
        others = sorted(all_files.difference(files)) if files else []
        go_tests = _go_functions(self.ids)
        # A known failure must not be taken for the first failure.
        stops = not real.excused
        for_pytest = ["-x"] * stops + [f"--ignore={file}" for file in others[:_MOST_FILES]]
        for_go = ["-failfast"] * stops + [f"-run=^({'|'.join(go_tests)})$"] * bool(go_tests)
        added = {
            "PYTEST_ADDOPTS": shlex.join(for_pytest),
            "GOFLAGS": " ".join(for_go),
            "NODE_OPTIONS": f"--require {json.dumps(str(_PRELOAD), ensure_ascii=False)}",
        }
        before = {**inherited, "GOFLAGS": probed.go_flags(inherited)}
        return {
            "UNTILDONE_FAIL_FAST": "1" * stops,  # for unittest's probe, and for the preload
            "UNTILDONE_SELECTION": json.dumps(files if len(files) <= _MOST_FILES else []),
            **{name: f"{before.get(name, '')} {more}".strip() for name, more in added.items()},
        }

    def _files_in(self, real: CheckRun) -> set[str]:
        results = (each for each in real.test_results.results if each.file)
        return {each.file for each in results if each.name in self.ids or each.file in self.files}


def _go_functions(ids: Iterable[str]) -> list[str]:
    return sorted({found[1] for found in map(_GO_TEST.fullmatch, ids) if found})[:_MOST_FILES]
