"""`untildone doctor`."""

import click

from untildone.cli.options import json_option


@click.command()
@click.option("--contract", metavar="FILE", help="The contract to read [default: the one here]")
@json_option
def doctor(contract: str | None, as_json: bool) -> int:
    """Check git, the agent CLIs, the state folder, the contract and the judge.

    Exit 1 if one of them would stop a run.
    """
    from untildone.commands.doctor import run_doctor

    return run_doctor(contract, as_json)
