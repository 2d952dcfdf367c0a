"""`untildone ask`."""

import click

from untildone.cli.options import run_with
from untildone.cli.output import say


@click.command()
@run_with("QUESTION")
def ask(words: tuple[str, ...]) -> None:
    """Ask the agent about a run, in a fresh context and a throwaway copy. The run is left untouched."""
    from untildone.commands import ask
    from untildone.commands.steering import find_run, split_off_run

    name, question = split_off_run(words)
    say(ask.ask(*find_run(name), question))
