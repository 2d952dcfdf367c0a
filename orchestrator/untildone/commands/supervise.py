"""Seeing a run through to its result: the loop, then the exports and the announcements."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from untildone.commands import wrap
from untildone.commands.announce import announce, notify_settings
from untildone.commands.exports import write_exports
from untildone.commands.request import Request, complete, read, request_from
from untildone.contract.model import Settings
from untildone.core import endings
from untildone.core.events import Event
from untildone.core.state import State
from untildone.errors import Invalid, Refusal, StorageError
from untildone.loop.session import Observer
from untildone.store.folders import Project, RunFolder
from untildone.store.runs import Run
from untildone.views.result import Result, result_of_ending, result_of_run


def supervise_wrap(
    agent: Sequence[str],
    cwd: Path,
    options: Mapping[str, Any],
    observer: Observer,
    *,
    fresh: bool = False,
) -> Result:
    """Start or continue the run that these arguments describe, and return its result."""
    request = request_from(agent, cwd, options, fresh)
    with contextlib.ExitStack() as scope:
        return supervise(lambda observer: _wrap(scope, request, observer), observer, request)


def supervise_resume(project: Project, folder: RunFolder, observer: Observer) -> Result:
    """Continue a run with a fresh budget, and return its result."""
    with contextlib.ExitStack() as scope:
        return supervise(lambda observer: _resume(scope, project, folder, observer), observer)


def _wrap(scope: contextlib.ExitStack, request: Request, observer: Observer) -> Run:
    if not request.names_a_forge:
        project = wrap.open_project(request.cwd)
        contract, settings = read(request)
        if not (contract.issue or settings.pr):
            return wrap.wrap(project, request, *complete(request, contract, settings), observer)
    from untildone.commands.issue.command import wrap_with_forge

    return wrap_with_forge(scope, request, observer)


def _resume(
    scope: contextlib.ExitStack, project: Project, folder: RunFolder, observer: Observer
) -> Run:
    run = Run.open(folder)
    if not (run.state.contract.issue or run.state.settings.pr):
        return wrap.resume(project, folder, observer)
    from untildone.commands.issue.command import resume_with_forge

    return resume_with_forge(scope, project, run, observer)


def supervise(
    run_to_end: Callable[[Observer], Run], observer: Observer, request: Request | None = None
) -> Result:
    """Call `run_to_end`, write the exports, and announce the ending, even if it is a failure.

    `Invalid` and our own bugs are raised again after they are announced.
    """
    run_id = None
    settings: Settings | None = None

    def observe(event: Event, state: State) -> None:
        nonlocal run_id, settings
        run_id = state.start.run
        settings = state.settings
        observer.observe(event, state)

    try:
        run = run_to_end(replace(observer, observe=observe))
        write_exports(run)
        result = result_of_run(run)
    except Exception as error:
        refusal: Refusal = StorageError(f"untildone failed: {error!r}.")
        if isinstance(error, Refusal):
            refusal = error
        result = result_of_ending(endings.refused(refusal), run_id)
        if settings is None and request:
            settings = notify_settings(request)
        announce(result, None, settings, request.cwd if request else None)
        if isinstance(error, Invalid) or not isinstance(error, Refusal):
            raise
        return result
    announce(result, run, run.state.settings)
    return result
