"""`untildone pause`, `stop` and `cancel`."""

from typing import Literal

from untildone.commands.console import say
from untildone.commands.steering import find_run, halt
from untildone.core.events import HaltAsked


def halt_run(name: str | None, how: Literal["pause", "stop", "cancel"]) -> None:
    """Ask a run to halt, and print its ending or what it will do."""
    project, run = find_run(name)
    ending = halt(project, run.folder, HaltAsked(how)).lifecycle.ending
    if ending:
        say(f"{run.folder.name}: {ending.outcome}: {ending.reason}. {ending.need}".strip())
    elif how == "pause":
        say(f"{run.folder.name} will pause after this turn.")
    else:
        say(f"{run.folder.name} will stop as soon as it can.")
