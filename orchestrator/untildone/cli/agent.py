"""`untildone agent …`: what an agent can tell the supervisor from inside a turn."""

import click

from untildone.cli.output import say
from untildone.errors import Invalid
from untildone.system.talkback import ask_supervisor


@click.group()
def agent() -> None:
    """Talk back to the supervisor from inside a turn."""


@agent.command(context_settings={"ignore_unknown_options": True})
@click.argument("text", nargs=-1, required=True)
def note(text: tuple[str, ...]) -> None:
    """Leave a note that later turns will see."""
    _send(kind="note", text=" ".join(text))


@agent.command(context_settings={"ignore_unknown_options": True})
@click.argument("reason", nargs=-1, required=True)
def block(reason: tuple[str, ...]) -> None:
    """Give up, with the one question that the user must answer."""
    _send(kind="block", text=" ".join(reason))


def _send(**request: object) -> None:
    accepted, message = ask_supervisor(request)
    if not accepted:
        raise Invalid(message)
    say(message)
