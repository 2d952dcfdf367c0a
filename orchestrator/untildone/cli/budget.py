"""`untildone budget`."""

import click

from untildone.cli.arguments import turn_count
from untildone.cli.options import run_with

_CONFIRM_ABOVE_TURNS = 500


@click.command()
@run_with("N")
@click.option("--yes", "-y", is_flag=True, help=f"Do not ask above {_CONFIRM_ABOVE_TURNS}")
def budget(words: tuple[str, ...], yes: bool) -> None:
    """Let the run take N turns in all."""
    from untildone.commands.budget import set_budget
    from untildone.commands.steering import find_run, split_off_run

    name, number = split_off_run(words)
    _, run = find_run(name)
    turns = turn_count("The budget", number, lowest=1)
    set_budget(run, turns, confirm=turns > _CONFIRM_ABOVE_TURNS and not yes)
