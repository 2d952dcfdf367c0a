"""The Python API."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from untildone.commands.supervise import supervise_wrap
from untildone.core.events import Event
from untildone.core.outcome import Outcome
from untildone.errors import Invalid
from untildone.loop.session import Observer
from untildone.views.result import Result
from untildone.workspace import writer

__all__ = ["Event", "Invalid", "Outcome", "Result", "run"]


def run(
    agent: Sequence[str],
    *,
    cwd: str | os.PathLike[str] = ".",
    contract: str | os.PathLike[str] | None = None,
    fresh: bool = False,
    on_event: Callable[[Event], None] | None = None,
    audience: Observer | None = None,
    **keys: object,
) -> Result:
    """Do what `untildone wrap` does, and return the result.

    `keys` are contract keys, such as `goal`, `verify`, `judge` or `max_turns`. Raises `Invalid`
    if nothing was started. Every other ending is a `Result`.
    """
    if isinstance(agent, str):
        raise Invalid(
            "The agent is a list of arguments, not a string.",
            'Write ["claude", "--model", "sonnet"].',
        )
    folder = Path(cwd).resolve()
    if not folder.is_dir():
        raise Invalid(f"There is no folder {folder}.", "Give the folder to work in as `cwd`.")
    options = {name: value for name, value in keys.items() if value is not None}
    if contract is not None:
        options["contract"] = os.fspath(contract)
    observer = audience or Observer(lambda event, _: on_event(event) if on_event else None)
    try:
        return supervise_wrap(agent, folder, options, observer, fresh=fresh)
    finally:
        if audience is None:  # the caller's process may run for long, or have no exit handlers
            writer.show_notices()
