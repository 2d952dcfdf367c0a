"""`untildone status`. With no option, `__main__.py` usually answers before click is imported."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@click.option("--detail", is_flag=True, help="Each criterion, the budgets and the last turns")
@json_option
def status(name: str | None, detail: bool, as_json: bool) -> None:
    """Show whether a run is running, waiting or crashed, or how it ended. Exit 0 in each case."""
    from untildone.commands.status import show_status

    show_status(name, detail=detail, as_json=as_json)
