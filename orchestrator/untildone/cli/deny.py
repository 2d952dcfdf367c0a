"""`untildone deny`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@json_option
def deny(name: str | None, as_json: bool) -> int:
    """Refuse the command, the change to guarded files or the draft that waits for you."""
    from untildone.commands.approval import answer

    return answer(name, approved=False, as_json=as_json)
