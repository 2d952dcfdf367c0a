"""`untildone schedule`."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from untildone.cli.options import OPTIONS, SectionedCommand, given, key_options
from untildone.cli.output import say
from untildone.errors import Invalid

# Where untildone and the agents keep their settings and logins. Never a key: a crontab is no place for one.
_CARRIED = "LANG XDG_CONFIG_HOME XDG_STATE_HOME XDG_DATA_HOME CLAUDE_CONFIG_DIR CODEX_HOME PI_CODING_AGENT_DIR"
_LONGEST_CRON_COMMAND = 998
_HOW_TO_USE = {
    "cron": "Add this line with `crontab -e`. cron mails you what the command prints, which on success is nothing.",
    "systemd": "Save the two files, then run: systemctl --user enable --now {name}.timer",
    "launchd": "Save this as ~/Library/LaunchAgents/{name}.plist, then run `launchctl load` on that file.",
}


@click.command(cls=SectionedCommand, context_settings={"allow_interspersed_args": False})
@click.option("--every", metavar="D", help="How often: 15m, 1h, 6h [default: 1h]")
@click.option("--at", metavar="HH:MM", help="Once a day, at this local time")
@click.option(
    "--format", "kind", type=click.Choice(list(_HOW_TO_USE)), default="cron", help="[default: cron]"
)
@key_options(*OPTIONS)
@click.argument("agent", nargs=-1, type=click.UNPROCESSED, metavar="-- AGENT [ARGS]...")
def schedule(
    agent: tuple[str, ...], every: str | None, at: str | None, kind: str, **options: Any
) -> None:
    """Print a job that repeats a `wrap` command in this folder. Write `schedule` where you would write `wrap`.

    \b
      untildone schedule --at 03:00 --verify 'make test' -- claude
      untildone schedule --every 6h --format systemd --contract CONTRACT.md -- codex
    """
    from untildone.commands.request import Request, resolve
    from untildone.store.folders import Project
    from untildone.system.process import own_module
    from untildone.views import schedules

    cwd, keys = Path.cwd(), given(options)
    times = schedules.read_times(_seconds(every), at)
    _, settings = resolve(
        Request(agent, cwd, keys.pop("contract", None), keys)
    )  # fail now, and not at night
    name = f"untildone-{Project(cwd).path.name[:-12].strip('-')}-{settings.lane}"
    argv = own_module("untildone", "wrap", "--quiet", *_as_typed(options), "--", *agent)
    log = str(Path.home() / f"Library/Logs/{name}.log")
    job = schedules.Schedule(name, str(cwd), _environment(), argv, log, *times)
    text = {"cron": schedules.cron, "systemd": schedules.systemd, "launchd": schedules.launchd}[
        kind
    ](job)
    say(text)
    say(_HOW_TO_USE[kind].format(name=name), sys.stderr)
    if kind == "cron" and len(text.encode()) > _LONGEST_CRON_COMMAND:
        say(
            "warning: some crons refuse a line this long. Use a contract file, or a shorter PATH.",
            sys.stderr,
        )
    if keys_left_out := sorted(
        name for name in os.environ if name.endswith(("_API_KEY", "_AUTH_TOKEN", "_BASE_URL"))
    ):
        say(
            f"warning: not in the job, so set them there if it needs them: {', '.join(keys_left_out)}",
            sys.stderr,
        )


def _seconds(every: str | None) -> float | None:
    from untildone.contract.values import BadValue, duration

    try:
        return None if every is None else duration(every)
    except BadValue as bad:
        raise Invalid(f"--every {bad.problem}.", bad.remedy) from None


def _as_typed(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        for each in value if isinstance(value, tuple) else [value]:
            if each is True:
                yield flag
            elif isinstance(each, str):
                yield from (flag, each)


def _environment() -> dict[str, str]:
    """The whole PATH, because the agent and the checks start programs of their own."""
    folders = dict.fromkeys(
        os.path.abspath(each) for each in os.get_exec_path() if each and os.path.isdir(each)
    )
    names = [*_CARRIED.split(), *(name for name in os.environ if name.startswith("UNTILDONE_"))]
    return {
        "PATH": os.pathsep.join(folders),
        **{name: os.environ[name] for name in names if os.environ.get(name)},
    }
