"""Printing to stdout and stderr. A reader that has gone away changes no exit code."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from untildone.system.text import plain

if TYPE_CHECKING:
    from untildone.views.result import Result


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line, to stdout unless another stream is given."""
    stream = stream or sys.stdout
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        if error.errno == errno.ENOSPC and stream is sys.stdout:
            discard_output(stream)
            raise  # a report that is cut short must not look complete


def warn(text: str, width: int = 600) -> None:
    """Print a warning on stderr."""
    from untildone.views import sanitize

    with contextlib.suppress(ValueError):  # stderr is closed
        say(f"untildone: warning: {sanitize.line(text, width)}", sys.stderr)


def stream_out(chunks: Iterable[bytes]) -> None:
    """Write to stdout until the chunks end or the reader stops, as with `| head`."""
    try:
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        discard_output(sys.stdout)


def discard_output(stream: TextIO) -> None:
    """Point a broken stream at /dev/null, or Python's flush at exit would change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show_result(result: "Result", *, as_json: bool, quiet: bool = False) -> int:
    """Print a result as JSON or as the final report, and return its exit code."""
    from untildone.views.terminal.final_report import final_report

    if as_json:
        say(result.to_json())
    if result.lane is None and result.goal is None:  # nothing ran, so there is only a message
        say(plain(f"untildone: {result.reason} {result.need}".strip()), sys.stderr)
    elif not as_json and not (quiet and result.exit_code == 0):
        say(final_report(result, sys.stdout))
    return result.exit_code


def show_failure(outcome: str, cause: str, remedy: str, signal: int, *, as_json: bool) -> int:
    """Print the result of a command that failed outside a run, and return its exit code."""
    from untildone.core import endings
    from untildone.views.result import result_of_ending

    ending = endings.failed(outcome, cause, remedy, signal)
    return show_result(result_of_ending(ending), as_json=as_json)
