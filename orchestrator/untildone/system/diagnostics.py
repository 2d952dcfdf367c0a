"""The diagnostic log: what the supervisor did, for finding our own bugs."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from untildone.system.secrets import redact

if TYPE_CHECKING:
    import structlog

# structlog takes as long to import as a third of untildone, so the loop does not wait for it.
_writer = ThreadPoolExecutor(1, thread_name_prefix="diagnostics")


class _Appender:
    def __init__(self, path: Path) -> None:
        self._path = path

    def info(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(redact(line) + "\n")

    error = info


def log_soon(path: Path, message: str, **facts: object) -> None:
    """A log that cannot be written is no reason to stop a run."""
    _writer.submit(lambda: open_log(path).info(message, **facts))


def open_log(path: Path) -> "structlog.BoundLogger":
    """JSON lines. Tracebacks are plain, because rich ones print local variables, keys included."""
    import structlog

    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(),
        structlog.processors.JSONRenderer(),
    ]
    return structlog.BoundLogger(_Appender(path), processors, {})
