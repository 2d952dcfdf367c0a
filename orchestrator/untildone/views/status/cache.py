"""The words of the status line, as they are cached in a file so that `status` needs no replay.

The file is valid only while the journal has the size that it names, and is safe to delete.
`commands/status_cache.py` writes it. Plain `status` imports this module, so it must import neither
msgspec nor the core.
"""

import contextlib
import json
import time
import zlib

from untildone.store.folders import RunFolder

CACHE_FILE = "glance"
SEPARATOR = " · "
WAITING_FOR_THE_AGENT = "waiting for the agent to stop"


class CachedStatus:
    """The parts of a status line, each ready to print. The attributes are the file's JSON keys."""

    def __init__(
        self, size: int, outcome: str, place: str, news: str, until: float, activity: dict[str, str]
    ) -> None:
        self.size = size  # of the journal
        self.outcome = outcome  # "" until the run ends
        self.place = place  # turn, task and phase
        self.news = news  # the latest result
        self.until = until  # the end of a wait, or 0
        self.activity = activity  # by worker; "" is the run itself

    @classmethod
    def load(cls, folder: RunFolder) -> "CachedStatus | None":
        """Return the cached status, unless it is missing, half written or out of date."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            first_line = (folder.path / CACHE_FILE).read_bytes().partition(b"\n")[0]
            checksum, _, body = first_line.partition(b" ")
            if int(checksum) == zlib.crc32(body):
                status = cls(**json.loads(body))
                if status.size == folder.journal.stat().st_size:
                    return status
        return None

    def to_bytes(self) -> bytes:
        """Return the file's content. Its checksum lets a reader detect a half-written file."""
        body = json.dumps(vars(self)).encode()
        return b"%d %s\n" % (zlib.crc32(body), body)

    def condition(self, folder: RunFolder, is_live: bool) -> str:
        """Return the outcome, or else running, waiting or crashed."""
        if self.outcome:
            return self.outcome
        if is_live:
            return "waiting" if self.until else "running"
        return "waiting" if folder.is_hook else "crashed"

    def line(self, folder: RunFolder, is_live: bool) -> str:
        """Return the line that `status` prints."""
        condition = self.condition(folder, is_live)
        news = self.news
        if condition == "waiting":
            condition = f"waiting {countdown(self.until)}" if is_live else WAITING_FOR_THE_AGENT
        elif condition == "crashed":
            news = "the same command, or `untildone resume`, continues it"
        return SEPARATOR.join(filter(None, (folder.name, condition, self.place, news)))


def countdown(until: float) -> str:
    """Return the time left, as `1:02:03 (until 04:50)`."""
    minutes, second = divmod(max(0, round(until - time.time())), 60)
    hours, minute = divmod(minutes, 60)
    left = f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
    end = time.strftime("%a %H:%M" if hours >= 24 else "%H:%M", time.localtime(until))
    return f"{left} (until {end})"
