"""`untildone replan-log`."""

import click

from untildone.cli.options import json_option, run_argument


@click.command("replan-log")
@run_argument
@json_option
def replan_log(name: str | None, as_json: bool) -> None:
    """Show how the agent changed the plan, and why."""
    from untildone.commands.tasks import show_replans

    show_replans(name, as_json)
