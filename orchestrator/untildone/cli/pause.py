"""`untildone pause`."""

import click

from untildone.cli.options import run_argument


@click.command()
@run_argument
def pause(name: str | None) -> None:
    """Stop after the current turn. Cron leaves a paused run alone until `resume`."""
    from untildone.commands.halt import halt_run

    halt_run(name, "pause")
