"""`untildone archive`."""

import click

from untildone.cli.options import run_argument


@click.command()
@run_argument
def archive(name: str | None) -> None:
    """Archive a run. It stays readable, and the same command starts a new one."""
    from untildone.commands.archive import archive_run

    archive_run(name)
