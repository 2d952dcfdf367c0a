"""Runs a command on a terminal of its own: our stdin is typed into it, and what it prints is our stdout.

A terminal in line mode drops the end of a long line, and one that changes mode may drop all that is waiting. So typing
starts when the command waits for it, and a long line goes in pieces.
"""

import contextlib
import os
import re
import select
import signal
import sys
import termios
import time

import pexpect
import psutil

_ROWS_AND_COLUMNS = (50, 200)
_PIECE_BYTES = 1000  # a line holds 1,024 bytes on macOS, and 4,096 on Linux
_END = b"\x04"  # in line mode it hands over what was typed, and after nothing it means end of file
_KEYS = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]")
_POLL_SECONDS = 0.05
_QUIET_POLLS = 4
_LONGEST_START_SECONDS = 15.0


class _Typist:
    def __init__(self, terminal: int, pid: int, text: bytes) -> None:
        self._terminal = terminal
        self._pid = pid
        self._rest = memoryview(_KEYS.sub(b"", text))
        self._typing = b""
        self._quiet_polls = 0
        self._deadline = time.monotonic() + _LONGEST_START_SECONDS

    def has_keys(self) -> bool:
        if not self._typing and self._rest and self._may_start():
            piece, self._rest = bytes(self._rest[:_PIECE_BYTES]), self._rest[_PIECE_BYTES:]
            needs_end = not piece.endswith(b"\n") if self._in_line_mode() else not self._rest
            self._typing = piece + _END * needs_end
        return bool(self._typing)

    def type(self) -> None:
        with contextlib.suppress(OSError):
            self._typing = self._typing[os.write(self._terminal, self._typing) :]

    def idle(self) -> None:
        """Like a pipe that was closed, the terminal then answers every read with end of file."""
        if self._rest and not self._may_start():
            self._quiet_polls = self._quiet_polls + 1 if _is_waiting(self._pid) else 0
        elif not (self._rest or self._typing) and self._in_line_mode():
            self._typing = _END

    def _may_start(self) -> bool:
        return self._quiet_polls >= _QUIET_POLLS or time.monotonic() > self._deadline

    def _in_line_mode(self) -> bool:
        with contextlib.suppress(termios.error):
            return bool(termios.tcgetattr(self._terminal)[3] & termios.ICANON)
        return True


def _is_waiting(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        family = [leader := psutil.Process(pid), *leader.children(recursive=True)]
        return not any(
            each.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for each in family
        )
    return False


def _set_up_child() -> None:
    signal.signal(
        signal.SIGPIPE, signal.SIG_DFL
    )  # Python ignores it, and a child would inherit that
    modes = termios.tcgetattr(0)
    modes[1] &= ~termios.OPOST
    modes[3] &= ~(termios.ECHO | termios.ECHONL)
    termios.tcsetattr(0, termios.TCSANOW, modes)


def _pass_on_output(terminal: int) -> bool:
    try:
        chunk = os.read(terminal, 1 << 16)
    except OSError:  # nothing is waiting, or the other end is closed
        return False
    sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
    return bool(chunk)


def relay(argv: list[str]) -> int:
    text = sys.stdin.buffer.read()
    os.environ.setdefault("TERM", "xterm")  # cron sets none
    try:
        child = pexpect.spawn(
            argv[0], argv[1:], dimensions=_ROWS_AND_COLUMNS, preexec_fn=_set_up_child
        )
    except (pexpect.ExceptionPexpect, OSError) as error:
        print(f"cannot start {argv[0]}: {error}", file=sys.stderr)
        return 127
    assert child.pid
    pid, terminal = child.pid, child.child_fd

    def pass_on_signal(number: int, _frame: object) -> None:
        with contextlib.suppress(OSError):
            os.killpg(pid, number)

    signal.signal(signal.SIGTERM, pass_on_signal)
    os.set_blocking(terminal, False)
    typist = _Typist(terminal, pid, text)
    idle_at = time.monotonic() + _POLL_SECONDS
    while (
        child.isalive()
    ):  # not until the terminal closes: a stray child could hold it open for ever
        readable, writable, _ = select.select(
            [terminal], [terminal] * typist.has_keys(), [], _POLL_SECONDS
        )
        if readable and not _pass_on_output(terminal):
            time.sleep(_POLL_SECONDS)
        if writable:
            typist.type()
        if time.monotonic() >= idle_at:
            idle_at = time.monotonic() + _POLL_SECONDS
            typist.idle()
    for _ in range(256):  # all that a terminal can hold
        if not _pass_on_output(terminal):
            break
    return 128 + child.signalstatus if child.signalstatus else child.exitstatus or 0


if __name__ == "__main__":
    sys.exit(relay(sys.argv[1:]))
