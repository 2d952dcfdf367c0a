"""`untildone ask`."""

import click

from untildone.cli.options import run_with
from untildone.commands.console import say


@click.command()
@run_with("QUESTION")
def ask(words: tuple[str, ...]) -> None:
    """Ask the agent about a run, in a fresh context and a temporary copy. The run is untouched."""
    from untildone.commands.ask import ask_agent
    from untildone.commands.steering import find_run, split_off_run

    name, question = split_off_run(words)
    project, run = find_run(name)
    say(ask_agent(project, run, question))
