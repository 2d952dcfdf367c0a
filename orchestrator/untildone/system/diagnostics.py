"""The diagnostic log: what the supervisor did, for finding our own bugs."""

from pathlib import Path

import structlog

from untildone.system.secrets import redact


class _Appender:
    def __init__(self, path: Path) -> None:
        self._path = path

    def info(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(redact(line) + "\n")

    error = info


def open_log(path: Path) -> structlog.BoundLogger:
    """JSON lines. Tracebacks are plain, because rich ones print local variables, keys included."""
    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(),
        structlog.processors.JSONRenderer(),
    ]
    return structlog.BoundLogger(_Appender(path), processors, {})
