"""The first signal asks for a clean stop. A second Ctrl-C is immediate: the keepers then end every child."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

_HANDLED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Signals:
    def __init__(self) -> None:
        self.received = 0

    @contextlib.contextmanager
    def handled(self) -> Iterator[None]:
        """Leaves an ignored SIGHUP ignored, which is what `nohup` asks for."""
        numbers = [
            n for n in _HANDLED if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN
        ]
        on_main_thread = threading.current_thread() is threading.main_thread()
        earlier = {
            number: signal.signal(number, self._handle) for number in numbers if on_main_thread
        }
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _handle(self, number: int, _: object) -> None:
        if self.received and number == signal.SIGINT:
            os._exit(128 + number)
        self.received = self.received or number
