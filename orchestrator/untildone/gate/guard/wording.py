"""Wording that findings share."""

from collections.abc import Sequence

from untildone.core import phrases
from untildone.system.text import one_line


def listed(paths: Sequence[str]) -> str:
    """Return the first few paths on one line, and how many more there are."""
    return phrases.listed([one_line(path, 120) for path in paths])
