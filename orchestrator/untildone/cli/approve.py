"""`untildone approve`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@json_option
def approve(name: str | None, as_json: bool) -> int:
    """Allow the command, the change to guarded files or the draft that waits for you."""
    from untildone.commands.approval import answer

    return answer(name, approved=True, as_json=as_json)
