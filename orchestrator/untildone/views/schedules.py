"""One repeating command, written for cron, systemd and launchd. Each has its own rules of quoting."""

import plistlib
import re
import shlex
from collections.abc import Mapping, Sequence

from msgspec import Struct

from untildone.errors import Invalid

_HOUR, _DAY = 60, 24 * 60


class Schedule(Struct, frozen=True):
    name: str
    folder: str
    env: Mapping[str, str]
    argv: Sequence[str]
    log: str  # for launchd, which drops output otherwise
    every: int  # minutes; divides an hour or a day
    hour: int = 0  # of a daily job
    minute: int = 0


def read_times(every_seconds: float | None, at: str | None) -> tuple[int, int, int]:
    """`every`, `hour` and `minute`. Only even intervals, because cron starts counting anew each hour and day."""
    if at is not None:
        if every_seconds not in (None, _DAY * 60):
            raise Invalid(
                "--at is for a daily job, and --every asks for another interval.",
                "Keep one of them.",
            )
        if not (time := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", at.strip())):
            raise Invalid(f"--at cannot be {at[:40]!r}.", "Write a 24-hour time, such as 03:30.")
        return _DAY, int(time[1]), int(time[2])
    minutes = (every_seconds or _HOUR * 60) / 60
    if minutes % 1 or (_HOUR % minutes and (minutes % _HOUR or _DAY % minutes)):
        raise Invalid(
            "--every must divide an hour into minutes or a day into hours.",
            "Try 15m, 1h, 6h or 24h.",
        )
    return int(minutes), 0, 0


def cron(job: Schedule) -> str:
    variables = " ".join(f"{name}={_for_cron(value)}" for name, value in job.env.items())
    command = " ".join(map(_for_cron, job.argv))
    if job.every < _HOUR:
        times = f"*/{job.every} *"
    else:
        times = f"{job.minute} " + {_HOUR: "*", _DAY: str(job.hour)}.get(
            job.every, f"*/{job.every // _HOUR}"
        )
    return f"{times} * * * cd {_for_cron(job.folder)} && {variables} {command}"


def _for_cron(word: str) -> str:
    """cron takes a bare % for a line end, and some crons halve two backslashes. This reads the same with or without."""
    if "\n" in word or "\r" in word:
        remedy = "Move the text into a contract file, or use --format systemd."
        raise Invalid(f"A crontab line cannot hold the line break in {word[:60]!r}.", remedy)
    pieces = filter(None, re.split(r"(%)|(?<=\\)(?=\\)", word))
    return "".join(r"\%" if piece == "%" else shlex.quote(piece) for piece in pieces) or "''"


def systemd(job: Schedule) -> str:
    if job.every < _HOUR:
        times = f"*:00/{job.every}"
    else:
        times = (
            f"{job.hour:02}:{job.minute:02}" if job.every == _DAY else f"00/{job.every // _HOUR}:00"
        )
    # Through `env`, because systemd refuses a program whose path has a quote, and `cd`s to no quoted folder.
    argv = ["/usr/bin/env", f"--chdir={job.folder}", *job.argv]
    lines = [
        f"# ~/.config/systemd/user/{job.name}.service",
        "[Unit]",
        f"Description={job.name}",
        "",
        "[Service]",
        "Type=oneshot",
        *(f"Environment={_for_systemd(f'{name}={value}')}" for name, value in job.env.items()),
        "ExecStart=" + " ".join(_for_systemd(word).replace("$", "$$") for word in argv),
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


def _for_systemd(word: str) -> str:
    escaped = re.sub(r'[\\"]', r"\\\g<0>", word).replace("%", "%%")
    escaped = re.sub(r"[\x00-\x1f]", lambda control: f"\\x{ord(control[0]):02x}", escaped)
    return escaped if re.fullmatch(r"[\w/.:=,@+-]+", escaped) else f'"{escaped}"'


def launchd(job: Schedule) -> str:
    times: list[dict[str, int]] = [{"Minute": minute} for minute in range(0, _HOUR, job.every)]
    if job.every > _HOUR:
        times = [
            {"Hour": hour, "Minute": job.minute} for hour in range(job.hour, 24, job.every // _HOUR)
        ]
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
        raise Invalid(
            "A launchd job cannot hold control characters.", "Move the text into a contract file."
        ) from None
