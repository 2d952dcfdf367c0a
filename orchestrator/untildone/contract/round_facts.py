"""The facts that show a round on a pull request to be answered. No contract file can name them.

A round starts from work that has passed already, so without these it would be done at once.
"""

from msgspec.structs import replace

from untildone.contract.model import Contract, Criterion

DIFFERS_FROM, NO_MARKERS_IN, TURN_AFTER = "differsFrom", "noConflictMarkersIn", "turnAfter"


def is_of_a_round(criterion: Criterion) -> bool:
    return not {DIFFERS_FROM, NO_MARKERS_IN, TURN_AFTER}.isdisjoint(criterion.facts)


def without(contract: Contract) -> Contract:
    """Return the contract without the criterion that a round has added."""
    own = (each for each in contract.criteria if not is_of_a_round(each))
    return replace(contract, criteria=tuple(own))
