"""`untildone schedule`: printing a job that repeats a `wrap` command."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from untildone.commands.console import say
from untildone.commands.request import resolve
from untildone.commands.supervise import request_from
from untildone.contract.values import BadValue, duration
from untildone.errors import Invalid
from untildone.store.folders import Project
from untildone.system.process import own_module
from untildone.views.terminal.schedule import DAY, FORMATS, HOUR, Schedule

# Where untildone and the agents keep settings and logins. Never a key: a crontab is not secret.
_COPIED_VARIABLES = (
    "LANG",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "PI_CODING_AGENT_DIR",
)
_CREDENTIAL_SUFFIXES = ("_API_KEY", "_AUTH_TOKEN", "_BASE_URL")
_LONGEST_CRON_COMMAND = 998
_HOW_TO_USE = {
    "cron": "Add this line with `crontab -e`. "
    "cron mails you what the command prints, which on success is nothing.",
    "systemd": "Save the two files, then run: systemctl --user enable --now {name}.timer",
    "launchd": "Save this as ~/Library/LaunchAgents/{name}.plist, "
    "then run `launchctl load` on that file.",
}


def print_schedule(
    agent: Sequence[str],
    options: Mapping[str, Any],
    flags: Sequence[str],
    *,
    every: str | None,
    at: str | None,
    kind: str,
) -> None:
    """Print the job on stdout, and advice on stderr. `flags` are `options` as they were typed."""
    cwd = Path.cwd()
    times = _times(every, at)
    _, settings = resolve(request_from(agent, cwd, options))  # fail now, and not at night
    name = f"untildone-{Project(cwd).path.name[:-12].strip('-')}-{settings.lane}"
    argv = own_module("untildone", "wrap", "--quiet", *flags, "--", *agent)
    log = str(Path.home() / f"Library/Logs/{name}.log")
    text = FORMATS[kind](Schedule(name, str(cwd), _environment(), argv, log, *times))
    say(text)
    say(_HOW_TO_USE[kind].format(name=name), sys.stderr)
    if kind == "cron" and len(text.encode()) > _LONGEST_CRON_COMMAND:
        advice = "Use a contract file, or a shorter PATH."
        say(f"warning: some crons refuse a line this long. {advice}", sys.stderr)
    left_out = ", ".join(sorted(each for each in os.environ if each.endswith(_CREDENTIAL_SUFFIXES)))
    if left_out:
        say(f"warning: not in the job, so set them there if it needs them: {left_out}", sys.stderr)


def _times(every: str | None, at: str | None) -> tuple[int, int, int]:
    """Return the interval in minutes, and the hour and minute of a daily job."""
    try:
        minutes = None if every is None else duration(every) / 60
    except BadValue as bad:
        raise Invalid(f"--every {bad.problem}.", bad.remedy) from None
    if at is not None:
        if minutes not in (None, DAY):
            cause = "--at is for a daily job, and --every asks for another interval."
            raise Invalid(cause, "Keep one of them.")
        time = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", at.strip())
        if not time:
            raise Invalid(f"--at cannot be {at[:40]!r}.", "Write a 24-hour time, such as 03:30.")
        return DAY, int(time[1]), int(time[2])
    # cron starts counting again each hour and each day, so other intervals would be uneven.
    minutes = minutes or HOUR
    divides_an_hour = minutes % 1 == 0 and HOUR % minutes == 0
    divides_a_day = minutes % HOUR == 0 and DAY % minutes == 0
    if not (divides_an_hour or divides_a_day):
        cause = "--every must divide an hour into minutes or a day into hours."
        raise Invalid(cause, "Try 15m, 1h, 6h or 24h.")
    return int(minutes), 0, 0


def _environment() -> dict[str, str]:
    """Return the job's variables. All of PATH is kept, for what the agent and the checks start."""
    folders = [os.path.abspath(each) for each in os.get_exec_path() if each and os.path.isdir(each)]
    environment = {"PATH": os.pathsep.join(dict.fromkeys(folders))}
    our_own = [name for name in os.environ if name.startswith("UNTILDONE_")]
    for name in (*_COPIED_VARIABLES, *our_own):
        if value := os.environ.get(name):
            environment[name] = value
    return environment
