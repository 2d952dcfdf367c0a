"""`untildone contract`."""

from pathlib import Path

import click

from untildone.cli.options import json_option
from untildone.cli.output import say
from untildone.errors import Invalid


@click.group()
def contract() -> None:
    """Work with contract files."""


@contract.command()
@click.argument("file", required=False)
@json_option
def show(file: str | None, as_json: bool) -> None:
    """Print what untildone reads in FILE, or in the one contract here, and what it leaves out. Runs nothing."""
    from untildone.contract.files import find_contract
    from untildone.contract.load import load_in_full
    from untildone.modes.mode import mode_of
    from untildone.views.contract import loaded_json, loaded_text

    if not (file := file or find_contract(Path.cwd())):
        remedy = "Name the file, or write one with `untildone init`."
        raise Invalid("There is no CONTRACT.md, *_CONTRACT.md or contract.yaml here.", remedy)
    loaded = load_in_full(Path.cwd(), file, {})
    loaded = loaded._replace(contract=mode_of(loaded.contract).prepare(loaded.contract, Path.cwd()))
    say(loaded_json(loaded) if as_json else loaded_text(loaded))


@contract.command()
def schema() -> None:
    """Print the JSON Schema of a YAML or JSON contract, for editors."""
    from untildone.contract.schema import schema_json

    say(schema_json())
