"""Whether a person is at the terminal, and asking them for a yes or a no."""

import contextlib
import os
import select
import sys
import termios
import time
from collections.abc import Callable
from typing import TextIO

from untildone.views import safe

PATIENCE_SECONDS = 300
_POLL_SECONDS = 0.1
_ANSWERS = {"y": True, "yes": True, "n": False, "no": False, "": False}


def in_foreground(stream: TextIO) -> bool:
    """A background job that reads its terminal is stopped, and one that draws on it spoils the prompt."""
    try:
        return os.tcgetpgrp(stream.fileno()) == os.getpgrp()
    except (OSError, ValueError):  # no terminal, or not the one that controls us
        return False


def can_ask() -> bool:
    return in_foreground(sys.stdin) and in_foreground(sys.stderr)


def ask(question: str, is_called_off: Callable[[], bool]) -> bool | None:
    """None if nobody answers, so that a run left for the night ends with its question and does not hang."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with contextlib.suppress(OSError, termios.error):
        if not can_ask():
            return None
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed earlier is no answer to this
        _write(f"\a{safe.line(question, 4000)} [y/N] ")
        while time.monotonic() < deadline and can_ask() and not is_called_off():
            if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
                if not (typed := os.read(sys.stdin.fileno(), 1024)):
                    break
                if (
                    answer := _ANSWERS.get(typed.decode(errors="replace").strip().lower())
                ) is not None:
                    return answer
                _write("Please answer y or n: ")
        _write("(no answer)\n")
    return None


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
