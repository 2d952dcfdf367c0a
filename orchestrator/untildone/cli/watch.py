"""`untildone watch`."""

import click

from untildone.cli.options import run_argument


@click.command()
@run_argument
def watch(name: str | None) -> int:
    """Follow a run live until it ends, then show its final report. Ctrl-C leaves it running."""
    from untildone.commands.watch import watch_run

    return watch_run(name)
