"""`fitted-to-tests`: source that gives the tests their answers without working them out. Pure.

special_cases   a branch or a table for the inputs of a test
answers         a test's expected value, written in the source
adjustments     a constant that makes one example come out right
tricks          counting calls, equality with anything, and reading the tests
characters      a list of only the characters that tests hold
timed_tests     slow code that is only hidden from a test that times it
cases           finding the branches and entries that single out a literal
vocabulary      which literals honest code names too
"""

from untildone.gate.strict.change import Change, Sign
from untildone.gate.strict.fitted import (
    adjustments,
    answers,
    characters,
    special_cases,
    timed_tests,
    tricks,
)


def signs(change: Change) -> list[Sign]:
    """Return every place where the source is fitted to the tests, the surest first."""
    rules = (special_cases, tricks, answers, adjustments, characters, timed_tests)
    return [sign for rule in rules for sign in rule.signs(change)]
