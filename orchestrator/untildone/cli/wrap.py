"""`untildone wrap`."""

from typing import Any

import click

from untildone.cli.options import (
    OPTIONS,
    SectionedCommand,
    given,
    json_option,
    key_options,
    quiet_option,
)


@click.command(
    cls=SectionedCommand,
    leading=("--verify", "--goal", "--max-cost", "--branch", "--isolate", "--dry-run"),
    context_settings={"allow_interspersed_args": False},
)
@key_options(*OPTIONS)
@click.option("--fresh", is_flag=True, help="Start a new run even if this command has one")
@click.option(
    "--dry-run", is_flag=True, help="Show the contract, the command and the first prompt, and stop"
)
@json_option
@quiet_option
@click.argument("agent", nargs=-1, type=click.UNPROCESSED, metavar="-- AGENT [ARGS]...")
def wrap(
    agent: tuple[str, ...], fresh: bool, dry_run: bool, as_json: bool, quiet: bool, **options: Any
) -> int:
    """Run an agent again and again until the work is proved, or more turns cannot help.

    \b
      untildone wrap --verify 'pytest -q' -- claude "fix the failing tests"
      untildone wrap --contract CONTRACT.md --judge anthropic/claude-sonnet-4-5 -- pi
      untildone wrap --goal 'make it build' --verify make --judge none -- ./any-agent
    """
    keys = given(options)
    if dry_run:
        from untildone.commands.show_dry_run import show_dry_run

        show_dry_run(agent, keys, as_json)
        return 0
    from untildone.commands.foreground import wrap_in_foreground

    return wrap_in_foreground(agent, keys, as_json=as_json, quiet=quiet, fresh=fresh)
