"""Images for a page that loads nothing."""

import base64
import contextlib
from pathlib import Path

from untildone.agents.images import kind_of

_MOST_BYTES = 12_000_000


class EmbeddedImages:
    """Turns the images of one run into data URLs, each once, until the page has enough."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder
        self._room = _MOST_BYTES
        self._shown: set[str] = set()

    def is_shown(self, path: str) -> bool:
        return path in self._shown

    def url(self, path: str) -> str:
        """Return an image's URL, or "" if it is gone or does not fit."""
        # From the run's id on, since the state folder may have moved.
        file = self._folder / path.rpartition(f"/{self._folder.name}/")[2]
        with contextlib.suppress(OSError):
            if file.stat().st_size <= self._room and (kind := kind_of(data := file.read_bytes())):
                self._room -= len(data)
                self._shown.add(path)
                return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
        return ""
