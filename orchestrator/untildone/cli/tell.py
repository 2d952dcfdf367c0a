"""`untildone tell`."""

import click

from untildone.cli.options import run_with


@click.command()
@run_with("TEXT")
def tell(words: tuple[str, ...]) -> None:
    """Put TEXT into the next prompts, with your authority.

    It also answers a blocked or stalled run.
    """
    from untildone.commands.steering import find_run, split_off_run
    from untildone.commands.tell import tell_agent

    name, text = split_off_run(words)
    _, run = find_run(name)
    tell_agent(run, text)
