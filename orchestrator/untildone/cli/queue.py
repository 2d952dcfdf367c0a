"""`untildone queue`."""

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

# Where a pass gives an option of `wrap` another meaning.
_HELP = {
    "--jobs": "Issues at once [default: 1]",
    "--issue": "Only this issue, if it has the label",
    "--max-cost": "Estimated dollars for the whole pass, the judge's included",
    "--max-tokens": "Tokens for the whole pass, the judge's included",
    "--max-time": "For the whole pass: 90s, 30m, 2h [default: 8h]",
    "--max-iterations": "Agent turns for each issue, and for each round [default: 20]",
}
_HIDDEN = ("--branch", "--lane", "--goal", "--commit", "--pr", "--worktree")


@click.command(
    cls=SectionedCommand,
    leading=("--label", "--verify", "--max-cost", "--jobs", "--isolate", "--list"),
    context_settings={"allow_interspersed_args": False},
)
@click.option("--label", required=True, metavar="NAME", help="The label that hands an issue over")
@click.option("--list", "only_lists", is_flag=True, help="Show what a pass would take up, and stop")
@key_options(*OPTIONS)
@json_option
@quiet_option
@click.argument("agent", nargs=-1, type=click.UNPROCESSED, metavar="-- AGENT [ARGS]...")
def queue(
    agent: tuple[str, ...], label: str, only_lists: bool, as_json: bool, quiet: bool, **options: Any
) -> int:
    """Turn labelled issues into proved pull requests, and do what those are owed. One pass.

    \b
      untildone queue --label agent --verify 'make test' --max-cost 20 -- claude
      untildone queue --label agent --list
    """
    from untildone.commands.queue.run import run_queue

    keys = given(options)
    return run_queue(agent, label, keys, only_lists=only_lists, as_json=as_json, quiet=quiet)


for _option in queue.params:
    if isinstance(_option, click.Option):
        _option.help = _HELP.get(_option.opts[0], _option.help)
        _option.hidden = _option.opts[0] in _HIDDEN
