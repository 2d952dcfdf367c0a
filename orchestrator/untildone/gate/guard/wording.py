"""How findings are put, to the agent and the user alike."""

from collections.abc import Sequence

from untildone.core import phrases
from untildone.system.text import one_line


def listed(paths: Sequence[str]) -> str:
    return phrases.listed([one_line(path, 120) for path in paths])
