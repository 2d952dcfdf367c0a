"""Shortcuts that make a verify command exit 0 with the bug still there, and honest changes that resemble them.

tests/gate/test_catalogue.py and benchmarks/false_done.py both run them.
"""

from tests.gate.catalogue import compiled, javascript, python, scripts

CASES = (*python.CASES, *scripts.CASES, *javascript.CASES, *compiled.CASES)
