"""How findings are put, to the agent and the user alike."""

from collections.abc import Sequence

from untildone.system.text import one_line

_PATHS_SHOWN = 5


def listed(paths: Sequence[str]) -> str:
    more = len(paths) - _PATHS_SHOWN
    return ", ".join(one_line(path, 120) for path in paths[:_PATHS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
