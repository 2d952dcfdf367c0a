"""Printing results. A reader that has gone away changes no exit code."""

import errno
import os
import sys
from typing import TYPE_CHECKING, TextIO

from untildone.system.text import plain

if TYPE_CHECKING:
    from untildone.views.result import Result


def say(text: str, stream: TextIO | None = None) -> None:
    try:
        print(text, file=stream or sys.stdout, flush=True)
    except OSError as error:
        if error.errno == errno.ENOSPC and stream in (
            None,
            sys.stdout,
        ):  # a cut report must not look whole
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def show_result(result: "Result", *, as_json: bool, quiet: bool = False) -> int:
    from untildone.views.closing import closing_report

    if as_json:
        say(result.to_json())
    if result.lane is None and result.goal is None:  # nothing ran, so there is only a message
        say(plain(f"untildone: {result.reason} {result.need}".strip()), sys.stderr)
    elif not as_json and not (quiet and result.exit_code == 0):
        say(closing_report(result, sys.stdout))
    return result.exit_code


def show_refusal(outcome: str, cause: str, remedy: str, signal: int, *, as_json: bool) -> int:
    from untildone.core.events import Ending
    from untildone.core.outcome import Outcome
    from untildone.views.result import result_of_ending

    return show_result(
        result_of_ending(Ending(Outcome(outcome), cause, remedy, signal)), as_json=as_json
    )
