"""Turns SIGINT, SIGTERM and SIGHUP into a request for a clean stop.

A second Ctrl-C exits at once. The keeper processes then end every child.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

from untildone.system.process import Halted


class Signals:
    """Remembers the first signal, for the code under way to act on when it next polls."""

    def __init__(self) -> None:
        self.received = 0

    @contextlib.contextmanager
    def handled(self) -> Iterator[None]:
        """Catch the signals within the block. Off the main thread Python cannot, so none are."""
        numbers = []
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as `nohup` leaves it
                numbers.append(signal.SIGHUP)
        earlier = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def poll(self) -> None:
        """Raise `Halted` if a signal has come."""
        if self.received:
            raise Halted

    def _handle(self, number: int, _: object) -> None:
        if self.received and number == signal.SIGINT:
            os._exit(128 + number)
        self.received = self.received or number
