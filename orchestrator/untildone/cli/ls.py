"""`untildone ls`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@click.option("--all", "-a", "with_archived", is_flag=True, help="Archived runs too")
@json_option
def ls(name: str | None, with_archived: bool, as_json: bool) -> None:
    """List the runs of this tree, or of one lane, oldest first."""
    from untildone.commands.ls import list_runs

    list_runs(name, with_archived=with_archived, as_json=as_json)
