"""Making sure that a clean-up runs, however this process ends."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence

_TERMINATING = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGALRM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
)
_WAIT_FOR_PARENT = 'trap "" HUP INT TERM; read -r _ || exec "$@"'


@contextlib.contextmanager
def if_killed(argv: Sequence[str], keep_open: int) -> Iterator[None]:
    """Have `argv` run if this process dies inside the block, even by SIGKILL.

    A shell waits on a pipe, which the kernel closes at our death. It inherits the descriptor
    `keep_open`, so that a lock of ours passes to the command with no gap.
    """
    with subprocess.Popen(
        ["/bin/sh", "-c", _WAIT_FOR_PARENT, "untildone-watchdog", *argv],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[keep_open],
        cwd="/",
        start_new_session=True,
    ) as shell:
        try:
            yield
        finally:
            assert shell.stdin
            with contextlib.suppress(BrokenPipeError):
                os.write(shell.stdin.fileno(), b"\n")


class _Unwind(BaseException):
    """Leaves an interruptible block, so that its `finally` clauses run before the signal acts."""


class DeferredSignals:
    """A block in which signals that would end the process wait until it is left.

    Signals that the program handles or ignores are not touched.
    """

    def __init__(self) -> None:
        self.received = 0
        self._may_interrupt = False
        self._earlier: dict[int, signal._HANDLER] = {}

    def __enter__(self) -> "DeferredSignals":
        if threading.current_thread() is threading.main_thread():
            for number in _TERMINATING:
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    self._earlier[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)
        if self.received:
            signal.raise_signal(self.received)

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Mark a long part of the block, which a signal leaves at once by an exception."""
        try:
            self._may_interrupt = True
            if self.received:
                raise _Unwind
            yield
        finally:
            self._may_interrupt = False

    def _handle(self, number: int, _frame: object) -> None:
        self.received = self.received or number
        if self._may_interrupt:
            self._may_interrupt = False
            raise _Unwind
