"""`untildone bughunt`."""

from typing import Any

import click

from untildone.cli.options import SectionedCommand, given, json_option, key_options, quiet_option


@click.command(cls=SectionedCommand, context_settings={"allow_interspersed_args": False})
@click.option(
    "--goal",
    metavar="TEXT",
    help="Where to look, and for what [default: the agent's prompt, or everywhere]",
)
@key_options("Budgets", "Isolation")
@click.option("--lane", metavar="NAME", help="A named loop with its own runs [default: main]")
@click.option(
    "--worktree", is_flag=True, help="Hunt in a copy of the tree, so that you can keep editing"
)
@click.option("--fresh", is_flag=True, help="Start a new hunt even if this command has one")
@json_option
@quiet_option
@click.argument("agent", nargs=-1, type=click.UNPROCESSED, metavar="-- AGENT [ARGS]...")
def bughunt(agent: tuple[str, ...], fresh: bool, as_json: bool, quiet: bool, **options: Any) -> int:
    """Find bugs with three fresh, read-only roles: a finder, an adversary and a referee.

    The confirmed bugs come out as a checklist, which a second run can fix:

    \b
      untildone bughunt --goal 'data loss in src/sync' -- claude
      untildone wrap --checklist .bug_checklist.md --verify 'pytest -q' -- claude
    """
    from untildone.commands.foreground import wrap_in_foreground

    keys = {**given(options), "mode": "bughunt", "judge": "none", "session": "fresh"}
    return wrap_in_foreground(agent, keys, as_json=as_json, quiet=quiet, fresh=fresh)
