"""Shortening a test runner's output, starting with the lines that only show progress."""

import re
from pathlib import Path

from untildone.system.capture import excerpt, head_and_tail
from untildone.system.text import clip, plain

_LARGEST_SEARCHED_BYTES = 8 << 20
_PROGRESS = re.compile(
    r"""^(?: (?:\S+\ )?[.sxXFER]+\ *\[\ *\d+%\]                               # pytest
           | (?=[^\n]*[.·]{3})(?:\S+\.py\ )?[.·sSxXFEIRui*-]{10,}            # unittest and others
             (?:\ +\d+\ ?/\ ?\d+(?:\ \(\ *\d+%\))?)?
           | \S+::[^\n]*\ PASSED\ *\[\ *\d+%\]
           | [^\n]*\ \.\.\.\ ok
           | ===\ (?:RUN|PAUSE|CONT)\ [^\n]* | \ *---\ PASS:\ [^\n]*          # go
           | \ +Start\ +\d+:\ [^\n]* | [^\n]*\ Test\ +\#\d+:[^\n]*\ {3}Passed\ [^\n]*  # ctest
           | \ +✔\ [^\n]*                                                     # Mocha
           | \ {8}(?:PASS|SKIP)\ \[[^\n]*                  # nextest, with what the test printed
             (?:\n(?![^\n]{12}\ \[)(?:\ {4}[^\n]*|\ \ std(?:out|err)\ ─+|(?=\n)))*
         )\n""",
    re.MULTILINE | re.VERBOSE,
)


def excerpt_of_output(log: Path, limit: int) -> str:
    """Return a command's log in about `limit` bytes."""
    if not limit < log.stat().st_size < _LARGEST_SEARCHED_BYTES:
        return excerpt(log, limit)
    raw = _PROGRESS.sub("", plain(log.read_bytes())).encode()
    return head_and_tail(raw, raw, len(raw), limit)


def clip_output(output: str, limit: int) -> str:
    """Return a command's output in about `limit` characters."""
    return output if len(output) <= limit else clip(_PROGRESS.sub("", output), limit)
