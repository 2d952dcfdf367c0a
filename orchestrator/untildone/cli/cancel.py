"""`untildone cancel`."""

import click

from untildone.cli.options import run_argument


@click.command()
@run_argument
def cancel(name: str | None) -> None:
    """Stop a run for good. Its work stays, and the same command then starts a new run."""
    from untildone.commands.halt import halt_run

    halt_run(name, "cancel")
