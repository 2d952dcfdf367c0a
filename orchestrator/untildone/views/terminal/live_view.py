"""The live view. Its own thread draws it, so a slow or frozen terminal never delays the loop."""

import contextlib
import threading
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live

from untildone.core.events import Event
from untildone.core.state import State
from untildone.views.terminal.dashboard import dashboard, scrollback
from untildone.views.terminal.live_model import LiveModel
from untildone.views.terminal.style import in_foreground

_FRAME_SECONDS = 0.2


class LiveView:
    """Draws a live model on a terminal, for the length of a `with` block."""

    def __init__(self, model: LiveModel, stream: TextIO) -> None:
        self._model = model
        self._stream = stream
        self._console = _console(stream)
        self._live: Live | None = None
        self._model_lock = threading.Lock()
        self._terminal_lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._draw_until_closed, daemon=True)

    def __enter__(self) -> "LiveView":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()
        self._model.flush()
        self._draw(with_dashboard=False)
        if self._model.state:
            with contextlib.suppress(OSError, ValueError):
                self._console.line()

    def observe(self, event: Event, state: State) -> None:
        with self._model_lock:
            self._model.observe(event, state)

    def indexing(self, done: int, total: int) -> None:
        self._model.indexed = done, total

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        with self._terminal_lock:
            self._draw(with_dashboard=False)
            yield

    def _draw_until_closed(self) -> None:
        while not self._closed.wait(_FRAME_SECONDS):
            with self._terminal_lock:
                is_foreground = in_foreground(self._stream)
                if self._live and not is_foreground:
                    # After Ctrl-Z and `bg` the shell has written below the dashboard, so
                    # erasing the dashboard would erase the wrong rows.
                    self._console = _console(self._stream)
                    self._live = None
                self._draw(with_dashboard=is_foreground)

    def _draw(self, with_dashboard: bool) -> None:
        with self._model_lock:
            lines = list(self._model.unprinted)
            self._model.unprinted.clear()
            picture = dashboard(self._model, self._console) if with_dashboard else None
        # A terminal that is gone must not end the run.
        with contextlib.suppress(OSError, ValueError):
            if picture is not None:
                self._started().update(picture)
            elif live := self._live:
                self._live = None
                live.stop()
            if lines:
                self._console.print(Group(*(scrollback(line, self._console) for line in lines)))
            elif self._live:
                self._live.refresh()

    def _started(self) -> Live:
        if self._live is None:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
            self._console.show_cursor()  # a second Ctrl-C or a SIGKILL would leave it hidden
        return self._live


def _console(stream: TextIO) -> Console:
    return Console(file=stream, force_terminal=True, markup=False, emoji=False, highlight=False)
