"""The live view. A thread of its own draws it, so a slow or frozen terminal never holds the loop up."""

import contextlib
import sys
import threading
from collections.abc import Iterator

from rich.console import Console, Group
from rich.live import Live

from untildone.core.events import Event
from untildone.core.state import State
from untildone.views.dashboard import dashboard, scrollback
from untildone.views.scene import Scene
from untildone.views.terminal import in_foreground

_FRAME_SECONDS = 0.2


class LiveView:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._console = _console()
        self._live: Live | None = None
        self._changing = threading.Lock()  # the scene
        self._drawing = threading.Lock()  # the terminal
        self._closed = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> "LiveView":
        self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._painter.join()
        self._scene.finish()
        self._draw(with_dashboard=False)
        if self._scene.state:
            with contextlib.suppress(OSError, ValueError):
                self._console.line()

    def observe(self, event: Event, state: State) -> None:
        with self._changing:
            self._scene.observe(event, state)

    def indexing(self, done: int, total: int) -> None:
        self._scene.indexed = done, total

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """Leave the terminal to a question."""
        with self._drawing:
            self._draw(with_dashboard=False)
            yield

    def _paint(self) -> None:
        while not self._closed.wait(_FRAME_SECONDS):
            with self._drawing:
                if not (is_ours := in_foreground(sys.stderr)) and self._live:
                    # After Ctrl-Z and `bg` the shell has written below the dashboard: leave those rows alone.
                    self._console, self._live = _console(), None
                self._draw(with_dashboard=is_ours)

    def _draw(self, with_dashboard: bool) -> None:
        with self._changing:
            lines = list(self._scene.owed)
            self._scene.owed.clear()
            picture = dashboard(self._scene, self._console) if with_dashboard else None
        with contextlib.suppress(
            OSError, ValueError
        ):  # a terminal that is gone must not end the run
            if picture is None and self._live:
                live, self._live = self._live, None
                live.stop()
            if picture is not None:
                self._started().update(picture)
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


def _console() -> Console:
    return Console(file=sys.stderr, force_terminal=True, markup=False, emoji=False, highlight=False)
