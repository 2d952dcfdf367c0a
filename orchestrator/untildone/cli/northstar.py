"""`untildone northstar`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@json_option
def northstar(name: str | None, as_json: bool) -> None:
    """Show the contract as it was locked at the start of the run."""
    from untildone.commands.show_contract import show_locked_contract

    show_locked_contract(name, as_json)
