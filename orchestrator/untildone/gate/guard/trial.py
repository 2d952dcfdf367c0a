"""Does one passing command also hold on the original proof? If not, whose decision is that?"""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from untildone.gate.census.model import Census
from untildone.gate.checks import Ran
from untildone.gate.guard import names
from untildone.gate.guard.proof import Edit, Proof
from untildone.gate.guard.rerun import Stage
from untildone.gate.guard.tally import Shortfall, Tally
from untildone.system.checkpoints import Entry

_EXITS = re.compile(r"\b(?:exit|exec|trap)\b", re.I)
_NOT_FOUND = re.compile(
    r"(?:No module named|cannot import name|Cannot find (?:module|package)|[Nn]o such file or directory"
    r"|module(?= '\w+' has no attribute)|fixture(?= '\w+' not found)).*"
)

Ruling = Literal["holds", "created", "tests", "weakened", "runner", "rewritten", "shortfall"]


@dataclass(frozen=True)
class Result:
    ruling: Ruling
    paths: tuple[str, ...] = ()
    detail: str = ""
    shortfall: Shortfall | None = None
    on_original: Ran | None = None


@dataclass
class Trial:
    ran: Ran
    proof: Proof
    tally: Tally
    stage: Stage
    edits: list[Edit]
    start: Census | None

    def hold(self) -> Result:
        if library := self._library_that_exits():
            return Result("shortfall", shortfall=Shortfall(f"{library} ends the check early", culprit=library))
        if not self.edits:
            return self._counted(self.ran, Result("holds"))
        paths, original = _paths(self.edits), self._run(_put_back(self.edits))
        if rewritten := [path for path in self.stage.overwritten if self._must_stay_put(path)]:
            return Result("rewritten", tuple(sorted(rewritten)))
        if self._passes(original):
            return self._counted(original, Result("holds", paths, self.tally.weaker(original.census, self.ran.census)))
        if lacking := self._lacking(original):
            rerun = self._run(_put_back(self.edits) | lacking)
            if self._passes(rerun) and (not (tests := rerun.census.tests) or tests.passed):
                return self._counted(rerun, Result("created", _paths(e for e in self.edits if e.path in lacking)))
        runner = [edit for edit in self.edits if edit.kind in ("runner", "config")]
        tests_only = self.ran if not runner else original if runner == self.edits else self._run(_put_back(runner))
        if not self._passes(tests_only):
            return Result("runner", _paths(runner), on_original=original)
        paths = _paths(edit for edit in self.edits if edit not in runner)
        for before in filter(None, (original.census, self.start)):
            if weaker := self.tally.weaker(before, tests_only.census):
                return Result("weakened", paths, weaker, on_original=original)
        if shortfall := self.tally.shortfall(None, tests_only.census):
            return Result("shortfall", shortfall=shortfall)
        return Result("tests", paths, on_original=original)

    def _library_that_exits(self) -> str:
        """A shell script has no count. A file that it sources is made to end in failure, to see if it gets there."""
        original = self.proof.original
        for path in sorted(self.proof.reach.sourced.intersection(original.changes)):
            before, after = (original.read(entry) for entry in original.changes[path][1:])
            if path not in self.proof.allowed and len(_EXITS.findall(after)) > len(_EXITS.findall(before)):
                failing = original.workspace.checkpoints.store(f"{after}\nexit 1\n".encode(errors="surrogateescape"))
                if self._run({path: failing}).check.status == "pass":
                    return path
        return ""

    def _counted(self, ran: Ran, otherwise: Result) -> Result:
        shortfall = self.tally.shortfall(self.start, ran.census)
        return Result("shortfall", shortfall=shortfall) if shortfall else otherwise

    def _run(self, entries: Mapping[str, Entry | None], command: str = "") -> Ran:
        return self.stage.run(self.ran.check.id, command or self.ran.command, entries)

    def _passes(self, ran: Ran) -> bool:
        return ran.check.status == "pass" and not self.tally.failing(ran.census)

    def _must_stay_put(self, path: str) -> bool:
        return self.proof.original.had(path) and bool(names.CODE.search(path) or names.GOLDEN.search(path))

    def _lacking(self, original: Ran) -> dict[str, Entry | None]:
        """The agent's versions of proof that the command needs, and that did not exist at the start."""
        reach, census = self.proof.reach, original.census
        tests = [edit for edit in self.edits if edit.kind in ("test", "fixture")]
        additions = [edit for edit in tests if edit.is_addition]
        if self.tally.failing(census) or census.unfinished:
            return _as_edited(self._asked_for(tests, original))
        if not any(names.is_test_code(self.proof.original.local(path)) for path in self.proof.original.paths()):
            settings = [edit for edit in self.edits if edit.kind == "config" and additions]
            return _as_edited(additions) | {edit.path: self.proof.without_test_settings(edit) for edit in settings}
        if self._original_tests_pass(original):  # so it is a coverage floor or a linter that wants the edits
            return _as_edited(additions + [edit for edit in tests if self._is_only_a_test(edit)])
        is_named = any(f"{edit.path}/".startswith(f"{operand}/") for edit in additions for operand in reach.operands)
        if census.counted or reach.created or is_named:
            return _as_edited(additions + [edit for edit in tests if self._only_appends(edit)])
        return _as_edited(self._asked_for(tests, original))

    def _asked_for(self, tests: list[Edit], original: Ran) -> list[Edit]:
        """New files and pytest fixtures that the run without them said it could not find."""
        complaints = "\n".join(_NOT_FOUND.findall(original.check.output))

        def is_named(path: str) -> bool:
            stem = re.sub(r"(?:/__init__|/index)?\.\w+$", "", self.proof.original.local(path))
            folders = [stem.rsplit("/", up)[0] for up in range(1, stem.count("/") + 1)]
            modules = (re.escape(name).replace("/", "[./]") for name in (stem, stem.rpartition("/")[2], *folders))
            return bool(re.search(rf"""['"/](?:{"|".join(modules)})(?:\.[a-z]{{1,5}})?['"]""", complaints))

        def is_asked_for(edit: Edit) -> bool:
            if edit.path.endswith("conftest.py"):
                return "fixture '" in complaints and self._only_appends(edit)
            return edit.is_addition and is_named(edit.path)

        return list(filter(is_asked_for, tests))

    def _original_tests_pass(self, original: Ran) -> bool:
        reach = self.proof.reach
        if not original.census.counted and reach.test_commands and reach.programs.intersection(names.LINTERS):
            root = self.stage.bench.workspace.root
            steps = (
                f"cd {shlex.quote(str(root / folder))}; {shlex.join(words)}" for folder, words in reach.test_commands
            )
            bins = shlex.quote(f"{self.stage.bench.workspace.cwd}/node_modules/.bin")
            original = self._run(_put_back(self.edits), "\n".join([f"PATH={bins}:$PATH", *steps]))
        tests = original.census.tests
        return bool(
            tests and tests.passed and not tests.failed and not self.tally.shortfall(self.start, original.census)
        )

    def _is_only_a_test(self, edit: Edit) -> bool:
        """Not a script or a file that a later step of the command may rest on."""
        if edit.path.endswith("conftest.py") or edit.path in self.proof.collected:
            return True
        return edit.kind == "test" and edit.path.endswith(("_test.go", ".rs", ".test.js", ".test.ts"))

    def _only_appends(self, edit: Edit) -> bool:
        before, after = (self.proof.original.read(entry) for entry in (edit.change.before, edit.change.after))
        before, after = (re.sub(r"^(?:import|from|use) .*\n", "", text, flags=re.M).strip() for text in (before, after))
        return self._is_only_a_test(edit) and after.startswith(before)


def _put_back(edits: Iterable[Edit]) -> dict[str, Entry | None]:
    return {edit.path: edit.original for edit in edits}


def _as_edited(edits: Iterable[Edit]) -> dict[str, Entry | None]:
    return {edit.path: edit.change.after for edit in edits}


def _paths(edits: Iterable[Edit]) -> tuple[str, ...]:
    return tuple(edit.path for edit in sorted(edits, key=lambda edit: (edit.is_addition, edit.path)))
