"""The diagnostic log: what the supervisor did, for finding our own bugs."""

import atexit
import contextlib
import threading
import time
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from untildone.system.secrets import redact

if TYPE_CHECKING:
    import structlog

_waiting: deque[tuple[Path, str, dict[str, object]]] = deque()
_writing = threading.Lock()


class _Appender:
    def __init__(self, path: Path) -> None:
        self._path = path

    def info(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(redact(line) + "\n")

    error = info


def open_log(path: Path) -> "structlog.BoundLogger":
    """JSON lines. Tracebacks are plain, because rich ones print local variables, keys included."""
    import structlog

    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.ExceptionRenderer(),
        structlog.processors.JSONRenderer(),
    ]
    return structlog.BoundLogger(_Appender(path), processors, {})


def log_soon(path: Path, message: str, **facts: object) -> None:
    """structlog is slow to import, so lines wait for `flush`, which is called while an agent is at work."""
    _waiting.append((path, message, {"at": time.time(), **facts}))


@atexit.register
def flush() -> None:
    with (
        _writing,
        contextlib.suppress(ImportError),
    ):  # as during an upgrade; the lines wait for the next call
        while _waiting:
            path, message, facts = _waiting[0]
            with contextlib.suppress(
                OSError
            ):  # a log that cannot be written is no reason to stop a run
                open_log(path).info(message, **facts)
            _waiting.popleft()
