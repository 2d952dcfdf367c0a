"""`untildone contract`."""

from pathlib import Path

import click

from untildone.cli.options import json_option
from untildone.cli.output import say


@click.group()
def contract() -> None:
    """Work with contract files."""


@contract.command()
@click.argument("file", required=False)
@json_option
def show(file: str | None, as_json: bool) -> None:
    """Print what untildone reads in FILE, or in the one contract here."""
    from untildone.contract.load import load
    from untildone.views.contract import contract_json, contract_text

    read, settings = load(Path.cwd(), file, {})
    say(contract_json(read, settings) if as_json else contract_text(read))
