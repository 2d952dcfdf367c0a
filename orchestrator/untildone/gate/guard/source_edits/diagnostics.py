"""Compare what linters, type checkers and compilers said in two runs."""

import re

# As in `a.py:3:1`, `a.ts(3,1)`, or ESLint's `  3:1` below the name of the file.
_POSITION = re.compile(r"(?<=\w)(?::\d+){1,2}\b|\(\d+,\d+\)|^\s+\d+:\d+\s")
_PLACE_BELOW = re.compile(r"\n\s*--> ")  # rustc and ruff give the place on a line of its own


def have_one_in_common(first: str, second: str, passing: str) -> bool:
    """Whether two outputs share a complaint, at whatever line, that a passing run does not make."""
    return bool(_complaints(first) & _complaints(second) - _complaints(passing))


def _complaints(output: str) -> set[str]:
    lines = _PLACE_BELOW.sub(" ", output).splitlines()
    placed = (line for line in lines if _POSITION.search(line) and not _is_advice(line))
    return {" ".join(_POSITION.sub(" ", line).split()) for line in placed}


def _is_advice(line: str) -> bool:
    return bool(re.search(r"(?:^|\s)(?:note|help):", line))
