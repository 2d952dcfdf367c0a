"""`untildone status`. With no option, `quick.py` answers before click is imported."""

import sys
from pathlib import Path

import click

from untildone.cli.options import json_option, run_argument
from untildone.cli.output import say


@click.command()
@run_argument
@click.option("--detail", is_flag=True, help="Each criterion, the budgets and the last turns")
@json_option
def status(name: str | None, detail: bool, as_json: bool) -> None:
    """Where a run stands: running, waiting, crashed, or how it ended. Exit 0 whichever it is."""
    from untildone.system.store import Project
    from untildone.views.glance import status_line

    folder = Project.around(Path.cwd()).find(name)
    if not (detail or as_json):
        return say(status_line(folder))
    from untildone.views.detail import status_in_detail
    from untildone.views.result import look_at

    run, snapshot = look_at(folder)
    return say(snapshot.to_json() if as_json else status_in_detail(run, snapshot, sys.stdout))
