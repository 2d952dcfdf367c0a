"""Which tests fail when the source is as it was, and the tests are as they are now."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from untildone.contract.model import Record
from untildone.gate.checks import CheckRun
from untildone.gate.guard import partly_guarded
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.examined import ExaminedCommand
from untildone.gate.strict.experiments import Experiments, newly_failing
from untildone.gate.strict.work import Work
from untildone.workspace.objects import GITLINK, Entry

# New tests may need a new dependency, and would fail for want of it.
_MANIFESTS = (
    *partly_guarded.FILES,
    *("go.mod", "go.sum", "*.lock", "*-lock.*", "requirements*.txt", "tsconfig*.json"),
    ".gitignore",
)
_ASSERTS = re.compile(
    r"assert|expect|should|raises|require\.|>>>|\b[tb]\.\w|panic|throw|exit", re.I
)
_EXAMPLE = re.compile(r"^[ \t]*(?:>>> |//[/!].*\bassert).*", re.M)

Evidence = Literal[
    "no source",  # it has not changed
    "no tests",  # no command runs any code
    "none",  # every test passes without the change
    "only imports",  # they cannot be loaded without it, and they check nothing
    "unknown",  # they hung, or could not start
    "weak",  # they cannot be compiled or loaded without it, or the command names no test
    "strong",  # a test runs, and fails
]
_WEAKEST_FIRST: tuple[Evidence, ...] = ("none", "unknown", "weak", "strong")


class Outcome(Record, frozen=True):
    """What the run without the change showed, and the tests that showed it."""

    evidence: Evidence
    tests: tuple[str, ...] = ()


def read(ran: CheckRun, real: CheckRun, known_at_start: set[str]) -> Outcome:
    """Compare a command's run without the change with `real`, its run with it."""
    results = ran.test_results
    unloaded = {each.name for each in results.results if each.whole_file}
    if failing := [name for name in newly_failing(ran, real) if name not in unloaded]:
        return Outcome("strong", tuple(failing))
    if ran.check.timed_out or ran.check.status == "error":
        return Outcome("unknown")
    # A doctest goes away with its function, and a test may skip while a feature is missing.
    earlier = {*results.names("pass"), *known_at_start}
    new = tuple(name for name in real.test_results.names("pass") if name not in earlier)
    return Outcome("weak", new) if new or ran.check.status != "pass" else Outcome("none")


@dataclass
class WithoutChange:
    """Runs the tests on the original source."""

    work: Work
    experiments: Experiments

    def outcome(self) -> Outcome:
        files = self._original_source()
        if not files:
            return Outcome("no source")
        if not self.experiments.commands:
            return Outcome("no tests")
        outcomes = []
        for command in self.experiments.commands:
            outcomes.append(self._of(command, files))
            if outcomes[-1].evidence == "strong":
                break
        best = max(outcomes, key=lambda each: _WEAKEST_FIRST.index(each.evidence))
        return (
            Outcome("only imports") if best.evidence == "weak" and self._check_nothing() else best
        )

    def _of(self, command: ExaminedCommand, files: dict[str, Entry | None]) -> Outcome:
        ran = self.experiments.run(command, files, "without the change to the source")
        at_start = set(command.start.names("pass")) if command.start else set()
        outcome = read(ran, command.ran, at_start)
        if outcome.evidence == "none" and (doctests := self._changed_doctests(command)):
            return Outcome("weak", tuple(sorted(doctests)))
        return outcome

    def _changed_doctests(self, command: ExaminedCommand) -> set[str]:
        """Return the tests of source files that have a new example, which the original lacks."""
        paths = {
            each.path
            for each in self.work.source
            if set(_EXAMPLE.findall(each.after.text)) - set(_EXAMPLE.findall(each.before.text))
        }
        results = command.ran.test_results.results
        return {each.name for each in results if (each.file or each.name.split(" - ")[0]) in paths}

    def _original_source(self) -> dict[str, Entry | None]:
        """Return the stand-ins that undo all but the changes to tests, and to how they are run."""
        comparison, files = self.work.examined.comparison, {}
        for path in filter(self._is_source, self.work.paths):
            change = comparison.changes[path]
            if any(entry and entry.mode == GITLINK for entry in (change.before, change.after)):
                continue
            files[path] = change.before
            if change.before and change.after and (with_tests_of := self._moving_tests(path)):
                new, old = comparison.read(change.after), comparison.read(change.before)
                files[path] = self.experiments.stored(path, with_tests_of(new, old))
        return files

    def _moving_tests(self, path: str) -> Callable[[str, str], str] | None:
        """For source that holds tests, return what puts those of one text into another."""
        if path.endswith(".rs"):
            return partly_guarded.put_back_rust_tests
        commands = self.experiments.commands
        tests_itself = any(path in each.guarded.dependencies.standalone for each in commands)
        return partly_guarded.put_back_assertions if tests_itself else None

    def _is_source(self, path: str) -> bool:
        commands = self.experiments.commands
        is_guarded = self.work.is_test(path) or any(each.guarded.kind(path) for each in commands)
        return not is_guarded and not names.is_named(path, _MANIFESTS)

    def _check_nothing(self) -> bool:
        """Whether tests have changed, and none of their files holds anything like an assertion."""
        tests = [each.after for each in self.work.files if each.after.is_test]
        has_inline_tests = any(
            each.after.inline_tests or ">>>" in each.after.text for each in self.work.source
        )
        texts = [each.text for each in tests if each.text.strip()]
        return bool(texts) and not has_inline_tests and not any(map(_ASSERTS.search, texts))
