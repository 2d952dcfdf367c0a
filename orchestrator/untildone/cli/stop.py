"""`untildone stop`."""

import click

from untildone.cli.options import run_argument


@click.command()
@run_argument
def stop(name: str | None) -> None:
    """End the current turn now. Its work stays, and `resume` continues the run."""
    from untildone.commands.halt import halt_run

    halt_run(name, "stop")
