"""`untildone wrap --dry-run`: printing what a run would begin with."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from untildone.commands.console import say
from untildone.commands.dry_run import Preview, preview
from untildone.commands.request import Request, complete, read, request_from
from untildone.views.terminal.dry_run import dry_run_json, dry_run_text


def show_dry_run(agent: Sequence[str], options: Mapping[str, Any], as_json: bool) -> None:
    """Print the contract, the banner, the agent's command and the first prompt."""
    run = _preview(request_from(agent, Path.cwd(), options))
    if as_json:
        say(dry_run_json(run.contract, run.settings, run.banner, run.launch, run.prompt))
    else:
        say(dry_run_text(run.contract, run.banner, run.launch, run.prompt))


def _preview(request: Request) -> Preview:
    contract, settings = read(request)
    if not (contract.issue or settings.pr):
        return preview(request, *complete(request, contract, settings))
    from untildone.commands.issue.command import preview_with_forge

    with contextlib.ExitStack() as scope:
        return preview_with_forge(scope, request)
