"""Recognise a move from one test runner to another, which a judge may accept."""

import posixpath
import re

from msgspec import Struct

from untildone.gate.guard import lost_tests
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.dependencies.follow import follow
from untildone.gate.guard.dependencies.view import TreeView
from untildone.gate.guard.guarded_files import GuardedFiles
from untildone.gate.test_results.model import TestResults

_COUNTED = {"pytest", "unittest", "jest", "vitest", "mocha"}
_RUNNER = re.compile(
    r"(?<![\w/-])(pytest|unittest|nose|jest|vitest|mocha|jasmine|ava|tape|node(?= --test))(?![\w-])"
)
_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "requirements*.txt", "Makefile")
_TEST_SCRIPT = re.compile(r'"test"\s*:\s*"(.*?)(?<!\\)"')


class RunnerChange(Struct, frozen=True):
    """The runners before and after, and how many tests each ran."""

    old: str
    new: str
    ran_before: int
    passed: int

    def describe(self) -> str:
        before = f"{self.ran_before:,} ran" if self.ran_before else "the command could run none"
        return (
            f"replace {self.old} with {self.new}. "
            f"Of its tests {self.passed:,} pass; at the start {before}"
        )


def find(guarded: GuardedFiles, start: TestResults, now: TestResults) -> RunnerChange | None:
    """Return the change of runner, if there was one and the tests of both can be counted."""
    runners = set(now.runners)
    if not now.probed:  # any script can print a summary
        runners &= _programs_now(guarded)
    if not runners or not (start.counted or guarded.dependencies.programs & _COUNTED):
        return None
    old, new = set(start.runners) - runners, runners.difference(start.runners)
    if not (old and new):  # the command may have named the new runner all along
        old, new = _retired(guarded.view, runners), runners
    if not old:
        return None
    passed = sum(each.outcome == "pass" and not each.whole_file for each in now.results)
    return RunnerChange(
        old=" and ".join(sorted(old)),
        new=" and ".join(sorted(new)),
        ran_before=lost_tests.number_run(start),
        passed=passed + now.unnamed.passed,
    )


def _programs_now(guarded: GuardedFiles) -> set[str]:
    view = guarded.view
    as_it_is = TreeView(view.current, view.current, root=view.root, subdir=view.subdir)
    return follow(as_it_is, guarded.command).programs


def _retired(view: TreeView, runners: set[str]) -> set[str]:
    """Return the runners that the project's files named at the start, in place of `runners`."""
    retired: set[str] = set()
    for path in filter(view.had, view.changed):
        if not names.is_named(path, (*_MANIFESTS, *names.TEST_CONFIG)):
            continue
        name = posixpath.basename(path)
        before = _named_in(f"{name} {view.text(path)}")
        after = _named_in(f"{name} {view.current_text(path)}") if path in view.current else set()
        in_use = before
        if name == "package.json":  # its dependencies may list the new runner already
            in_use = _named_in(" ".join(_TEST_SCRIPT.findall(view.text(path)))) or before
        if in_use & runners:
            return set()
        retired |= in_use if runners & (after - before) else in_use - after
    return retired


def _named_in(text: str) -> set[str]:
    return set(_RUNNER.findall(text))
