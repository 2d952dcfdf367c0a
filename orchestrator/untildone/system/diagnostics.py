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

_queue: deque[tuple[Path, str, dict[str, object]]] = deque()
_flush_lock = threading.Lock()


class _RedactingLogger:
    """The logger behind structlog: it appends each line to a file, without secrets."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def info(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(redact(line) + "\n")

    error = info


def open_log(path: Path) -> "structlog.BoundLogger":
    """Return a logger that appends JSON lines to `path`."""
    import structlog

    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        # Plain tracebacks, because rich ones print local variables, including keys.
        structlog.processors.ExceptionRenderer(),
        structlog.processors.JSONRenderer(),
    ]
    return structlog.BoundLogger(_RedactingLogger(path), processors, {})


def log_soon(path: Path, message: str, **facts: object) -> None:
    """Queue a line for `flush`. structlog is slow to import, so we flush while an agent works."""
    _queue.append((path, message, {"at": time.time(), **facts}))


@atexit.register
def flush() -> None:
    """Write the queued lines. A log that cannot be written never stops a run."""
    # An import can fail during an upgrade. The lines then wait for the next call.
    with _flush_lock, contextlib.suppress(ImportError):
        while _queue:
            path, message, facts = _queue[0]
            with contextlib.suppress(OSError):
                open_log(path).info(message, **facts)
            _queue.popleft()
