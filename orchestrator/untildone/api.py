"""The Python API, which the command line uses too."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from untildone.announce import announce, notify_settings
from untildone.commands import wrap
from untildone.commands.request import Request
from untildone.contract.model import Settings
from untildone.core.events import Ending, Event
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.errors import Invalid, Refusal, StorageError
from untildone.loop.session import Observer
from untildone.store.runs import Run
from untildone.views.exports import write_exports
from untildone.views.result import Result, result_of_ending, result_of_run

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
    """Do what `untildone wrap` does. `keys` are contract keys, such as `goal`, `verify`, `judge` or `max_turns`.

    Raises `Invalid` where nothing was started. Every other ending is a `Result`.
    """
    if isinstance(agent, str):
        raise Invalid(
            "The agent is a list of arguments, not a string.",
            'Write ["claude", "--model", "sonnet"].',
        )
    if not (folder := Path(cwd).resolve()).is_dir():
        raise Invalid(f"There is no folder {folder}.", "Give the folder to work in as `cwd`.")
    options = {name: value for name, value in keys.items() if value is not None}
    request = Request(
        agent, folder, None if contract is None else os.fspath(contract), options, fresh
    )
    observer = audience or Observer(lambda event, _: on_event(event) if on_event else None)
    return supervise(lambda watching: wrap.wrap(request, watching), observer, request)


def supervise(
    begin: Callable[[Observer], Run], observer: Observer, request: Request | None = None
) -> Result:
    run_id = None
    settings: Settings | None = None

    def observe(event: Event, state: State) -> None:
        nonlocal run_id, settings
        run_id, settings = state.start.run, state.settings
        observer.observe(event, state)

    try:
        ended = begin(replace(observer, observe=observe))
        write_exports(ended)
        result = result_of_run(ended)
    except Exception as error:
        refusal = (
            error if isinstance(error, Refusal) else StorageError(f"untildone failed: {error!r}.")
        )
        result = result_of_ending(
            Ending(Outcome(refusal.outcome), refusal.cause, refusal.remedy), run_id
        )
        if settings is None and request:
            settings = notify_settings(request)
        announce(result, None, settings, request.cwd if request else None)
        if isinstance(error, Invalid) or error is not refusal:
            raise
        return result
    announce(result, ended, ended.state.settings)
    return result
