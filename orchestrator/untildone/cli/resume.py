"""`untildone resume`."""

import click

from untildone.cli.options import json_option, quiet_option, run_argument
from untildone.cli.output import show_result


@click.command()
@run_argument
@json_option
@quiet_option
def resume(name: str | None, as_json: bool, quiet: bool) -> int:
    """Go on with a run, here in the foreground, with a fresh budget."""
    from untildone import api
    from untildone.commands import wrap
    from untildone.commands.steering import find_run
    from untildone.views.progress import showing_progress

    project, run = find_run(name)
    with showing_progress(quiet) as observer:
        result = api.supervise(
            lambda watching: wrap.resume(project, run.folder, watching), observer
        )
    return show_result(result, as_json=as_json, quiet=quiet)
