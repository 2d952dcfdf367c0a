"""Running a command on its own terminal: our stdin is typed into it, and its output is our stdout.

A terminal in line mode drops the end of a long line, and a change of mode may drop all pending
input. So typing starts when the command waits for input, and a long line goes in pieces.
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
# Ctrl-D. In line mode it sends what was typed so far; if that is nothing, it means end of file.
_END = b"\x04"
_CONTROL_KEYS = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]")
_POLL_SECONDS = 0.05
_QUIET_POLLS = 4
_LONGEST_START_SECONDS = 15.0
_MOST_BUFFERED_READS = 256  # enough for all that a terminal can hold
_OUTPUT_MODES, _LOCAL_MODES = 1, 3  # indexes into the result of `termios.tcgetattr`


class _InputFeeder:
    """Types a text into a terminal, piece by piece, once the command waits for it."""

    def __init__(self, terminal: int, pid: int, text: bytes) -> None:
        self._terminal = terminal
        self._pid = pid
        self._rest = memoryview(_CONTROL_KEYS.sub(b"", text))
        self._piece = b""  # what is being typed now
        self._quiet_polls = 0
        self._deadline = time.monotonic() + _LONGEST_START_SECONDS

    def has_input(self) -> bool:
        """Whether there is something to type now."""
        if not self._piece and self._rest and self._may_start():
            self._take_next_piece()
        return bool(self._piece)

    def write(self) -> None:
        """Type as much of the current piece as the terminal accepts."""
        with contextlib.suppress(OSError):
            written = os.write(self._terminal, self._piece)
            self._piece = self._piece[written:]

    def poll(self) -> None:
        """Before typing, note whether the command waits. Afterwards, act as a closed pipe."""
        if self._rest and not self._may_start():
            self._quiet_polls = self._quiet_polls + 1 if _is_waiting(self._pid) else 0
        elif not self._rest and not self._piece and self._in_line_mode():
            self._piece = _END

    def _take_next_piece(self) -> None:
        piece = bytes(self._rest[:_PIECE_BYTES])
        self._rest = self._rest[_PIECE_BYTES:]
        needs_end = not piece.endswith(b"\n") if self._in_line_mode() else not self._rest
        self._piece = piece + _END if needs_end else piece

    def _may_start(self) -> bool:
        return self._quiet_polls >= _QUIET_POLLS or time.monotonic() > self._deadline

    def _in_line_mode(self) -> bool:
        with contextlib.suppress(termios.error):
            return bool(termios.tcgetattr(self._terminal)[_LOCAL_MODES] & termios.ICANON)
        return True


def _is_waiting(pid: int) -> bool:
    """Whether neither the process nor any of its descendants is busy."""
    busy = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        processes = [process, *process.children(recursive=True)]
        return not any(each.status() in busy for each in processes)
    return False


def _set_up_child() -> None:
    """Turn off echo and output processing, and undo Python's ignoring of SIGPIPE."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    modes = termios.tcgetattr(0)
    modes[_OUTPUT_MODES] &= ~termios.OPOST
    modes[_LOCAL_MODES] &= ~(termios.ECHO | termios.ECHONL)
    termios.tcsetattr(0, termios.TCSANOW, modes)


def _forward_output(terminal: int) -> bool:
    """Copy one chunk from the terminal to stdout, and return whether there was one."""
    try:
        chunk = os.read(terminal, 1 << 16)
    except OSError:  # nothing is waiting, or the other end is closed
        return False
    sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
    return bool(chunk)


def relay(argv: list[str]) -> int:
    """Run the command on a terminal, and return its exit code."""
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
    pid = child.pid
    terminal = child.child_fd

    def forward_signal(number: int, _frame: object) -> None:
        with contextlib.suppress(OSError):
            os.killpg(pid, number)

    signal.signal(signal.SIGTERM, forward_signal)
    os.set_blocking(terminal, False)
    feeder = _InputFeeder(terminal, pid, text)
    next_poll = time.monotonic() + _POLL_SECONDS
    # We wait for the process and not for the terminal, which a leftover child could keep open.
    while child.isalive():
        to_write = [terminal] if feeder.has_input() else []
        readable, writable, _ = select.select([terminal], to_write, [], _POLL_SECONDS)
        if readable and not _forward_output(terminal):
            time.sleep(_POLL_SECONDS)
        if writable:
            feeder.write()
        if time.monotonic() >= next_poll:
            next_poll = time.monotonic() + _POLL_SECONDS
            feeder.poll()
    for _ in range(_MOST_BUFFERED_READS):
        if not _forward_output(terminal):
            break
    if child.signalstatus:
        return 128 + child.signalstatus
    return child.exitstatus or 0


if __name__ == "__main__":
    sys.exit(relay(sys.argv[1:]))
