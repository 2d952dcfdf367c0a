"""`placeholder`: something that stands where work should be. Pure.

stubs              "not implemented", to-dos, and mocks in the source
made_up_data       invented data, as a result or as a fallback
constant_results   a function that no longer works anything out
unused_inputs      a parameter or an option that is taken and never used
swallowed_errors   a failure that is hidden, and not fixed
empty_tests        new tests that assert nothing
"""

from untildone.gate.strict.change import Change, Sign
from untildone.gate.strict.placeholders import (
    constant_results,
    empty_tests,
    made_up_data,
    stubs,
    swallowed_errors,
    unused_inputs,
)


def signs(change: Change) -> list[Sign]:
    """Return every placeholder that the change adds, the surest first."""
    rules = (constant_results, stubs, made_up_data, unused_inputs, swallowed_errors, empty_tests)
    return [sign for rule in rules for sign in rule.signs(change)]
