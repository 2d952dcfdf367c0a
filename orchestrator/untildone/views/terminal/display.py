"""Showing progress on a stream: the live view on a terminal, and plain lines anywhere else."""

import contextlib
from typing import Protocol, TextIO

from untildone.core.events import Event
from untildone.core.state import State
from untildone.views.terminal.event_lines import event_line, timestamped
from untildone.views.terminal.live_model import LiveModel
from untildone.views.terminal.style import is_terminal


class Display(Protocol):
    """Shows a run's progress."""

    def observe(self, event: Event, state: State) -> None:
        """Show an event, given the state after it."""

    def indexing(self, done: int, total: int) -> None:
        """Show how many files a large first checkpoint has read."""

    def suspended(self) -> contextlib.AbstractContextManager[None]:
        """Stop drawing for the length of a block, so that a question can be asked."""


class PlainDisplay:
    """Prints a timestamped line for each event, or nothing if it is quiet."""

    def __init__(self, stream: TextIO, quiet: bool) -> None:
        self._stream = stream
        self._quiet = quiet
        self._quarter_shown = -1

    def observe(self, event: Event, state: State) -> None:
        if self._quiet:
            return
        if line := event_line(event, state):
            self._print(line)

    def indexing(self, done: int, total: int) -> None:
        if self._quiet:
            return
        quarter = 4 * done // total
        if quarter != self._quarter_shown:
            self._quarter_shown = quarter
            self._print(timestamped(f"first checkpoint: {done:,} of {total:,} files"))

    def suspended(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def _print(self, line: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # a closed stream must not end the run
            print(line, file=self._stream, flush=True)


def open_display(
    model: LiveModel, stream: TextIO, quiet: bool = False
) -> contextlib.AbstractContextManager[Display]:
    """Return the display that suits the stream."""
    if quiet or not is_terminal(stream):
        return contextlib.nullcontext(PlainDisplay(stream, quiet))
    from untildone.views.terminal.live_view import LiveView  # rich is slow to import

    return LiveView(model, stream)
