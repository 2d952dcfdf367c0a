"""Running one function's mutants, and deciding what each run proves."""

import re
import shutil
from dataclasses import dataclass
from typing import NamedTuple

from untildone.core.sensitivity import Mutant, MutantOutcome
from untildone.gate.checks import CheckRun
from untildone.gate.guard.examined import ExaminedCommand
from untildone.gate.strict.experiments import Experiments, newly_failing
from untildone.gate.strict.mutation.plan import Fault, Target
from untildone.gate.strict.mutation.switch import Marks, switched_on
from untildone.gate.strict.selection import Selection

HUNG = "the tests hung"
NEVER_CALLED = "no test calls it"
NEVER_REACHED = "no test reaches that"
UNNOTICED = "the tests run that, and still pass"
# Tests that run there cannot see the switch.
_ELSEWHERE = re.compile(r"\b(?:docker|podman|ssh|cross|wasm-pack|qemu|miri|bazel)\b")


class Seen(NamedTuple):
    """What the runs of one mutant showed."""

    outcome: MutantOutcome
    detail: str


_NO_WRONG_VALUE = Seen("inconclusive", "no wrong value could be made for what it returned")


def read(ran: CheckRun, real: CheckRun, marks: Marks) -> Seen:
    """Say what one run of a mutant proves. `real` is the command's run on the real code."""
    if ran.check.timed_out:
        return Seen("inconclusive", HUNG)
    failing, results = newly_failing(ran, real), ran.test_results
    if ran.check.status == "pass" and not failing:
        if marks.spent:
            return Seen("inconclusive", "it is called too often to stay wrong throughout")
        if marks.reached:
            return Seen("survived", UNNOTICED) if marks.changed else _NO_WRONG_VALUE
        return Seen("survived", NEVER_REACHED if marks.entered else NEVER_CALLED)
    if not marks.changed or ran.check.status == "error":
        return Seen("inconclusive", "it did not compile, or the command failed before the fault")
    if failing:
        return Seen("caught", failing[0])
    if results.counted and not results.unfinished:
        return Seen("inconclusive", "the command failed, but no test did")
    return Seen("caught", ran.check.id)


@dataclass
class Trial:
    """Tries the mutants of one function."""

    experiments: Experiments
    target: Target
    likely: Selection  # the tests to try first

    def result(self, faults: list[Fault]) -> Mutant:
        """Try each fault until one is really made. New lines that no test reaches end it too."""
        fault, seen = faults[0], self._with_every_command(faults[0])
        for wider in faults[1:]:
            if seen != _NO_WRONG_VALUE and not (
                seen.detail == NEVER_REACHED and wider.is_in_the_change
            ):
                break
            fault, seen = wider, self._with_every_command(wider)
        function = self.target.function
        where = function.name, function.file.path, function.lines.start
        return Mutant(*where, fault.describe(), seen.outcome, seen.detail)

    def _with_every_command(self, fault: Fault) -> Seen:
        seen = []
        for command in self.experiments.commands:
            seen.append(self._with(command, fault))
            if seen[-1].outcome == "caught":
                return seen[-1]
        # It has survived only if it survived them all.
        order = (UNNOTICED, _NO_WRONG_VALUE.detail, NEVER_REACHED, NEVER_CALLED)
        return min(seen, key=lambda each: order.index(each.detail) if each.detail in order else -1)

    def _with(self, command: ExaminedCommand, fault: Fault) -> Seen:
        """Run the likely tests, and unless they catch it or hang, all of them."""
        if self.likely.saves_time_in(command.ran):
            ran, marks = self._run(command, fault, self.likely)
            seen = read(ran, command.ran, marks)
            if seen.outcome == "caught" or ran.check.timed_out:
                return seen
        ran, marks = self._run(command, fault, Selection())
        seen = read(ran, command.ran, marks)
        if seen.detail == NEVER_CALLED and not self._could_leave_marks(command, fault, marks):
            return Seen("inconclusive", "the tests run it where a mutant cannot act")
        return seen

    def _run(
        self, command: ExaminedCommand, fault: Fault, only: Selection
    ) -> tuple[CheckRun, Marks]:
        experiments, function = self.experiments, self.target.function
        switches = experiments.context.run_dir / "mutants"
        shutil.rmtree(switches, ignore_errors=True)  # a power cut may have left one
        with switched_on(switches) as switch:
            files = {function.file.path: experiments.stored(function.file.path, fault.text(switch))}
            about = f"with a mutant of {function.name}"
            ran = experiments.run(command, files, about, only, switch)
            return ran, Marks.in_folder(switch)

    def _could_leave_marks(self, command: ExaminedCommand, fault: Fault, marks: Marks) -> bool:
        """Whether a lack of marks means that the function was not called."""
        if not fault.dialect.marks_loading:
            dependencies = command.guarded.dependencies
            return not _ELSEWHERE.search(" ".join([command.ran.command, *dependencies.programs]))
        if marks.loaded:
            return True
        path = self.target.function.file.path
        ran = self.experiments.run(command, {path: None}, f"without {path}")
        return ran.check.status == "pass"
