"""Asking the person at the terminal for a yes or a no."""

import contextlib
import os
import select
import sys
import termios
import time
from collections.abc import Callable

from untildone.views import sanitize
from untildone.views.terminal.style import in_foreground

_TIMEOUT_SECONDS = 300
_POLL_SECONDS = 0.1
_ANSWERS = {"y": True, "yes": True, "n": False, "no": False, "": False}


def can_ask() -> bool:
    """Whether a person can answer. A background job that read its terminal would be stopped."""
    return in_foreground(sys.stdin) and in_foreground(sys.stderr)


def ask_yes_or_no(question: str, is_cancelled: Callable[[], bool]) -> bool | None:
    """Return the answer, or None if nobody gives one, so that an unattended run does not hang."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with contextlib.suppress(OSError, termios.error):
        if not can_ask():
            return None
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed earlier is no answer to this
        _write(f"\a{sanitize.line(question, 4000)} [y/N] ")
        while time.monotonic() < deadline and can_ask() and not is_cancelled():
            readable, _, _ = select.select([sys.stdin], [], [], _POLL_SECONDS)
            if not readable:
                continue
            typed = os.read(sys.stdin.fileno(), 1024)
            if not typed:
                break
            word = typed.decode(errors="replace").strip().lower()
            if word in _ANSWERS:
                return _ANSWERS[word]
            _write("Please answer y or n: ")
        _write("(no answer)\n")
    return None


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
