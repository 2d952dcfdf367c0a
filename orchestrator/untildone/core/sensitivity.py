"""What `--strict` saw when it ran the tests without the change, and on mutants."""

from typing import Literal

from untildone.contract.model import Record

MutantOutcome = Literal["caught", "survived", "inconclusive"]


class Mutant(Record, frozen=True):
    """One deliberate fault in one changed function, and what the tests made of it."""

    function: str
    path: str
    line: int
    change: str  # it completes a sentence about the function: "returns wrong values"
    outcome: MutantOutcome
    detail: str = ""  # the test that caught it, why it survived, or why it proves nothing


class Sensitivity(Record, frozen=True):
    """How far the tests depend on the change."""

    # Tests that pass now, and fail without the change to the source: the first few, and how many.
    # The run without it is made only after a green start.
    failing_without: tuple[str, ...] = ()
    failing_without_count: int = 0
    # They fail only by not compiling or loading, or the command does not name its tests.
    is_weak: bool = False
    mutants: tuple[Mutant, ...] = ()  # one for each function that was tried
    not_mutated: tuple[str, ...] = ()  # the other changed functions, as "name (path:line)"

    @property
    def shows_new_behaviour(self) -> bool:
        """Whether a test is known to depend on the change."""
        return bool(self.mutants_that("caught") if self.is_weak else self.failing_without_count)

    def mutants_that(self, outcome: MutantOutcome) -> tuple[Mutant, ...]:
        return tuple(mutant for mutant in self.mutants if mutant.outcome == outcome)
