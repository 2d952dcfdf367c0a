"""`untildone hook`."""

import sys
from typing import Any

import click

from untildone.cli.options import SectionedCommand, given, key_options
from untildone.commands.console import say

_AGENTS = ("claude", "codex", "pi")
_folder_option = click.option(
    "--dir", "folder", metavar="DIR", default=".", help="Where the hook was installed"
)


class _CalledByAgent(click.Command):
    """Exits 1 on bad usage. To an agent, exit 2 means "block", which would hold it for ever."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            remedy = "Options belong to `untildone hook install`."
            say(f"untildone: {error.format_message()} {remedy}", sys.stderr)
            ctx.exit(1)


@click.group()
def hook() -> None:
    """Use the gate as the agent's own stop hook, while you work inside the agent.

    \b
      untildone hook install claude --verify 'pytest -q'
      untildone hook uninstall claude
    """


@hook.command(cls=SectionedCommand)
@click.argument("agent", type=click.Choice(_AGENTS))
@key_options("What to prove", "Budgets", "The gate")
def install(agent: str, **options: Any) -> None:
    """Lock the contract, take the baseline, and add the hook to the agent's settings here."""
    from untildone.commands.stop_hook.install import install_hook

    install_hook(agent, given(options))


@hook.command()
@click.argument("agent", type=click.Choice(_AGENTS))
def uninstall(agent: str) -> None:
    """Take the hook out of the agent's settings. Its runs are kept."""
    from untildone.commands.stop_hook.install import uninstall_hook

    uninstall_hook(agent)


@hook.command(cls=_CalledByAgent)
@click.argument("agent", type=click.Choice(_AGENTS), required=False)
@_folder_option
def start(agent: str | None, folder: str) -> None:
    """Called by the agent when you send a prompt, with the event as JSON on stdin."""
    from untildone.commands.stop_hook.protocol import answer_hook

    answer_hook("start", [agent] if agent else _AGENTS, folder)


@hook.command(cls=_CalledByAgent)
@click.argument("agent", type=click.Choice(_AGENTS), required=False)
@_folder_option
def stop(agent: str | None, folder: str) -> None:
    """Called by the agent when it wants to stop, with the event as JSON on stdin.

    Blocks the stop while work remains.
    """
    from untildone.commands.stop_hook.protocol import answer_hook

    answer_hook("stop", [agent] if agent else _AGENTS, folder)
