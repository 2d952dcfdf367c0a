"""One repeating command, written for cron, systemd or launchd. Each quotes in its own way."""

import plistlib
import re
import shlex
from collections.abc import Mapping, Sequence

from msgspec import Struct

from untildone.errors import Invalid

HOUR = 60  # minutes
DAY = 24 * HOUR


class Schedule(Struct, frozen=True):
    """A command, and when to run it."""

    name: str
    folder: str
    env: Mapping[str, str]
    argv: Sequence[str]
    log: str  # for launchd, which drops output otherwise
    every: int  # minutes; divides an hour or a day
    hour: int = 0  # of a daily job
    minute: int = 0


def cron(job: Schedule) -> str:
    """Return a crontab line."""
    if job.every < HOUR:
        times = f"*/{job.every} *"
    elif job.every == HOUR:
        times = f"{job.minute} *"
    elif job.every == DAY:
        times = f"{job.minute} {job.hour}"
    else:
        times = f"{job.minute} */{job.every // HOUR}"
    variables = " ".join(f"{name}={_quote_for_cron(value)}" for name, value in job.env.items())
    command = " ".join(map(_quote_for_cron, job.argv))
    return f"{times} * * * cd {_quote_for_cron(job.folder)} && {variables} {command}"


def systemd(job: Schedule) -> str:
    """Return a service and a timer, each after a comment with its file's name."""
    if job.every < HOUR:
        times = f"*:00/{job.every}"
    elif job.every == DAY:
        times = f"{job.hour:02}:{job.minute:02}"
    else:
        times = f"00/{job.every // HOUR}:00"
    # Through `env`, because systemd accepts no quote in a program's path or a working directory.
    argv = ["/usr/bin/env", f"--chdir={job.folder}", *job.argv]
    variables = [_quote_for_systemd(f"{name}={value}") for name, value in job.env.items()]
    lines = [
        f"# ~/.config/systemd/user/{job.name}.service",
        "[Unit]",
        f"Description={job.name}",
        "",
        "[Service]",
        "Type=oneshot",
        *(f"Environment={variable}" for variable in variables),
        "ExecStart=" + " ".join(_quote_for_systemd(word).replace("$", "$$") for word in argv),
        "SuccessExitStatus=75",
        "KillMode=mixed",
        "",
        f"# ~/.config/systemd/user/{job.name}.timer",
        "[Timer]",
        f"OnCalendar=*-*-* {times}:00",
        "Persistent=true",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    return "\n".join(lines)


def launchd(job: Schedule) -> str:
    """Return a property list."""
    if job.every > HOUR:
        hours = range(job.hour, 24, job.every // HOUR)
        times = [{"Hour": hour, "Minute": job.minute} for hour in hours]
    else:
        times = [{"Minute": minute} for minute in range(0, HOUR, job.every)]
    plist = {
        "Label": job.name,
        "WorkingDirectory": job.folder,
        "EnvironmentVariables": dict(job.env),
        "ProgramArguments": list(job.argv),
        "StartCalendarInterval": times,
        "StandardOutPath": job.log,
        "StandardErrorPath": job.log,
    }
    try:
        return plistlib.dumps(plist, sort_keys=False).decode().rstrip()
    except ValueError:
        remedy = "Move the text into a contract file."
        raise Invalid("A launchd job cannot hold control characters.", remedy) from None


FORMATS = {"cron": cron, "systemd": systemd, "launchd": launchd}


def _quote_for_cron(word: str) -> str:
    """Quote a word for cron, which ends a line at a bare % and may halve two backslashes."""
    if "\n" in word or "\r" in word:
        remedy = "Move the text into a contract file, or use --format systemd."
        raise Invalid(f"A crontab line cannot hold the line break in {word[:60]!r}.", remedy)
    pieces = filter(None, re.split(r"(%)|(?<=\\)(?=\\)", word))
    return "".join(r"\%" if piece == "%" else shlex.quote(piece) for piece in pieces) or "''"


def _quote_for_systemd(word: str) -> str:
    escaped = re.sub(r'[\\"]', r"\\\g<0>", word).replace("%", "%%")
    escaped = re.sub(r"[\x00-\x1f]", lambda control: f"\\x{ord(control[0]):02x}", escaped)
    return escaped if re.fullmatch(r"[\w/.:=,@+-]+", escaped) else f'"{escaped}"'
