"""A run at a glance: the few words of `status`, kept in a file so that showing them needs no replay.

The file counts only while the journal has the size that it names, and is safe to delete. This module is on the path
of plain `status`, so it imports neither msgspec nor the core.
"""

import contextlib
import json
import os
import time
import zlib

from untildone.store.folders import RunFolder

SEPARATOR = " · "
AWAITS_THE_AGENT = "waiting for the agent to stop"
_FILE = "glance"


class Glance:
    """Every text in it is ready to print."""

    def __init__(
        self, size: int, outcome: str, place: str, news: str, until: float, activity: dict[str, str]
    ) -> None:
        self.size = size  # of the journal
        self.outcome = outcome  # "" until the run ends
        self.place = place  # turn, task and phase
        self.news = news
        self.until = until  # the end of a wait, or 0
        self.activity = activity  # by worker; "" is the run itself

    @classmethod
    def load(cls, folder: RunFolder) -> "Glance | None":
        with contextlib.suppress(OSError, ValueError, TypeError):
            checksum, _, body = (
                (folder.path / _FILE).read_bytes().partition(b"\n")[0].partition(b" ")
            )
            if int(checksum) == zlib.crc32(body):
                glance = cls(**json.loads(body))
                return glance if glance.size == folder.journal.stat().st_size else None
        return None

    def save(self, folder: RunFolder) -> None:
        """In place, since a rename costs a disk flush on some file systems. The checksum shows a torn read."""
        body = json.dumps(vars(self)).encode()
        with contextlib.suppress(OSError):
            descriptor = os.open(folder.path / _FILE, os.O_WRONLY | os.O_CREAT, 0o600)
            with open(descriptor, "wb", buffering=0) as file:
                file.write(b"%d %s\n" % (zlib.crc32(body), body))

    def condition(self, folder: RunFolder, is_live: bool) -> str:
        if self.outcome or is_live:
            return self.outcome or ("waiting" if self.until else "running")
        return "waiting" if folder.is_hook else "crashed"

    def line(self, folder: RunFolder, is_live: bool) -> str:
        condition, news = self.condition(folder, is_live), self.news
        if condition == "waiting" and not is_live:
            condition = AWAITS_THE_AGENT
        elif condition == "waiting":
            condition += f" {countdown(self.until)}"
        elif condition == "crashed":
            news = "the same command, or `untildone resume`, goes on"
        return SEPARATOR.join(filter(None, (folder.name, condition, self.place, news)))


def glance_at(folder: RunFolder) -> tuple[Glance, bool]:
    """The glance, and whether the run is live. Asked twice, so that a run that just ends is not called crashed."""
    was_live = folder.is_live()
    if (glance := Glance.load(folder)) is None:
        from untildone.views.headline import replayed_glance

        glance = replayed_glance(folder)
    return glance, was_live or folder.is_live()


def status_line(folder: RunFolder) -> str:
    glance, is_live = glance_at(folder)
    return glance.line(folder, is_live)


def countdown(until: float) -> str:
    """`1:02:03 (until 04:50)`."""
    minutes, second = divmod(max(0, round(until - time.time())), 60)
    hours, minute = divmod(minutes, 60)
    left = f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
    return f"{left} (until {time.strftime('%a %H:%M' if hours >= 24 else '%H:%M', time.localtime(until))})"
