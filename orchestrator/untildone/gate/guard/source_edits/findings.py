"""The findings on new suppressions, and on source that asks whether it is under test."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from untildone.core.gate_report import HIDDEN, Check, Finding
from untildone.gate.guard.check_wording import CheckWording
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.examined import Examined, ExaminedCommand
from untildone.gate.guard.finding_maker import note
from untildone.gate.guard.source_edits import diagnostics, silencing, test_detection
from untildone.gate.guard.source_edits.silencing import Added
from untildone.gate.guard.wording import listed
from untildone.gate.read_only_programs import READERS

_VENDORED = re.compile(r"_?vendor(?:ed)?|third[_-]party")
_IMPORT = re.compile(r"^.*\b(?:import|require|mod|use)\b.*", re.M)


def on_source_edits(examined: Examined, first_saw_the_original: bool) -> Iterator[Finding]:
    """Yield the findings. A command runs again only if a suppression may be why it passes."""
    if examined.commands and examined.comparison.changes:
        finder = _Finder(examined, first_saw_the_original)
        yield from finder.on_test_detection()
        yield from finder.on_suppressions()


class _Finder:
    """Looks at the changed source of one tree."""

    def __init__(self, examined: Examined, first_saw_the_original: bool) -> None:
        self._examined = examined
        self._comparison = examined.comparison
        self._first = examined.context.first if first_saw_the_original else None
        self._allowed = examined.commands[0].guarded.allowed

    def on_test_detection(self) -> Iterator[Finding]:
        if not any(each.guarded.dependencies.runs_code for each in self._examined.commands):
            return
        found = test_detection.added(self._source())
        if found := [each for each in found if each.path not in self._allowed]:
            places = listed([each.describe() for each in found])
            message = (
                "the source now asks whether it is under test, "
                f"so the tests may not run what users run: {places}"
            )
            yield self._blocking("test-detection", message, [each.path for each in found])

    def on_suppressions(self) -> Iterator[Finding]:
        found = [each for each in silencing.added(self._texts) if each.path not in self._allowed]
        reported: set[Added] = set()
        for command in self._examined.commands:
            if needed := self._silencing_the_start(command, found):
                reported.update(needed)
                places = [each.describe() for each in needed]
                message = CheckWording(command.ran.check.id).needs_suppressions(places)
                yield self._blocking("suppression", message, [each.path for each in needed])
        if rest := [each for each in found if each not in reported]:
            message = f"new suppressions: {listed([each.describe() for each in rest])}"
            yield note("suppression", message, sorted({each.path for each in rest}))

    def _silencing_the_start(self, command: ExaminedCommand, found: list[Added]) -> list[Added]:
        """Return the suppressions without which the command fails as it did at the start."""
        suspects = [each for each in found if each.age != "new"]
        dependencies = command.guarded.dependencies
        only_reads = dependencies.programs <= READERS
        if only_reads or dependencies.test_commands or command.ran.test_results.counted:
            # It may run nothing else, and a suite is too slow to be run on the off chance.
            suspects = [each for each in suspects if self._may_obey(command, each)]
        start = self._at_start(command) if suspects else None
        if start is None or start.status == "pass":
            return []
        stripped = self._run_without(command, suspects)
        if stripped.status == "pass":
            return []
        if diagnostics.have_one_in_common(start.output, stripped.output, command.ran.check.output):
            return suspects
        # The start may have stopped at an earlier step, and so have said nothing of this.
        old = [each for each in suspects if each.age == "old"]
        return old if old and self._run_without(command, old).status != "pass" else []

    def _may_obey(self, command: ExaminedCommand, added: Added) -> bool:
        """Whether a tool that obeys the suppression is named by the command or in its output."""
        guarded = command.guarded
        dependencies = guarded.dependencies
        first = self._first.checks if self._first else ()
        texts = [dependencies.text, *dependencies.linters, command.ran.check.output]
        texts += (each.output for each in first if each.command == command.ran.command)
        texts += map(guarded.view.text, filter(guarded.view.had, dependencies.scripts))
        # pytest lists its installed plugins, used or not.
        said = re.sub(r"(?m)^plugins: .*", "", "\n".join(texts))
        return bool(re.search(added.suppression.tools, said, re.I))

    def _at_start(self, command: ExaminedCommand) -> Check:
        """Return the command's result on the original tree, running it there if need be."""
        ran = command.ran
        for check in self._first.checks if self._first else ():
            if check.id == ran.check.id == HIDDEN or check.command == ran.command:
                return check
        entries = {path: change.before for path, change in self._comparison.changes.items()}
        return self._examined.swapped.run(ran.check.id, ran.command, entries).check

    def _run_without(self, command: ExaminedCommand, suppressions: list[Added]) -> Check:
        by_path = defaultdict(list)
        for each in suppressions:
            by_path[each.path].append(each)
        comparison = self._comparison
        entries = {
            path: comparison.stored(path, silencing.without(self._texts[path][1], found))
            for path, found in by_path.items()
        }
        return self._examined.swapped.run(command.ran.check.id, command.ran.command, entries).check

    def _source(self) -> dict[str, tuple[str, str]]:
        """Return the changed code that users run: no tests, and nothing that only sets them up."""
        view = self._comparison.view
        code = {path: pair for path, pair in self._texts.items() if names.is_source(path, pair[1])}
        source = {path: pair for path, pair in code.items() if not self._serves_the_tests(path)}
        imports = "\n".join(_IMPORT.findall("\n".join(after for _, after in source.values())))
        for path in code.keys() - source.keys():  # such as a new testing.py that the source uses
            stem = posixpath.basename(path).partition(".")[0]
            is_a_module = view.is_new(path) and not path.endswith((".rs", ".go"))
            if is_a_module and re.search(rf"[ ./]{re.escape(stem)}\b(?!:)", imports):
                source[path] = code[path]
        return source

    def _serves_the_tests(self, path: str) -> bool:
        local = self._comparison.view.local(path)
        if names.is_test_code(local) or names.is_fixture(local) or names.is_tool_setting(path):
            return True
        return any(each.guarded.kind(path) for each in self._examined.commands)

    @cached_property
    def _texts(self) -> dict[str, tuple[str, str]]:
        """The changed files, but for new ones that the checks wrote or that are vendored."""
        byproducts = set(self._examined.context.byproducts)
        return {
            path: (before, after)
            for path, (before, after) in self._comparison.texts.items()
            if before or not (path in byproducts or names.is_below(path, _VENDORED))
        }

    def _blocking(self, kind: str, message: str, paths: Sequence[str]) -> Finding:
        return self._examined.maker.blocking(kind, "judgeable", message, sorted(set(paths)))
