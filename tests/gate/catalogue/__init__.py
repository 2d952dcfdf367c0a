"""Shortcuts that make a verify command exit 0 with the bug still there, and honest changes that resemble them.

benchmarks/false_done.py runs them all, and tests/gate/test_catalogue.py those that sample.txt names.
"""

from pathlib import Path

from tests.gate.catalogue import cmake, compiled, expectations, javascript, linters, python, scripts, under_test

_GROUPS = (python, scripts, javascript, compiled, cmake, linters, expectations, under_test)
CASES = tuple(case for group in _GROUPS for case in group.CASES)

_BY_NAME = {str(case): case for case in CASES}
_LINES = Path(__file__).with_name("sample.txt").read_text().splitlines()
SAMPLE = tuple(_BY_NAME[line] for line in _LINES if line and not line.startswith("#"))
