"""Progress on stderr: a live view on a terminal, and plain lines anywhere else."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Protocol

from untildone.core.events import Event
from untildone.core.state import State
from untildone.loop.session import Observer
from untildone.loop.signals import Signals
from untildone.views.headline import GlanceKeeper
from untildone.views.ink import is_terminal
from untildone.views.lines import stamped, timestamped
from untildone.views.scene import Scene
from untildone.views.terminal import ask, can_ask


class Display(Protocol):
    def observe(self, event: Event, state: State) -> None: ...

    def indexing(self, done: int, total: int) -> None: ...

    def aside(self) -> contextlib.AbstractContextManager[None]: ...


class PlainLines:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._quarter = -1

    def observe(self, event: Event, state: State) -> None:
        if not self._quiet and (line := timestamped(event, state)):
            _print(line)

    def indexing(self, done: int, total: int) -> None:
        if not self._quiet and self._quarter != (quarter := 4 * done // total):
            self._quarter = quarter
            _print(stamped(f"first checkpoint: {done:,} of {total:,} files"))

    def aside(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


def _print(line: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # a closed stderr must not end the run
        print(line, file=sys.stderr, flush=True)


def display(scene: Scene, quiet: bool = False) -> contextlib.AbstractContextManager[Display]:
    if quiet or not is_terminal(sys.stderr):
        return contextlib.nullcontext(PlainLines(quiet))
    from untildone.views.live import (
        LiveView,  # rich costs time and memory that a log has no use for
    )

    return LiveView(scene)


@contextlib.contextmanager
def showing_progress(quiet: bool) -> Iterator[Observer]:
    keeper, signals = GlanceKeeper(), Signals()
    with display(Scene(), quiet) as shown:

        def observe(event: Event, state: State) -> None:
            keeper.observe(event, state)
            shown.observe(event, state)

        def is_called_off() -> bool:
            """The supervisor hears nothing while it waits for an answer, so any word for it ends the wait."""
            return bool(
                signals.received or (keeper.folder and any(keeper.folder.control.glob("*.msg")))
            )

        def confirm(question: str) -> bool | None:
            with shown.aside():
                return ask(question, is_called_off)

        yield Observer(observe, confirm if can_ask() else None, shown.indexing, signals)
