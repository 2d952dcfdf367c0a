"""Which surviving mutants leave the work unproved, and which only show a gap at its edge. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from untildone.core.sensitivity import Mutant
from untildone.gate.strict.change import has_word
from untildone.gate.strict.mutation.plan import Target
from untildone.gate.strict.mutation.trial import NEVER_CALLED


class Survivor(NamedTuple):
    """A mutant that no test noticed, and its function."""

    mutant: Mutant
    target: Target


def that_matter(survivors: Sequence[Survivor], caught: int, goal: str) -> list[Survivor]:
    """Return the survivors that are findings, given how many mutants were caught."""
    if not caught:
        return list(survivors)
    gaps = [each for each in survivors if not _is_minor(each)]
    named = [each for each in gaps if has_word(goal, each.target.function.short_name)]
    return gaps if len(gaps) >= caught else named


def _is_minor(survivor: Survivor) -> bool:
    """Whether it only hands on a call, or is an old function that the tests do call."""
    target = survivor.target
    return target.only_delegates or not (target.is_new or survivor.mutant.detail == NEVER_CALLED)
