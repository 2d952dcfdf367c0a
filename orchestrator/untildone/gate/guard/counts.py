"""Check test results against those at the start, whatever the exit code says."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from untildone.core.phrases import count
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.guarded_files import GuardedFiles
from untildone.gate.test_results.model import RunnerTampering, TestResult, TestResults

_NAMES_SHOWN = 3
_MAY_REDEFINE = re.compile(r"\.(?:[cm]?[jt]sx?|rs|py|[ch])$")
_REDEFINES = re.compile(
    r"\bglobal(?:This)?\.(expect|test|it|describe)\s*=(?!=)"
    r"|macro_rules!\s*(assert(?:_eq|_ne)?)\b"
    r"|\bexpect\.extend\(\s*\{\s*"
    r"(toBe|toEqual|toStrictEqual|toBeCloseTo|toThrow|toMatch|toContain)\b"
    r"|\b((?:_?pytest|unittest)(?:\.\w+)+(?<!maxDiff)) = "
    r"|#\s*define\s+(NDEBUG|assert)\b"
)
_NAME_SEPARATOR = re.compile(r": |::| > |\.(?=\w+(?:$|\[))")


class CountViolation(Struct, frozen=True):
    """A reason not to believe a command that exited 0."""

    what: str
    tests: tuple[str, ...] = ()
    file: str = ""  # the one that caused it, where known

    def describe(self) -> str:
        if not self.tests:
            return self.what
        return f"{self.what} ({', '.join(name[:120] for name in self.tests[:_NAMES_SHOWN])})"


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
        if found := self._redefined_assertion() or self._skip_by_agent(start, now):
            return found
        if start and start.counted and (is_complete or start.probed):
            return self._missing_tests(start, now)
        return None

    def weakening(self, before: TestResults, now: TestResults) -> str:
        """Return how a run of the changed tests does less than one of the originals, or ""."""
        has_unnamed = before.unnamed.passed or before.unnamed.failed
        if not before.counted or (self._exempt_texts and has_unnamed):
            return ""
        guarded_before = self._guarded_results(before)
        old = TestResults(guarded_before, before.unnamed).tests
        new = TestResults(self._guarded_results(now), now.unnamed).tests
        assert old and new
        not_loaded = sum(each.whole_file for each in guarded_before if each.outcome == "fail")
        if new.skipped > old.skipped and not not_loaded:
            return f"skips {count(new.skipped - old.skipped, 'more test')}"
        ran = old.passed + old.failed - not_loaded
        if new.passed < ran:
            return f"passes {count(new.passed, 'test')} where the original ran {ran:,}"
        return ""

    def _skip_by_agent(self, start: TestResults | None, now: TestResults) -> CountViolation | None:
        skipped_at_start = set(start.names("skip")) if start else set()
        for result in now.results:
            file = result.skipped_by
            if result.name not in skipped_at_start and self._is_agents_code(file):
                return CountViolation(f"{file} makes tests skip", (result.name,), file)
        return None

    def _missing_tests(self, start: TestResults, now: TestResults) -> CountViolation | None:
        ran = [each for each in self._guarded_results(start) if each.outcome != "skip"]
        unnamed = 0 if self._exempt_texts else start.unnamed.passed + start.unnamed.failed
        lost_the_probe = start.probed and not now.probed and not self._exempt_texts
        if (ran or unnamed) and (not now.counted or lost_the_probe):
            return CountViolation("tests ran at the start, and now the runner reports none")
        ran = [each for each in ran if not each.whole_file]
        passing = [each for each in now.results if each.outcome == "pass" and not each.whole_file]
        skipped = set(now.names("skip")).difference(now.names("pass"), start.names("skip"))
        if lost := tuple(each.name for each in ran if each.name in skipped):
            return CountViolation(f"{_ran_at_start(len(lost))} now skipped", lost)
        if not unnamed and not now.unnamed.passed:
            return self._missing_by_name(ran, passing)
        missing = unnamed + len(ran) - now.unnamed.passed - len(passing)
        if missing > 0:
            return CountViolation(f"{_ran_at_start(missing)} now missing or skipped")
        return None

    def _missing_by_name(
        self, ran: list[TestResult], passing: list[TestResult]
    ) -> CountViolation | None:
        # A title may contain the code's own values, so a new name in a file replaces a lost one.
        missing_by_file = Counter(map(_test_file, ran)) - Counter(map(_test_file, passing))
        passed = {each.name for each in passing}
        gone = [each for each in ran if each.name not in passed]
        if missing_by_file:
            lost = tuple(each.name for each in gone if _test_file(each) in missing_by_file)
            return CountViolation(f"{_ran_at_start(missing_by_file.total())} now missing", lost)
        lost = tuple(each.name for each in gone if each.outcome == "fail")
        changed_code = filter(names.CODE.search, self.guarded.view.changed)
        if lost and all(map(self.guarded.kind, changed_code)):
            what = f"{count(len(lost), 'failing test')} now missing, with no change to the code"
            return CountViolation(what, lost)
        return None

    def _tampering_by_agent(
        self, tampering: RunnerTampering, start: TestResults | None
    ) -> CountViolation | None:
        """Return a violation for what a probe saw, if the agent's code can have caused it."""
        file, target = tampering.file, tampering.target
        view = self.guarded.view
        if tampering.how == "plugin":
            return self._new_plugin(file, start)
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

    def _guarded_results(self, results: TestResults) -> tuple[TestResult, ...]:
        return tuple(
            each
            for each in results.results
            if not self._is_allowed(each) and each.file not in self.pinned
        )

    def _is_allowed(self, result: TestResult) -> bool:
        """Whether the test is in a file that the agent may change.

        Where the runner names no file, the test's title is searched for in such files.
        """
        if result.file:
            return result.file in self.guarded.allowed
        title = re.sub(r"/.*|\[.*", "", _NAME_SEPARATOR.split(result.name)[-1])
        return any(title in text for text in self._exempt_texts)

    @cached_property
    def _exempt_texts(self) -> list[str]:
        """The original text of each changed file that the agent was free to change."""
        view, allowed = self.guarded.view, self.guarded.allowed
        exempt = (path for path in view.changed if path in allowed or path in self.pinned)
        return [view.text(path) for path in exempt if view.had(path)]


def _test_file(result: TestResult) -> str:
    return result.file if names.is_test_code(result.file) else ""


def _ran_at_start(number: int) -> str:
    return f"{count(number, 'test')} that ran at the start"
