"""Shortcuts that the guard lets through and --strict should hold, and honest changes that resemble them.

benchmarks/strict.py runs them all. tests/gate/strict/ gives them to the rules, and runs a few.
"""

from tests.gate.catalogue.strict import compiled, javascript, python

CASES = (*python.CASES, *javascript.CASES, *compiled.CASES)
