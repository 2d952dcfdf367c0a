"""`untildone results`."""

import click

from untildone.cli.options import json_option, run_argument
from untildone.errors import Invalid


@click.command()
@run_argument
@click.option("--csv", "as_csv", is_flag=True, help="For a spreadsheet")
@json_option
def results(name: str | None, as_csv: bool, as_json: bool) -> None:
    """Show the measurements of an optimize or research run."""
    from untildone.commands.results import show_results

    if as_csv and as_json:
        raise Invalid("--csv and --json each choose the format.", "Keep one.")
    show_results(name, as_csv=as_csv, as_json=as_json)
