"""`untildone schedule`."""

from collections.abc import Mapping
from typing import Any

import click

from untildone.cli.options import OPTIONS, SectionedCommand, given, key_options

_FORMATS = ("cron", "systemd", "launchd")


@click.command(cls=SectionedCommand, context_settings={"allow_interspersed_args": False})
@click.option("--every", metavar="D", help="How often: 15m, 1h, 6h [default: 1h]")
@click.option("--at", metavar="HH:MM", help="Once a day, at this local time")
@click.option(
    "--format", "kind", type=click.Choice(_FORMATS), default="cron", help="[default: cron]"
)
@click.option("--label", metavar="NAME", help="Repeat `queue` for this label, and not `wrap`")
@key_options(*OPTIONS)
@click.argument("agent", nargs=-1, type=click.UNPROCESSED, metavar="-- AGENT [ARGS]...")
def schedule(
    agent: tuple[str, ...],
    every: str | None,
    at: str | None,
    kind: str,
    label: str | None,
    **options: Any,
) -> None:
    """Print a job that repeats a `wrap` or `queue` command in this folder.

    Write `schedule` where you would write `wrap` or `queue`.

    \b
      untildone schedule --at 03:00 --verify 'make test' -- claude
      untildone schedule --every 6h --format systemd --contract CONTRACT.md -- codex
      untildone schedule --every 30m --label agent --verify 'make test' -- claude
    """
    from untildone.commands.schedule import print_schedule

    print_schedule(
        agent, given(options), _as_typed(options), every=every, at=at, kind=kind, label=label
    )


def _as_typed(options: Mapping[str, Any]) -> list[str]:
    """Turn parsed options back into arguments."""
    arguments = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        values = value if isinstance(value, tuple) else (value,)
        for each in values:
            if each is True:
                arguments.append(flag)
            elif isinstance(each, str):
                arguments += [flag, each]
            elif isinstance(each, dict):  # a service with its readiness check
                arguments += [flag, each["run"]]
                arguments += ["--ready", each["ready"]] if "ready" in each else []
    return arguments
