"""`untildone log`."""

from pathlib import Path

import click

from untildone.cli.options import run_argument
from untildone.commands.console import stream_out


@click.command()
@run_argument
@click.option("--follow", "-f", "follows", is_flag=True, help="Keep printing until the run ends")
def log(name: str | None, follows: bool) -> None:
    """Show what happened in a run, line by line."""
    from untildone.store.folders import Project
    from untildone.views.terminal.event_lines import log_lines

    folder = Project.around(Path.cwd()).find(name)
    stream_out(f"{line}\n".encode() for line in log_lines(folder, follows))
