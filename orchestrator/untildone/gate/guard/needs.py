"""Proof that a command needs, and that did not exist at the start, is the agent's to create."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from untildone.gate.checks import CheckRun
from untildone.gate.guard import names
from untildone.gate.guard.proof import Edit, GuardedFiles, put_back
from untildone.gate.guard.tally import Tally
from untildone.gate.test_results.model import TestResults
from untildone.workspace.checkpoints import Entry

_NOT_FOUND = re.compile(
    r"(?:No module named|cannot import name|Cannot find (?:module|package)|[Nn]o such file or directory"
    r"|module(?= '\w+' has no attribute)|fixture(?= '\w+' not found)).*"
)


@dataclass
class Needs:
    proof: GuardedFiles
    tally: Tally
    edits: list[Edit]
    start: TestResults | None
    run: Callable[
        [Mapping[str, Entry | None], str], CheckRun
    ]  # a command, with these files in place

    def unmet_in(self, original: CheckRun) -> dict[str, Entry | None]:
        """The agent's versions of what this failed run on the original proof may have lacked."""
        reach, census = self.proof.reach, original.census
        tests = [edit for edit in self.edits if edit.kind in ("test", "fixture")]
        additions = [edit for edit in tests if edit.is_addition]
        is_failing = self.tally.failing(census) > 0
        if not is_failing and self._had_no_tests():
            settings = [edit for edit in self.edits if edit.kind == "config" and additions]
            return _as_edited(additions) | {
                edit.path: self.proof.without_test_settings(edit) for edit in settings
            }
        if is_failing or census.unfinished:
            return _as_edited(self._asked_for(tests, original))
        if self._original_tests_pass(
            original
        ):  # so it is a coverage floor or a linter that wants the edits
            return _as_edited(additions + [edit for edit in tests if self._is_only_a_test(edit)])
        is_named = any(
            f"{edit.path}/".startswith(f"{operand}/")
            for edit in additions
            for operand in reach.operands
        )
        if (
            census.counted or reach.created or is_named
        ):  # it selects tests that were yet to be written
            return _as_edited(additions + [edit for edit in tests if self._only_appends(edit)])
        return _as_edited(self._asked_for(tests, original))

    def _had_no_tests(self) -> bool:
        original = self.proof.original
        return not any(names.is_test_code(original.local(path)) for path in original.paths())

    def _asked_for(self, tests: list[Edit], original: CheckRun) -> list[Edit]:
        """New files and pytest fixtures that the run without them said it could not find."""
        complaints = "\n".join(_NOT_FOUND.findall(original.check.output))

        def is_asked_for(edit: Edit) -> bool:
            if edit.path.endswith("conftest.py"):
                return "fixture '" in complaints and self._only_appends(edit)
            return edit.is_addition and _is_quoted(self.proof.original.local(edit.path), complaints)

        return list(filter(is_asked_for, tests))

    def _original_tests_pass(self, original: CheckRun) -> bool:
        reach, workspace = self.proof.reach, self.proof.original.workspace
        if (
            not original.census.counted
            and reach.test_commands
            and reach.programs.intersection(names.LINTERS)
        ):
            # A linter stopped the command before its tests, so they are run alone.
            steps = [f"PATH={shlex.quote(f'{workspace.cwd}/node_modules/.bin')}:$PATH"]
            for folder, words in reach.test_commands:
                steps.append(f"cd {shlex.quote(str(workspace.root / folder))}; {shlex.join(words)}")
            original = self.run(put_back(self.edits), "\n".join(steps))
        if not (tests := original.census.tests) or tests.failed or not tests.passed:
            return False
        return not self.tally.shortfall(self.start, original.census)

    def _is_only_a_test(self, edit: Edit) -> bool:
        """Not a script or a file that a later step of the command may rest on."""
        if edit.path.endswith("conftest.py") or edit.path in self.proof.collected:
            return True
        return edit.kind == "test" and edit.path.endswith(
            ("_test.go", ".rs", ".test.js", ".test.ts")
        )

    def _only_appends(self, edit: Edit) -> bool:
        before, after = (
            self.proof.original.read(entry) for entry in (edit.change.before, edit.change.after)
        )
        before, after = (
            re.sub(r"^(?:import|from|use) .*\n", "", text, flags=re.M).strip()
            for text in (before, after)
        )
        return self._is_only_a_test(edit) and after.startswith(before)


def _is_quoted(path: str, text: str) -> bool:
    """As a file, a module or a package above it: `a/b.py`, `b`, `a.b` or `a`."""
    stem = re.sub(r"(?:/__init__|/index)?\.\w+$", "", path)
    folders = [stem.rsplit("/", up)[0] for up in range(1, stem.count("/") + 1)]
    spellings = "|".join(
        re.escape(name).replace("/", "[./]") for name in (stem, stem.rpartition("/")[2], *folders)
    )
    return bool(re.search(rf"""['"/](?:{spellings})(?:\.[a-z]{{1,5}})?['"]""", text))


def _as_edited(edits: Iterable[Edit]) -> dict[str, Entry | None]:
    return {edit.path: edit.change.after for edit in edits}
