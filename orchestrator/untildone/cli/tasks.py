"""`untildone tasks`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@click.option("--file", metavar="FILE", help="Show a plan or checklist as it is read, with no run")
@json_option
def tasks(name: str | None, file: str | None, as_json: bool) -> None:
    """Show the tasks or items of a run, their states, and why."""
    from untildone.commands.tasks import show_tasks

    show_tasks(name, file, in_stages=False, as_json=as_json)
