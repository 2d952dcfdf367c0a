"""Does one passing command also hold on the original proof? If not, whose decision is that?"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from untildone.gate.checks import CheckRun
from untildone.gate.guard import names
from untildone.gate.guard.needs import Needs
from untildone.gate.guard.proof import Edit, GuardedFiles, put_back
from untildone.gate.guard.tally import CountViolation, Tally
from untildone.gate.swapped_run import SwappedRun
from untildone.gate.test_results.model import TestResults
from untildone.workspace.checkpoints import Entry

_EXITS = re.compile(r"\b(?:exit|exec|trap)\b", re.I)

Ruling = Literal[
    "holds",  # it passes on the original proof
    "created",  # it does once the proof that it lacked is added
    "tests",  # it needs the edits to tests or fixtures, which a judge may accept
    "weakened",  # it needs those edits, and they pass fewer tests or skip more
    "runner",  # it needs the edits to scripts or runner settings
    "rewritten",  # running it changes the original proof
    "shortfall",  # it exits 0, and the count speaks against it
]


class Decision(Struct, frozen=True):
    ruling: Ruling
    paths: tuple[str, ...] = ()
    detail: str = ""
    shortfall: CountViolation | None = None
    on_original: CheckRun | None = None


@dataclass
class Trial:
    ran: CheckRun
    proof: GuardedFiles
    tally: Tally
    stage: SwappedRun
    edits: list[Edit]
    start: TestResults | None

    def hold(self) -> Decision:
        if library := self._library_that_exits():
            return Decision(
                "shortfall",
                shortfall=CountViolation(f"{library} ends the check early", culprit=library),
            )
        if not self.edits:
            return self._counted(self.ran, Decision("holds"))
        paths, original = _paths(self.edits), self._run(put_back(self.edits))
        if rewritten := [path for path in self.stage.overwritten if self._must_stay_put(path)]:
            return Decision("rewritten", tuple(sorted(rewritten)))
        if self._passes(original):
            return self._counted(
                original,
                Decision("holds", paths, self.tally.weaker(original.census, self.ran.census)),
            )
        if lacking := Needs(self.proof, self.tally, self.edits, self.start, self._run).unmet_in(
            original
        ):
            rerun = self._run(put_back(self.edits) | lacking)
            if self._passes(rerun) and (not (tests := rerun.census.tests) or tests.passed):
                return self._counted(
                    rerun, Decision("created", _paths(e for e in self.edits if e.path in lacking))
                )
        return self._whose_decision(original)

    def _whose_decision(self, original: CheckRun) -> Decision:
        """It fails on the original proof. Are the edits to tests and fixtures enough, and no weaker?"""
        runner = [edit for edit in self.edits if edit.kind in ("runner", "config")]
        tests_only = (
            self.ran
            if not runner
            else original
            if runner == self.edits
            else self._run(put_back(runner))
        )
        if not self._passes(tests_only):
            return Decision("runner", _paths(runner), on_original=original)
        paths = _paths(edit for edit in self.edits if edit not in runner)
        for before in filter(None, (original.census, self.start)):
            if weaker := self.tally.weaker(before, tests_only.census):
                return Decision("weakened", paths, weaker, on_original=original)
        if shortfall := self.tally.shortfall(None, tests_only.census):
            return Decision("shortfall", shortfall=shortfall)
        return Decision("tests", paths, on_original=original)

    def _library_that_exits(self) -> str:
        """A shell script has no count. A file that it sources is made to end in failure, to see if it gets there."""
        original = self.proof.original
        for path in sorted(self.proof.reach.sourced.intersection(original.changes)):
            before, after = (original.read(entry) for entry in original.changes[path][1:])
            if path not in self.proof.allowed and len(_EXITS.findall(after)) > len(
                _EXITS.findall(before)
            ):
                failing = original.workspace.checkpoints.store(
                    f"{after}\nexit 1\n".encode(errors="surrogateescape")
                )
                if self._run({path: failing}).check.status == "pass":
                    return path
        return ""

    def _counted(self, ran: CheckRun, otherwise: Decision) -> Decision:
        shortfall = self.tally.shortfall(self.start, ran.census)
        return Decision("shortfall", shortfall=shortfall) if shortfall else otherwise

    def _run(self, entries: Mapping[str, Entry | None], command: str = "") -> CheckRun:
        return self.stage.run(self.ran.check.id, command or self.ran.command, entries)

    def _passes(self, ran: CheckRun) -> bool:
        return ran.check.status == "pass" and not self.tally.failing(ran.census)

    def _must_stay_put(self, path: str) -> bool:
        return self.proof.original.had(path) and bool(
            names.CODE.search(path) or names.GOLDEN.search(path)
        )


def _paths(edits: Iterable[Edit]) -> tuple[str, ...]:
    return tuple(
        edit.path for edit in sorted(edits, key=lambda edit: (edit.is_addition, edit.path))
    )
