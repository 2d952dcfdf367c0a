"""`untildone tell`."""

import click

from untildone.cli.options import run_with


@click.command(context_settings={"ignore_unknown_options": True})
@run_with("TEXT")
def tell(words: tuple[str, ...]) -> None:
    """Put TEXT into the next prompts, with your authority.

    It also answers a blocked or stalled run.
    """
    from untildone.commands.steering import find_run, split_message
    from untildone.commands.tell import tell_agent

    name, text = split_message(words)
    _, run = find_run(name)
    tell_agent(run, text)
