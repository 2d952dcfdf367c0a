"""`untildone northstar`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@json_option
def northstar(name: str | None, as_json: bool) -> None:
    """Show the run's locked contract, and each amendment to it."""
    from untildone.commands.show_contract import show_locked_contract

    show_locked_contract(name, as_json)
