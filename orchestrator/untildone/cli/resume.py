"""`untildone resume`."""

import click

from untildone.cli.options import json_option, quiet_option, run_argument


@click.command()
@run_argument
@json_option
@quiet_option
def resume(name: str | None, as_json: bool, quiet: bool) -> int:
    """Continue a run, here in the foreground, with a fresh budget."""
    from untildone.commands.foreground import resume_in_foreground
    from untildone.commands.steering import find_run

    project, run = find_run(name)
    return resume_in_foreground(project, run.folder, as_json=as_json, quiet=quiet)
