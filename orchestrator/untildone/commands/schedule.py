"""`untildone schedule`: printing a job that repeats a `wrap` or `queue` command."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from untildone.agents.registry import identify
from untildone.commands.console import say
from untildone.commands.job_environment import job_environment, missing_login
from untildone.commands.request import request_from, resolve
from untildone.contract.keys import convert
from untildone.contract.model import Settings
from untildone.contract.values import BadValue, duration
from untildone.errors import Invalid
from untildone.forge.connect import TOKEN_VARIABLES, locate
from untildone.store.folders import Project
from untildone.system.paths import config_dir
from untildone.system.process import own_module
from untildone.system.secrets import redact
from untildone.system.text import one_line
from untildone.views.terminal.schedule import DAY, FORMATS, HOUR, Schedule

# Every scheduler can start this, so the file has one syntax: the shell's.
_WITH_SECRETS = ("/bin/sh", "-ac", '[ ! -e "$0" ] || . "$0"; exec "$@"')
_LONGEST_CRON_COMMAND = 998
_HOW_TO_USE = {
    "cron": "Add this line with `crontab -e`. "
    "cron mails you what the command prints, which on success is nothing.",
    "systemd": "Save the two files, then run: systemctl --user enable --now {name}.timer",
    "launchd": "Save this as ~/Library/LaunchAgents/{name}.plist, "
    "then run `launchctl load` on that file.",
}
_HOW_TO_ADD = (
    "To give the job a variable, write NAME='value' in {file}, and run `chmod 600` on that file."
)


def print_schedule(
    agent: Sequence[str],
    options: Mapping[str, Any],
    flags: Sequence[str],
    *,
    every: str | None,
    at: str | None,
    kind: str,
    label: str | None = None,
) -> None:
    """Print the job on stdout, and advice on stderr. `flags` are `options` as they were typed.

    With `label` the job is a pass of `queue`.
    """
    cwd = Path.cwd()
    times = _times(every, at)
    command = ["wrap"] if label is None else ["queue", "--label", label]
    if label is not None:
        options = _options_for_an_issue(label, options)
    contract, settings = resolve(request_from(agent, cwd, options))  # fail now, and not at night
    job = settings.lane if label is None else re.sub(r"\W+", "-", f"queue-{label}", flags=re.ASCII)
    name = f"untildone-{Project(cwd).path.name[:-12].strip('-')}-{job}"
    secrets, environment = config_dir() / "schedule.env", job_environment()
    lacks = _lacks(environment.withheld, agent, kind) + _secrets_shown([*flags, *agent])
    if settings.pr or contract.issue:
        lacks += _lacks_for_forge(cwd, settings, environment.withheld)
    argv = own_module("untildone", *command, "--quiet", *flags, "--", *agent)
    if lacks or secrets.exists():
        argv = [*_WITH_SECRETS, str(secrets), *argv]
    log = str(Path.home() / f"Library/Logs/{name}.log")
    text = FORMATS[kind](Schedule(name, str(cwd), environment.carried, argv, log, *times))
    say(text)
    say(_HOW_TO_USE[kind].format(name=name), sys.stderr)
    if kind == "cron" and len(text.encode()) > _LONGEST_CRON_COMMAND:
        advice = "Use a contract file, or a shorter PATH."
        say(f"warning: some crons refuse a line this long. {advice}", sys.stderr)
    for lack in lacks:
        say(f"warning: {lack}.", sys.stderr)
    if lacks:
        say(_HOW_TO_ADD.format(file=secrets), sys.stderr)


def _options_for_an_issue(label: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of a pass as each issue's run would have them."""
    from untildone.commands.queue.run import refuse_misuse

    refuse_misuse(label, options)
    keys = {"issue": "any", "pr": True, **options}
    convert({"jobs": keys.pop("jobs", 1)})  # it counts issues here, and is checked alone
    return keys


def _lacks_for_forge(cwd: Path, settings: Settings, withheld: Sequence[str]) -> list[str]:
    """Refuse a folder with no forge. Return a warning, unless another will name the token."""
    site = locate(cwd, settings.forge_url or "").site
    if set(withheld).intersection(TOKEN_VARIABLES):
        return []
    return [
        f"the job needs a token for {site}, in GH_TOKEN, GH_ENTERPRISE_TOKEN or GITEA_TOKEN. "
        "A login of gh serves only if the job can open its keyring"
    ]


def _secrets_shown(words: Sequence[str]) -> list[str]:
    """Return a warning for each of the user's arguments that would put a secret in the job."""
    return [
        f"the job shows the secret in {one_line(redact(word), 120)!r}. "
        "Make it a variable: a command in single quotes can use $NAME"
        for word in words
        if redact(word) != word
    ]


def _lacks(withheld: Sequence[str], agent: Sequence[str], kind: str) -> list[str]:
    """Return what the job may need and does not have."""
    lacks = [missing_login(identify(agent).name, kind)]
    if withheld:
        lacks.append(f"left out of the job, because they may hold secrets: {', '.join(withheld)}")
    return list(filter(None, lacks))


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
