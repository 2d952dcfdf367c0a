"""Running the loop from the command line: progress on stderr, questions, and the final report."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from untildone.commands.console import show_result
from untildone.commands.questions import ask_yes_or_no, can_ask
from untildone.commands.status_cache import StatusCacheWriter
from untildone.commands.supervise import supervise_resume, supervise_wrap
from untildone.core.events import Event
from untildone.core.state import State
from untildone.loop.session import Observer
from untildone.loop.signals import Signals
from untildone.store.folders import Project, RunFolder
from untildone.views.terminal.display import open_display
from untildone.views.terminal.live_model import LiveModel


def wrap_in_foreground(
    agent: Sequence[str],
    options: Mapping[str, Any],
    *,
    as_json: bool,
    quiet: bool,
    cwd: Path | None = None,
    fresh: bool = False,
) -> int:
    """Start or continue a run, print its result, and return the exit code."""
    with _terminal_observer(quiet) as observer:
        result = supervise_wrap(agent, cwd or Path.cwd(), options, observer, fresh=fresh)
    return show_result(result, as_json=as_json, quiet=quiet)


def resume_in_foreground(project: Project, folder: RunFolder, *, as_json: bool, quiet: bool) -> int:
    """Resume a run, print its result, and return the exit code."""
    with _terminal_observer(quiet) as observer:
        result = supervise_resume(project, folder, observer)
    return show_result(result, as_json=as_json, quiet=quiet)


@contextlib.contextmanager
def _terminal_observer(quiet: bool) -> Iterator[Observer]:
    cache = StatusCacheWriter()
    signals = Signals()
    with open_display(LiveModel(), sys.stderr, quiet) as display:

        def observe(event: Event, state: State) -> None:
            cache.observe(event, state)
            display.observe(event, state)

        def is_cancelled() -> bool:
            # The supervisor reads no mail during a question, so any mail ends the question.
            has_mail = cache.folder is not None and any(cache.folder.control.glob("*.msg"))
            return has_mail or bool(signals.received)

        def confirm(question: str) -> bool | None:
            with display.suspended():
                return ask_yes_or_no(question, is_cancelled)

        yield Observer(observe, confirm if can_ask() else None, display.indexing, signals)
