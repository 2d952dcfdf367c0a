"""Find the new tests and fixtures that a command cannot pass without. The agent may add those."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from untildone.gate.checks import CheckRun
from untildone.gate.guard.counts import CountChecker
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedEdit, GuardedFiles, originals
from untildone.gate.test_results.model import TestResults
from untildone.workspace.objects import Entry

_NOT_FOUND = re.compile(
    r"(?:No module named|cannot import name|Cannot find (?:module|package)"
    r"|[Nn]o such file or directory"
    r"|module(?= '\w+' has no attribute)|fixture(?= '\w+' not found)).*"
)
_IMPORT_LINE = re.compile(r"^(?:import|from|use) .*\n", re.M)
_TEST_ONLY_SUFFIXES = ("_test.go", ".rs", ".test.js", ".test.ts")


@dataclass
class RequiredAdditions:
    """Explains a failed rerun by files that the original tree lacked."""

    guarded: GuardedFiles
    counts: CountChecker
    edits: list[GuardedEdit]
    start: TestResults | None
    run: Callable[[Mapping[str, Entry | None], str], CheckRun]  # a command, with files swapped in

    def lacking_in(self, failed: CheckRun) -> dict[str, Entry | None]:
        """Return the agent's versions of the files that the failed rerun may have lacked."""
        tests = [edit for edit in self.edits if edit.kind in ("test", "fixture")]
        additions = [edit for edit in tests if edit.is_addition]
        has_failing_tests = self.counts.failing(failed.test_results) > 0
        if not has_failing_tests and self._had_no_tests():
            return self._first_tests(additions)
        if fixtures := self._for_new_inline_tests(additions, failed.test_results):
            return _as_edited(fixtures)
        if has_failing_tests or failed.test_results.unfinished:
            return _as_edited(self._reported_missing(tests, failed))
        if self._original_tests_pass(failed):  # so a coverage floor or a linter wants the edits
            return _as_edited([*additions, *filter(self._is_only_a_test, tests)])
        selects_new_tests = (
            failed.test_results.counted
            or self.guarded.dependencies.created
            or any(map(self._is_an_operand, additions))
        )
        if selects_new_tests:
            return _as_edited([*additions, *filter(self._only_appends, tests)])
        return _as_edited(self._reported_missing(tests, failed))

    def _had_no_tests(self) -> bool:
        view = self.guarded.view
        return not any(names.is_test_code(view.local(path)) for path in view.original)

    def _first_tests(self, additions: list[GuardedEdit]) -> dict[str, Entry | None]:
        """Return a project's first tests, with the runner settings that come with them."""
        entries = _as_edited(additions)
        for edit in self.edits:
            if edit.only_adds_tests:
                entries[edit.path] = edit.change.after
            elif additions and edit.kind == "config":
                entries[edit.path] = self.guarded.with_agents_test_settings(edit)
        return entries

    def _for_new_inline_tests(
        self, additions: list[GuardedEdit], results: TestResults
    ) -> list[GuardedEdit]:
        """Return the fixtures that changed source files name, if only new tests failed.

        A rerun keeps a new doctest or Rust test module, which then lacks its new fixture.
        """
        failing = set(results.names("fail"))
        old = {each.name for each in self.start.results} if self.start else set()
        if not (failing and old) or failing & old:
            return []
        view = self.guarded.view
        sources = [path for path in view.changed if not self.guarded.kind(path)]
        code = "\n".join(map(view.current_text, filter(names.CODE.search, sources)))
        fixtures = (edit for edit in additions if not names.CODE.search(edit.path))
        return [edit for edit in fixtures if posixpath.basename(edit.path) in code]

    def _is_an_operand(self, edit: GuardedEdit) -> bool:
        operands = self.guarded.dependencies.operands
        return any(f"{edit.path}/".startswith(f"{operand}/") for operand in operands)

    def _reported_missing(self, tests: list[GuardedEdit], failed: CheckRun) -> list[GuardedEdit]:
        """Return the new files and pytest fixtures that the rerun said it could not find."""
        errors = "\n".join(_NOT_FOUND.findall(failed.check.output))

        def is_reported(edit: GuardedEdit) -> bool:
            if edit.path.endswith("conftest.py"):
                return "fixture '" in errors and self._only_appends(edit)
            return edit.is_addition and _is_quoted(self.guarded.view.local(edit.path), errors)

        return list(filter(is_reported, tests))

    def _original_tests_pass(self, failed: CheckRun) -> bool:
        dependencies = self.guarded.dependencies
        results = failed.test_results
        has_a_linter = dependencies.programs.intersection(names.LINTERS)
        if not results.counted and dependencies.test_commands and has_a_linter:
            # The linter stopped the command before its tests, so they are run alone.
            results = self.run(originals(self.edits), self._test_commands_alone()).test_results
        tests = results.tests
        if not tests or tests.failed or not tests.passed:
            return False
        return not self.counts.violation(self.start, results)

    def _test_commands_alone(self) -> str:
        workspace = self.guarded.comparison.workspace
        steps = [f"PATH={shlex.quote(f'{workspace.cwd}/node_modules/.bin')}:$PATH"]
        for folder, words in self.guarded.dependencies.test_commands:
            steps.append(f"cd {shlex.quote(str(workspace.root / folder))}; {shlex.join(words)}")
        return "\n".join(steps)

    def _is_only_a_test(self, edit: GuardedEdit) -> bool:
        """Whether no other step of the command can depend on the file."""
        if edit.only_adds_tests:
            return True
        if edit.path.endswith("conftest.py") or edit.path in self.guarded.collected:
            return True
        return edit.kind == "test" and edit.path.endswith(_TEST_ONLY_SUFFIXES)

    def _only_appends(self, edit: GuardedEdit) -> bool:
        """Whether a test file gained text at its end, and otherwise changed only its imports."""
        if edit.only_adds_tests:
            return True
        before = self._without_imports(edit.change.before)
        after = self._without_imports(edit.change.after)
        return self._is_only_a_test(edit) and after.startswith(before)

    def _without_imports(self, entry: Entry | None) -> str:
        return _IMPORT_LINE.sub("", self.guarded.comparison.read(entry)).strip()


def _is_quoted(path: str, text: str) -> bool:
    """Whether `text` quotes the file, its module or a package above it: `a/b.py`, `a.b`, `a`."""
    stem = re.sub(r"(?:/__init__|/index)?\.\w+$", "", path)
    folders = [stem.rsplit("/", up)[0] for up in range(1, stem.count("/") + 1)]
    spellings = "|".join(
        re.escape(name).replace("/", "[./]") for name in (stem, stem.rpartition("/")[2], *folders)
    )
    return bool(re.search(rf"""['"/](?:{spellings})(?:\.[a-z]{{1,5}})?['"]""", text))


def _as_edited(edits: Iterable[GuardedEdit]) -> dict[str, Entry | None]:
    return {edit.path: edit.change.after for edit in edits}
