"""`untildone rm`."""

import click

from untildone.cli.options import run_argument


@click.command()
@run_argument
def rm(name: str | None) -> None:
    """Delete a run's journal, prompts and logs. The work tree is not touched."""
    from untildone.commands.archive import delete_run

    delete_run(name)
