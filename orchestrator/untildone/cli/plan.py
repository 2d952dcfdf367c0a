"""`untildone plan`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@click.option("--file", metavar="FILE", help="Show a plan or checklist as it is read, with no run")
@json_option
def plan(name: str | None, file: str | None, as_json: bool) -> None:
    """Show the tasks in the order of their dependencies, with their commands."""
    from untildone.commands.tasks import show_tasks

    show_tasks(name, file, in_stages=True, as_json=as_json)
