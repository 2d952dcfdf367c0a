"""`untildone demo`."""

import click

from untildone.cli.options import json_option, quiet_option


@click.command()
@json_option
@quiet_option
def demo(as_json: bool, quiet: bool) -> int:
    """Watch the real loop refuse a false claim and a skipped test.

    The agent and the judge are scripted.
    """
    from untildone.commands.demo import run_demo

    return run_demo(as_json=as_json, quiet=quiet)
