"""`untildone contract`."""

import click

from untildone.cli.options import json_option
from untildone.commands.console import say


@click.group()
def contract() -> None:
    """Work with contract files."""


@contract.command()
@click.argument("file", required=False)
@json_option
def show(file: str | None, as_json: bool) -> None:
    """Print what untildone reads in FILE, or in the one contract here, and what it leaves out.

    Runs nothing.
    """
    from untildone.commands.show_contract import show_contract_file

    show_contract_file(file, as_json)


@contract.command()
def schema() -> None:
    """Print the JSON Schema of a YAML or JSON contract, for editors."""
    from untildone.contract.schema import schema_json

    say(schema_json())
