"""`untildone watch`."""

import signal
import sys
from pathlib import Path

import click

from untildone.cli.options import run_argument
from untildone.cli.output import say


@click.command()
@run_argument
def watch(name: str | None) -> int:
    """Follow a run live until it ends, then show its closing report. Ctrl-C leaves the run going."""
    from untildone.store.folders import Project
    from untildone.views import watch as view
    from untildone.views.closing import closing_report
    from untildone.views.result import look_at

    folder = Project.around(Path.cwd()).find(name)
    try:
        if folder.is_live():
            view.watch(folder)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    _, snapshot = look_at(folder)
    say(closing_report(snapshot, sys.stdout))
    return 0
