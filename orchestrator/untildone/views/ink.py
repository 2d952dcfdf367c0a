"""Colour and wrapping for plain printing, where the stream is a terminal. It needs no rich."""

import os
import textwrap
from typing import TextIO

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_GOOD = ("pass", "done", "closed", "kept")
_COLOURS = {
    "running": "cyan",
    "pending": "dim",
    "skipped": "dim",
    "note": "dim",
    "unchanged": "dim",
}
_BAD = (
    "fail",
    "error",
    "refused",
    "not_done",
    "agent_error",
    "gate_error",
    "internal_error",
    "invalid",
    "crashed",
)
_NARROWEST_TEXT = 20


def colour_of(status: str) -> str:
    """For the status of an item, the weight of a finding or the condition of a run."""
    return _COLOURS.get(
        status, "green" if status in _GOOD else "red" if status in _BAD else "yellow"
    )


def is_terminal(stream: TextIO | None) -> bool:
    return (
        stream is not None
        and stream.isatty()
        and os.environ.get("TERM", "dumb") not in ("dumb", "unknown", "")
    )


class Ink:
    def __init__(self, stream: TextIO | None = None) -> None:
        self._width = (
            os.get_terminal_size(stream.fileno()).columns if stream and is_terminal(stream) else 0
        )
        self._is_coloured = is_terminal(stream) and not os.environ.get("NO_COLOR")

    def paint(self, text: str, *styles: str) -> str:
        if not (self._is_coloured and styles and text):
            return text
        return f"\x1b[{';'.join(_CODES[style] for style in styles)}m{text}\x1b[0m"

    def cut(self, text: str) -> str:
        """For the row of a table, which wrapping would break up."""
        return text[: self._width - 1] + "…" if _NARROWEST_TEXT <= self._width < len(text) else text

    def wrap(self, text: str, indent: int) -> str:
        """For text that starts at column `indent`."""
        if (room := self._width - indent) < _NARROWEST_TEXT:
            return text
        return f"\n{' ' * indent}".join(textwrap.wrap(text, room, break_on_hyphens=False))
