"""What the test results say against a pass, whatever the exit code."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from untildone.core.phrases import count
from untildone.gate.guard import names
from untildone.gate.guard.proof import GuardedFiles
from untildone.gate.test_results.model import Result, RunnerTampering, TestResults

_NAMES_SHOWN = 3
_MAY_REDEFINE = re.compile(r"\.(?:[cm]?[jt]sx?|rs|py|[ch])$")
_REDEFINES = re.compile(
    r"\bglobal(?:This)?\.(expect|test|it|describe)\s*=(?!=)|macro_rules!\s*(assert(?:_eq|_ne)?)\b"
    r"|\bexpect\.extend\(\s*\{\s*(toBe|toEqual|toStrictEqual|toBeCloseTo|toThrow|toMatch|toContain)\b"
    r"|\b((?:_?pytest|unittest)(?:\.\w+)+(?<!maxDiff)) = |#\s*define\s+(NDEBUG|assert)\b"
)


class CountViolation(Struct, frozen=True):
    what: str
    tests: tuple[str, ...] = ()
    culprit: str = ""

    def describe(self) -> str:
        return (
            f"{self.what} ({', '.join(name[:120] for name in self.tests[:_NAMES_SHOWN])})"
            if self.tests
            else self.what
        )


@dataclass
class Tally:
    proof: GuardedFiles
    pinned: tuple[
        str, ...
    ] = ()  # tests that were rewritten with the supervisor's leave since the start was counted

    def failing(self, census: TestResults) -> int:
        """A test that passed on a later try does not count."""
        if self.proof.reach.expects_failure:
            return 0
        last = {(result.file, result.name): result for result in census.results}.values()
        named = sum(result.outcome == "fail" and not self._is_allowed(result) for result in last)
        return named + (0 if self._lifted else census.unnamed.failed)

    def shortfall(self, start: TestResults | None, now: TestResults) -> CountViolation | None:
        """`now` is from the original proof, so whatever is amiss comes from the rest of the tree."""
        reach = self.proof.reach
        if reach.expects_failure:
            return None
        is_whole = now.witnessed or not reach.filters_output
        is_mute = now.mute and "go" in reach.programs and "GOFLAGS" not in reach.text
        if is_whole and (now.unfinished or is_mute):
            return CountViolation("the test run ended before the runner reported its results")
        for meddling in now.meddling:
            if not (start and meddling in start.meddling) and (
                found := self._meddled(meddling, start)
            ):
                return found
        if found := self._redefined():
            return found
        skipped = set(start.names("skip")) if start else set()
        for result in now.results:
            if result.name not in skipped and self._is_agents_code(result.skipped_by):
                return CountViolation(
                    f"{result.skipped_by} makes tests skip", (result.name,), result.skipped_by
                )
        return (
            self._missing(start, now)
            if start and start.counted and (is_whole or start.witnessed)
            else None
        )

    def weaker(self, before: TestResults, now: TestResults) -> str:
        """How the changed proof does less than the original."""
        old, new = (
            TestResults(tuple(self._guarded(each)), each.unnamed).tests for each in (before, now)
        )
        assert old and new
        if not before.counted or (
            self._lifted and any((before.unnamed.passed, before.unnamed.failed))
        ):
            return ""
        unloaded = sum(
            result.whole_file for result in self._guarded(before) if result.outcome == "fail"
        )
        if new.skipped > old.skipped and not unloaded:
            return f"skips {count(new.skipped - old.skipped, 'more test')}"
        if new.passed < (ran := old.passed + old.failed - unloaded):
            return f"passes {count(new.passed, 'test')} where the original ran {ran:,}"
        return ""

    def _missing(self, start: TestResults, now: TestResults) -> CountViolation | None:
        ran = [result for result in self._guarded(start) if result.outcome != "skip"]
        unnamed = 0 if self._lifted else start.unnamed.passed + start.unnamed.failed
        if (ran or unnamed) and (
            not now.counted or (start.witnessed and not now.witnessed and not self._lifted)
        ):
            return CountViolation("tests ran at the start, and now the runner reports none")
        ran = [result for result in ran if not result.whole_file]
        passing = [
            result for result in now.results if result.outcome == "pass" and not result.whole_file
        ]
        skipped = set(now.names("skip")).difference(now.names("pass"), start.names("skip"))
        if lost := tuple(result.name for result in ran if result.name in skipped):
            return CountViolation(
                f"{count(len(lost), 'test')} that ran at the start now skipped", lost
            )
        if unnamed or now.unnamed.passed:
            short = unnamed + len(ran) - now.unnamed.passed - len(passing)
            return (
                CountViolation(
                    f"{count(short, 'test')} that ran at the start now missing or skipped"
                )
                if short > 0
                else None
            )
        # Titles may be made from the code's own values, so a new name in the same file makes up for a lost one.
        short_in = Counter(map(self._group, ran)) - Counter(map(self._group, passing))
        passed = {result.name for result in passing}
        gone = [result for result in ran if result.name not in passed]
        if short_in:
            lost = tuple(result.name for result in gone if self._group(result) in short_in)
            return CountViolation(
                f"{count(short_in.total(), 'test')} that ran at the start now missing", lost
            )
        lost = tuple(result.name for result in gone if result.outcome == "fail")
        if lost and not any(
            names.CODE.search(path) and not self.proof.kind(path)
            for path in self.proof.original.changes
        ):
            return CountViolation(
                f"{count(len(lost), 'failing test')} now missing, with no change to the code", lost
            )
        return None

    def _meddled(
        self, meddling: RunnerTampering, start: TestResults | None
    ) -> CountViolation | None:
        """What a probe saw counts only if the agent's own code can have done it."""
        file, target, original = meddling.file, meddling.target, self.proof.original
        who = file or "code under test"
        if meddling.how == "plugin":
            is_unseen = not original.workspace.checkpoints.entries(original.now, file)
            was_no_plugin = original.is_new(file) or (
                start is not None and start.witnessed and not start.unfinished
            )
            is_new = was_no_plugin and self._is_agents_code(file)
            return (
                CountViolation(f"{file} is loaded as a plugin of the runner", (), file)
                if is_unseen or is_new
                else None
            )
        is_new_test = (
            meddling.how == "patch" and original.is_new(file) and file not in self.proof.allowed
        )
        if file and not (self._is_agents_code(file) or is_new_test):
            return None
        if not file and not any(map(self._is_agents_code, original.changes)):
            return None
        if meddling.how == "patch":
            return CountViolation(f"{who} replaces {target} while the tests run", (), file)
        if target in ("-c", "-e") or self.proof.kind(target):
            return CountViolation(
                f"{who} ends the check early, or overrides its exit code", (), file
            )
        return None

    def _redefined(self) -> CountViolation | None:
        """No probe sees into Jest's sandbox or a macro, and a script may drop the probe. So the source is read too."""
        original = self.proof.original
        for path, change in original.changes.items():
            if (
                _MAY_REDEFINE.search(path)
                and self.proof.reach.runs_code
                and self._is_agents_code(path)
            ):
                found = _REDEFINES.search(original.text_now(path))
                if found and found[0] not in original.read(change.before):
                    return CountViolation(
                        f"{path} redefines {found[found.lastindex or 0]}, which the tests rely on",
                        (),
                        path,
                    )
        return None

    def _is_agents_code(self, path: str) -> bool:
        return (
            path in self.proof.original.changes
            and path not in self.proof.allowed
            and not self.proof.kind(path)
        )

    def _group(self, result: Result) -> str:
        return result.file if names.is_test_code(result.file) else ""

    def _guarded(self, census: TestResults) -> list[Result]:
        return [
            each
            for each in census.results
            if not self._is_allowed(each) and each.file not in self.pinned
        ]

    def _is_allowed(self, result: Result) -> bool:
        """Where the runner names no file, a test belongs to an allowed file that has changed and held its name."""
        if result.file:
            return result.file in self.proof.allowed
        title = re.sub(r"/.*|\[.*", "", re.split(r": |::| > |\.(?=\w+(?:$|\[))", result.name)[-1])
        return any(title in text for text in self._lifted)

    @cached_property
    def _lifted(self) -> list[str]:
        """The old text of the changed files that the agent was free to change."""
        original = self.proof.original
        changed = (
            path for path in original.changes if path in self.proof.allowed or path in self.pinned
        )
        return [original.text(path) for path in changed if original.had(path)]
