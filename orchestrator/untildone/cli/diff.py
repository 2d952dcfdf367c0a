"""`untildone diff`."""

import sys
from pathlib import Path

import click

from untildone.commands.console import stream_out
from untildone.errors import Invalid

_LONGEST_TURN_DIGITS = 7  # a longer number is the start of a run's id


@click.command()
@click.argument("words", nargs=-1, metavar="[TURN] [LANE[/RUN]]")
@click.option("--stat", is_flag=True, help="Only the files and the size of their changes")
@click.option(
    "--raw",
    is_flag=True,
    help="The exact patch, for `git apply`: binary files too, and nothing redacted",
)
@click.option("--worker", metavar="NAME", help="Only this worker's unmerged work")
def diff(words: tuple[str, ...], stat: bool, raw: bool, worker: str | None) -> None:
    """Show what the run changed, or one turn of it, even if that turn was reverted or undone.

    \b
      untildone diff
      untildone diff 3 --raw | git apply
    """
    from untildone.store.folders import Project
    from untildone.views.terminal.diff import diff_output
    from untildone.views.terminal.style import Style

    turn = None
    names = []
    for word in words:
        if turn is None and word.isdecimal() and len(word) <= _LONGEST_TURN_DIGITS:
            turn = int(word)
        else:
            names.append(word)
    if len(names) > 1 or (turn is not None and worker):
        raise Invalid(
            "`diff` takes one turn or worker, and one run, at most.",
            "For example: `untildone diff 3 main`.",
        )
    folder = Project.around(Path.cwd()).find(names[0] if names else None)
    stream_out(diff_output(folder, turn, worker, stat=stat, raw=raw, style=Style(sys.stdout)))
