"""What kind of stream is printed to, and colour and wrapping for it. Imports no rich."""

import os
import textwrap
from typing import TextIO

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_STATUSES = {
    "green": ("pass", "done", "closed", "kept"),
    "cyan": ("running",),
    "dim": ("pending", "skipped", "note", "unchanged"),
    "red": (
        "fail",
        "error",
        "refused",
        "not_done",
        "agent_error",
        "gate_error",
        "internal_error",
        "invalid",
        "crashed",
    ),
}
_COLOURS = {status: colour for colour, statuses in _STATUSES.items() for status in statuses}
_NARROWEST_TEXT = 20


def colour_of(status: str) -> str:
    """Return the colour for a row's status, a finding's weight or a run's condition."""
    return _COLOURS.get(status, "yellow")


def is_terminal(stream: TextIO | None) -> bool:
    """Whether the stream is a terminal that understands control sequences."""
    if stream is None or not stream.isatty():
        return False
    return os.environ.get("TERM", "dumb") not in ("dumb", "unknown", "")


def in_foreground(stream: TextIO) -> bool:
    """Whether the stream is a terminal that has this process in the foreground."""
    try:
        return os.tcgetpgrp(stream.fileno()) == os.getpgrp()
    except (OSError, ValueError):  # no terminal, or not the one that controls us
        return False


class Style:
    """Colours, cuts and wraps text for a terminal, and leaves it alone for any other stream."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._width = 0
        self._is_coloured = False
        if stream and is_terminal(stream):
            self._width = os.get_terminal_size(stream.fileno()).columns
            self._is_coloured = not os.environ.get("NO_COLOR")

    def paint(self, text: str, *styles: str) -> str:
        """Apply colours, `bold` or `dim`."""
        if not (self._is_coloured and styles and text):
            return text
        codes = ";".join(_CODES[style] for style in styles)
        return f"\x1b[{codes}m{text}\x1b[0m"

    def cut(self, text: str) -> str:
        """Cut a table's row to the terminal's width."""
        if _NARROWEST_TEXT <= self._width < len(text):
            return text[: self._width - 1] + "…"
        return text

    def wrap(self, text: str, indent: int) -> str:
        """Wrap text that starts at column `indent`."""
        room = self._width - indent
        if room < _NARROWEST_TEXT:
            return text
        return f"\n{' ' * indent}".join(textwrap.wrap(text, room, break_on_hyphens=False))
