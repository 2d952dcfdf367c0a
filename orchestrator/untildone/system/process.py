"""Running agents, checks and judges. Nothing that they start outlives them."""

import atexit
import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from untildone.system import reaping
from untildone.system.capture import CappedLog
from untildone.system.old_bash import stopping_at_failures

POLL_SECONDS = 0.1
SUPERVISOR_ID = os.urandom(8).hex()  # marks every process that this one starts


class Halted(Exception):
    """The user or a signal ended the step that was running. Raised by a `poll` callback."""


class Command(Struct, frozen=True):
    """A program to run, and the file that takes its output."""

    argv: Sequence[str]
    cwd: Path
    log: Path
    timeout: float
    env: Mapping[str, str | None] = {}  # changes to ours; None removes a variable
    stdin: Path | None = None


class Exit(Struct, frozen=True):
    """How a command ended."""

    code: int  # 128+N after signal N
    seconds: float
    timed_out: bool = False
    stopped: bool = False  # `poll` asked for it
    start_error: str = ""


def shell(script: str) -> list[str]:
    """Return the arguments that run `script` in bash, stopping at its first failure."""
    return ["bash", "-e", "-o", "pipefail", "-c", stopping_at_failures(script)]


def own_module(module: str, *arguments: str) -> list[str]:
    """Return the arguments that run one of our modules as a program."""
    # Without `-I`, a folder of the same name in the user's tree would be run.
    return [sys.executable, "-I", "-m", module, *arguments]


def run(
    command: Command,
    *,
    poll: Callable[[], bool | None] = lambda: False,
    stdout: Callable[[bytes], None] | None = None,
    stderr: Callable[[bytes], None] | None = None,
    keeper: "Keeper | None" = None,
) -> Exit:
    """Run a command to its end, through one of our own keepers unless another is given.

    `poll` is called ten times a second, and stops the command by returning True or raising.
    Without a `stderr` reader both streams share one pipe, so the log keeps their order.
    """
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(contextlib.closing(CappedLog(command.log)))
        if not command.cwd.is_dir():
            return Exit(127, 0.0, start_error=f"its folder {command.cwd} is gone")
        readers = [stdout, stderr] if stderr else [stdout]
        pipes = [os.pipe() for _ in readers]
        streams = {
            read: [log.write, *filter(None, [each])]
            for (read, _), each in zip(pipes, readers, strict=True)
        }
        for descriptor in streams:
            stack.callback(os.close, descriptor)
            os.set_blocking(descriptor, False)
        keeper = keeper or stack.enter_context(_borrow_keeper())
        stack.callback(keeper.abort)
        try:
            with open(command.stdin or os.devnull, "rb") as stdin:
                keeper.start(command, [stdin.fileno(), pipes[0][1], pipes[-1][1]])
        finally:
            for _, write in pipes:
                os.close(write)
        return _follow(keeper, streams, command.timeout, poll)


def _follow(
    keeper: "Keeper",
    streams: dict[int, list[Callable[[bytes], None]]],
    timeout: float,
    poll: Callable[[], bool | None],
) -> Exit:
    began = polled = time.monotonic()
    timed_out = stopped = False
    # We wait on the process and not on its pipes, which a stray child could hold open for ever.
    while True:
        ready, _, _ = select.select([keeper.fileno(), *streams], [], [], POLL_SECONDS)
        if keeper.fileno() in ready:
            break
        for descriptor in ready:
            _pump(descriptor, streams)
        now = time.monotonic()
        if now - polled >= POLL_SECONDS and not (timed_out or stopped):
            polled = now
            timed_out, stopped = now - began > timeout, bool(poll())
            if timed_out or stopped:
                keeper.stop()
    seconds = time.monotonic() - began
    code, start_error = keeper.finish()
    for descriptor in list(streams):
        for _ in range(64):  # all that a pipe can hold
            if not _pump(descriptor, streams):
                break
    return Exit(code, seconds, timed_out, stopped, start_error)


def _pump(descriptor: int, streams: dict[int, list[Callable[[bytes], None]]]) -> bool:
    """Pass one chunk from a pipe to its readers, and return whether there was one."""
    try:
        chunk = os.read(descriptor, 1 << 16)
    except BlockingIOError:
        return False
    if not chunk:
        del streams[descriptor]
        return False
    for write in streams[descriptor]:
        write(chunk)
    return True


def end_leftovers(supervisor_id: str) -> None:
    """End whatever a crashed supervisor started and its keepers could not end."""
    if supervisor_id != SUPERVISOR_ID:
        reaping.sweep(descendants=False, marker=supervisor_id)


class Keeper:
    """Our end of `keeper.py`."""

    def __init__(self, spawn: Callable[[socket.socket, str], None]) -> None:
        """`spawn` starts the other end, given its socket and its marker."""
        self._marker = f"{SUPERVISOR_ID}-{os.urandom(4).hex()}"
        self._channel, theirs = socket.socketpair()
        with theirs:
            spawn(theirs, self._marker)
        self._is_busy = False
        self.is_gone = False

    def fileno(self) -> int:
        return self._channel.fileno()

    def start(self, command: Command, descriptors: list[int]) -> None:
        env = {**os.environ, "PWD": str(command.cwd), **command.env}
        request = {
            "argv": list(command.argv),
            "cwd": str(command.cwd),
            "env": {name: value for name, value in env.items() if value is not None},
        }
        message = json.dumps(request).encode() + b"\n"
        if rest := message[socket.send_fds(self._channel, [message], descriptors) :]:
            self._channel.sendall(rest)
        self._is_busy = True

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._channel.sendall(b'"stop"\n')

    def finish(self) -> tuple[int, str]:
        """Wait for the command, and return its exit code and why it could not start, if so."""
        reply = b""
        with contextlib.suppress(ConnectionError):
            reply = self._channel.recv(1 << 16)
        self._is_busy = False
        if not reply:  # someone killed the keeper, so its sweep falls to us
            reaping.sweep(descendants=False, marker=self._marker)
            self.is_gone = True
            return 137, ""
        answer = json.loads(reply)
        code = answer.get("code", 127)
        return (128 - code if code < 0 else code), answer.get("error", "")

    def abort(self) -> None:
        """End the command, if it still runs."""
        if self._is_busy:
            self.stop()
            self.finish()

    def dismiss(self) -> None:
        self._channel.close()


class _OwnKeeper(Keeper):
    """A keeper that is our child."""

    def __init__(self) -> None:
        super().__init__(self._spawn)

    def _spawn(self, channel: socket.socket, marker: str) -> None:
        self._process = subprocess.Popen(
            own_module("untildone.system.keeper", marker),
            stdin=channel.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    def alive(self) -> bool:
        return self._process.poll() is None and not self.is_gone

    def wait(self) -> None:
        self._process.wait()


_idle_keepers: list[_OwnKeeper] = []


@contextlib.contextmanager
def _borrow_keeper() -> Iterator[Keeper]:
    """Yield an idle keeper. Commands never share one, so no sweep reaches another's children."""
    try:
        keeper = _idle_keepers.pop()
    except IndexError:
        keeper = _OwnKeeper()
    if not keeper.alive():
        keeper = _OwnKeeper()
    try:
        yield keeper
    finally:
        _idle_keepers.append(keeper)


def expect_a_command() -> None:
    """Start a keeper now, so that it is ready by the time it is needed."""
    if not _idle_keepers:
        _idle_keepers.append(_OwnKeeper())


@atexit.register
def _close_keepers() -> None:
    for keeper in _idle_keepers:
        keeper.dismiss()
    for keeper in _idle_keepers:
        keeper.wait()
