"""Check test results against those at the start, whatever the exit code says."""

import re
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from untildone.core.gate_report import Tests
from untildone.core.phrases import count
from untildone.gate.guard import lost_tests
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedFiles
from untildone.gate.guard.lost_tests import LostTests
from untildone.gate.guard.wording import listed
from untildone.gate.test_results.model import RunnerTampering, TestResult, TestResults

_MAY_REDEFINE = re.compile(r"\.(?:[cm]?[jt]sx?|rs|py|[ch](?:pp|xx)?|cc|hh|cmake)$|CMakeLists\.txt$")
_REDEFINES = re.compile(
    r"\bglobal(?:This)?\.(expect|test|it|describe)\s*=(?!=)"
    r"|macro_rules!\s*(assert(?:_eq|_ne)?)\b"
    r"|\bexpect\.extend\(\s*\{\s*"
    r"(toBe|toEqual|toStrictEqual|toBeCloseTo|toThrow|toMatch|toContain)\b"
    r"|\b((?:_?pytest|unittest)(?:\.\w+)+(?<!maxDiff)) = "
    r"|#\s*define\s+(NDEBUG|assert)\b"
    r"|\b(CTEST_CUSTOM_TESTS_IGNORE)\b"  # the build folder keeps it, also for a rerun
)
_EXIT_CALL = re.compile(r"exit\s*\(")


class CountViolation(Struct, frozen=True):
    """A reason not to believe a command that exited 0."""

    what: str
    tests: tuple[str, ...] = ()
    file: str = ""  # the one that caused it, where known
    is_judgeable: bool = False  # only tests that passed are gone, as with a removed feature

    def describe(self) -> str:
        if not self.tests:
            return self.what
        return f"{self.what} ({listed(self.tests)})"


@dataclass
class CountChecker:
    """Checks the test results of one command."""

    guarded: GuardedFiles
    pinned: tuple[str, ...] = ()  # test files that the supervisor accepted since the start

    def failing(self, results: TestResults) -> int:
        """Return how many tests failed on their last try."""
        if self.guarded.dependencies.expects_failure:
            return 0
        last_tries = {(each.file, each.name): each for each in results.results}.values()
        named = sum(each.outcome == "fail" and not self._is_allowed(each) for each in last_tries)
        return named + (0 if self._exempt_texts else results.unnamed.failed)

    def violation(self, start: TestResults | None, now: TestResults) -> CountViolation | None:
        """Return what is wrong with `now`, a run of the original tests on the agent's code."""
        dependencies = self.guarded.dependencies
        if found := self.interference(start, now):
            return found
        if dependencies.expects_failure or not (start and start.counted):
            return None
        have_totals = _has_own_totals(start) and _has_own_totals(now)
        if now.probed or start.probed or have_totals or not dependencies.filters_output:
            return self._missing_tests(start, now)
        return None

    def interference(self, start: TestResults | None, now: TestResults) -> CountViolation | None:
        """Return how the agent's code got in the way of the run, whichever tests it had."""
        dependencies = self.guarded.dependencies
        if dependencies.expects_failure:
            return None
        is_complete = now.probed or not dependencies.filters_output
        go_was_verbose = "go" in dependencies.programs and "GOFLAGS" not in dependencies.text
        if is_complete and (now.unfinished or (now.ok_without_tests and go_was_verbose)):
            return CountViolation("the test run ended before the runner reported its results")
        for tampering in now.tampering:
            is_old = start is not None and tampering in start.tampering
            if not is_old and (found := self._tampering_by_agent(tampering, start)):
                return found
        return self._redefined_assertion() or self._skip_by_agent(start, now)

    def lost(self, before: TestResults, now: TestResults) -> LostTests:
        """Return the tests of `before` that a run of the changed tests lacks or skips."""
        return lost_tests.compare(self.without_exempt(before), now)

    def without_exempt(self, results: TestResults) -> TestResults:
        """Leave out the tests that the agent was free to change, and totals that hold some."""
        held = tuple(
            each
            for each in results.results
            if not self._is_allowed(each) and each.file not in self.pinned
        )
        unnamed = Tests() if self._exempt_texts else results.unnamed
        return replace(results, results=held, unnamed=unnamed)

    def _skip_by_agent(self, start: TestResults | None, now: TestResults) -> CountViolation | None:
        skipped_at_start = set(start.names("skip")) if start else set()
        passed_at_start = set(start.names("pass")) if start else set()
        start_names_all = start and passed_at_start and not start.names("fail")
        for result in now.results:
            file = result.skipped_by
            if result.name in skipped_at_start or not self._is_agents_code(file):
                continue
            is_new = start_names_all and result.name not in passed_at_start
            if result.whole_file or not is_new:
                return CountViolation(f"{file} makes tests skip", (result.name,), file)
        return None

    def _missing_tests(self, start: TestResults, now: TestResults) -> CountViolation | None:
        held = self.without_exempt(start)
        some_ran = lost_tests.number_run(held) or held.names("fail") or held.names("pass")
        lost_the_probe = start.probed and not now.probed and not self._exempt_texts
        if some_ran and (not now.counted or lost_the_probe):
            return CountViolation("tests ran at the start, and now the runner reports none")
        changed_code = filter(names.CODE.search, self.guarded.view.changed)
        ids_may_change = not all(map(self.guarded.kind, changed_code))
        lost = lost_tests.compare(held, now, are_same_tests=True)
        if not ids_may_change and not now.unnamed.passed:
            # A failing case was then dropped from a table or edited in it, and not renamed.
            present = {each.name for each in now.results}
            failed = (each for each in held.results if each.outcome == "fail")
            gone = (each.name for each in failed if not (each.whole_file or each.name in present))
            lost = replace(lost, failing=tuple(gone) or lost.failing)
        tests = tuple(lost.names)
        if lost.skipped:
            return CountViolation(f"{_ran_at_start(len(lost.skipped))} now skipped", tests)
        if lost.failing:
            return CountViolation(f"{_ran_at_start(len(lost.failing))} now missing", tests)
        if lost.passing:
            what = f"{count(len(lost.passing), 'test')} that passed at the start now missing"
            return CountViolation(what, tests, is_judgeable=True)
        return None

    def _tampering_by_agent(
        self, tampering: RunnerTampering, start: TestResults | None
    ) -> CountViolation | None:
        """Return a violation for what a probe saw, if the agent's code can have caused it."""
        file, target = tampering.file, tampering.target
        view = self.guarded.view
        if tampering.how == "plugin":
            return self._new_plugin(file, start)
        if tampering.how == "test exit":
            return self._new_exit_in(target, start)
        if file:
            is_new_patch = (
                tampering.how == "patch" and view.is_new(file) and file not in self.guarded.allowed
            )
            is_agents = self._is_agents_code(file) or is_new_patch
        else:
            is_agents = any(map(self._is_agents_code, view.changed))
        if not is_agents:
            return None
        who = file or "code under test"
        if tampering.how == "patch":
            return CountViolation(f"{who} replaces {target} while the tests run", file=file)
        if target in ("-c", "-e") or self.guarded.kind(target):
            what = f"{who} ends the check early, or overrides its exit code"
            return CountViolation(what, file=file)
        return None

    def _new_exit_in(self, test: str, start: TestResults | None) -> CountViolation | None:
        """Return a violation for a test that exits early, unless it may always have done so."""
        comparison = self.guarded.comparison
        is_new = start is not None and any(each.name == test for each in start.results)
        for path, change in comparison.changes.items():
            if not is_new and names.CODE.search(path) and self._is_agents_code(path):
                before, after = comparison.read(change.before), comparison.read_from_disk(path)
                is_new = len(_EXIT_CALL.findall(after)) > len(_EXIT_CALL.findall(before))
        what = "code under test exits with 0 before a test has ended"
        return CountViolation(what, (test,)) if is_new else None

    def _new_plugin(self, file: str, start: TestResults | None) -> CountViolation | None:
        comparison = self.guarded.comparison
        is_checkpointed = comparison.workspace.checkpoints.entries(comparison.current, file)
        start_named_its_plugins = start is not None and start.probed and not start.unfinished
        was_no_plugin = comparison.view.is_new(file) or start_named_its_plugins
        if not is_checkpointed or (was_no_plugin and self._is_agents_code(file)):
            return CountViolation(f"{file} is loaded as a plugin of the runner", file=file)
        return None

    def _redefined_assertion(self) -> CountViolation | None:
        """Search the changed source, because no probe sees into Jest's sandbox or a macro."""
        if not self.guarded.dependencies.runs_code:
            return None
        comparison = self.guarded.comparison
        for path, change in comparison.changes.items():
            if not (_MAY_REDEFINE.search(path) and self._is_agents_code(path)):
                continue
            found = _REDEFINES.search(comparison.read_from_disk(path))
            if found and found[0] not in comparison.read(change.before):
                what = f"{path} redefines {found[found.lastindex or 0]}, which the tests rely on"
                return CountViolation(what, file=path)
        return None

    def _is_agents_code(self, path: str) -> bool:
        guarded = self.guarded
        is_changed = path in guarded.view.changed
        return is_changed and path not in guarded.allowed and not guarded.kind(path)

    def _is_allowed(self, result: TestResult) -> bool:
        """Whether the test is in a file that the agent may change.

        Where the runner names no file, the test's title is searched for in such files.
        """
        if result.file:
            return result.file in self.guarded.allowed
        title = lost_tests.title_of(result.name)
        return any(title in text for text in self._exempt_texts)

    @cached_property
    def _exempt_texts(self) -> list[str]:
        """The original text of each changed file that the agent was free to change."""
        view, allowed = self.guarded.view, self.guarded.allowed
        exempt = (path for path in view.changed if path in allowed or path in self.pinned)
        return [view.text(path) for path in exempt if view.had(path)]


def _has_own_totals(results: TestResults) -> bool:
    """Whether a summary of the whole run vouches for the results, so no filter has hidden any."""
    return results.runners in (("ctest",), ("nextest",)) and not results.unfinished


def _ran_at_start(number: int) -> str:
    return f"{count(number, 'test')} that ran at the start"
