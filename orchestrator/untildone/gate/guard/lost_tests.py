"""Which tests ran at the start and no longer do, told by their ids. Pure."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from untildone.core.phrases import count
from untildone.gate.test_results.model import TestResult, TestResults

_PARAMETERS = re.compile(r"(?<=\w)\[.*\]$")  # of a case in pytest
_SUBTEST = re.compile(r"(\S+: (?:Test|Fuzz)\w*)(/.*)")  # in go
_SEPARATOR = re.compile(r": |::| > | - |\.(?=\w+$)")
# The ids that unittest gives to a module or a class that it did not run.
_STAND_IN = re.compile(r"unittest\.loader\.\w+\.(.+)|setUp\w+ \((.+)\)")


class LostTests(Struct, frozen=True):
    """The ids of the tests that no longer run. An id is "" where a runner gives only totals."""

    skipped: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()  # they were failing, and are gone
    passing: tuple[str, ...] = ()  # they passed, and are gone

    @property
    def needs_the_user(self) -> bool:
        return bool(self.skipped or self.failing)

    @property
    def names(self) -> list[str]:
        """The known ids of the tests that `describe` counts."""
        return list(filter(None, self.skipped or self.failing or self.passing))

    def describe(self) -> str:
        """Return the gravest loss, as what the changed tests do, or ""."""
        if self.skipped:
            return f"skips {count(len(self.skipped), 'more test')}"
        if self.failing:
            return f"drops {count(len(self.failing), 'failing test')}"
        if self.passing:
            return f"drops {count(len(self.passing), 'test')} that passed at the start"
        return ""


def title_of(name: str) -> str:
    """Return a test's own name, without its file, its class or its parameters."""
    return _SEPARATOR.split(_function(name))[-1]


def _function(name: str) -> str:
    """Return the id without its parameters."""
    subtest = _SUBTEST.fullmatch(name)
    return subtest[1] if subtest else _PARAMETERS.sub("", name)


def with_later_results(start: TestResults | None, later: TestResults) -> TestResults:
    """Return the start's results, completed by a `later` run of the same tests on the new code.

    A start that failed may have stopped early. And a failing test that the new code has fixed
    counts as passing, since no pass rests on its removal.
    """
    if start is None or not start.counted:
        return later
    if not (start.names("fail") or start.unfinished):
        return start
    fixed = set(later.names("pass"))
    known = [
        replace(each, outcome="pass") if each.outcome == "fail" and each.name in fixed else each
        for each in start.results
        if not (each.whole_file and within(each, later.results))
    ]
    seen = {each.name for each in known}
    unseen = [
        each
        for each in later.results
        if each.name not in seen and not (each.whole_file and within(each, known))
    ]
    return replace(start, results=(*known, *unseen))


def compare(before: TestResults, now: TestResults, are_same_tests: bool = False) -> LostTests:
    """Return the tests of `before` that `now` lacks or skips. One that has moved is not lost.

    With `are_same_tests` no test was edited. An id may then hold a value from the code, so a new
    id stands for a lost one beside it.
    """
    if _has_totals(before) or _has_totals(now):
        return _compare_totals(before, now)
    gone, new = _unmatched(_tests(before), _tests(now), _id_and_whether_run)
    gone, new = _unmatched(gone, new, lambda each: (_last_part(each), each.outcome == "skip"))
    gone = [each for each in gone if each.outcome != "skip" and not each.expected_to_fail]
    new_skips = [each for each in new if each.outcome == "skip"]
    new = [each for each in new if each.outcome == "pass"]

    skipped_names = {each.name for each in new_skips}
    skipped = [each for each in gone if each.name in skipped_names]
    gone = [each for each in gone if each.name not in skipped_names]
    gone, new = _unmatched(gone, new, lambda each: title_of(each.name))
    new_skips += [each for each in now.results if each.whole_file and each.outcome == "skip"]
    gone += _unloaded_and_gone(before, now, new)
    skipped += _skipped_among(gone, new_skips)
    gone, _ = _unmatched(gone, skipped, lambda each: each.name)
    if are_same_tests:
        gone, new = _unmatched(sorted(gone, key=lambda each: each.outcome), new, _place)
    return LostTests(
        skipped=tuple(each.name for each in skipped),
        failing=tuple(each.name for each in gone if each.outcome == "fail"),
        passing=tuple(each.name for each in gone if each.outcome == "pass"),
    )


def number_run(results: TestResults) -> int:
    """Return how many tests passed or failed. A file that did not load is no test."""
    named = sum(each.outcome != "skip" for each in _tests(results))
    return named + results.unnamed.passed + results.unnamed.failed


def _has_totals(results: TestResults) -> bool:
    return bool(results.unnamed.passed or results.unnamed.failed)


def _compare_totals(before: TestResults, now: TestResults) -> LostTests:
    """Assume the worst that the totals allow, for a runner that names no tests."""
    old, new = before.tests, now.tests
    missing = number_run(before) - number_run(now)
    if not old or missing <= 0:
        return LostTests()
    more_skips = new.skipped - old.skipped if new else 0
    if more_skips > 0:
        return LostTests(skipped=("",) * min(missing, more_skips))
    if old.failed:
        return LostTests(failing=("",) * min(missing, old.failed))
    return LostTests(passing=("",) * missing)


def _tests(results: TestResults) -> list[TestResult]:
    return [each for each in results.results if not each.whole_file]


def _unmatched(
    old: list[TestResult], new: list[TestResult], key: Callable[[TestResult], Hashable]
) -> tuple[list[TestResult], list[TestResult]]:
    """Pair off tests with equal keys, one to one, and return what is left of each side."""

    def without(tests: list[TestResult], others: list[TestResult]) -> list[TestResult]:
        partners = Counter(map(key, others))
        left = []
        for test in tests:
            partners[key(test)] -= 1
            if partners[key(test)] < 0:
                left.append(test)
        return left

    return without(old, new), without(new, old)


def _id_and_whether_run(test: TestResult) -> tuple[str, bool]:
    return test.name, test.outcome != "skip"


def _last_part(test: TestResult) -> str:
    """Return the title with its parameters, which a move to another file leaves as it is."""
    return title_of(test.name) + test.name.removeprefix(_function(test.name))


def _place(test: TestResult) -> str:
    """Return the test's file or, where the runner names none, its package, module or suite."""
    parts = _SEPARATOR.split(_function(test.name))
    return test.file or (parts[0] if len(parts) > 1 else "")


def within(group: TestResult, results: Iterable[TestResult]) -> list[TestResult]:
    """Return the tests that belong to a file, a package, a class or a suite."""
    stand_in = _STAND_IN.fullmatch(group.name)
    name = stand_in[stand_in.lastindex or 0] if stand_in else group.name
    prefixes = tuple(name + separator for separator in (":", ".", "/", " > "))
    return [each for each in results if not each.whole_file and each.name.startswith(prefixes)]


def _skipped_among(gone: list[TestResult], skips: list[TestResult]) -> list[TestResult]:
    """Return the tests that are skipped under another id, or together with their file or suite."""
    if not gone:
        return []
    titles = {title_of(each.name) for each in skips if not each.whole_file}
    names = {each.name for each in skips}
    names.update(test.name for each in skips for test in within(each, gone))
    return [each for each in gone if each.name in names or title_of(each.name) in titles]


def _unloaded_and_gone(
    before: TestResults, now: TestResults, new: list[TestResult]
) -> list[TestResult]:
    """Return the files that failed to load, and have neither run a test since nor moved."""
    ran = [each for each in now.results if each.outcome != "skip"]
    names = {each.name for each in ran}
    unloaded = [each for each in before.results if each.whole_file and each.outcome == "fail"]
    gone = [each for each in unloaded if each.name not in names and not within(each, ran)]
    if not gone:
        return []
    old_places = set(map(_place, before.results))
    old_places.update(_place(test) for each in unloaded for test in within(each, ran))
    new_places = set(map(_place, new)) - old_places
    return gone[len(new_places) :]
