"""The keeper: a small process that starts commands for the supervisor and ends what they leave.

The supervisor's death, even by SIGKILL, shows here as a closed socket, so no command outlives it.
Messages are JSON lines. The supervisor sends a command with its three file descriptors, or `stop`.
The keeper replies with how the command ended.
"""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time

from untildone.system import reaping

STOP_GRACE_SECONDS = 3.0
_LEFTOVER_GRACE_SECONDS = 0.5


class KeeperServer:
    """Runs the commands that arrive on a socket, one at a time."""

    def __init__(self, channel: socket.socket, marker: str) -> None:
        self._channel = channel
        self._marker = marker
        self._adopts_orphans = reaping.adopt_orphans()
        self._wakeup, wakeup_writer = os.pipe()
        os.set_blocking(wakeup_writer, False)
        signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
        # Only the supervisor ends commands, so a signal to a whole service must not end us.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: None)

    def serve(self) -> None:
        """Handle requests until the supervisor closes the socket."""
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                line, descriptors = self._receive()
                if not descriptors:  # a `stop` that came too late
                    continue
                reply = self._run(line, descriptors)
                self._channel.sendall(json.dumps(reply).encode() + b"\n")

    def _receive(self) -> tuple[bytes, list[int]]:
        """Return the latest message, and the file descriptors that came with it."""
        data = b""
        descriptors = []
        while not data.endswith(b"\n"):
            chunk, received, _, _ = socket.recv_fds(self._channel, 1 << 16, 3)
            if not chunk:
                raise EOFError
            data += chunk
            descriptors += received
        return data.splitlines()[-1], descriptors

    def _run(self, line: bytes, descriptors: list[int]) -> dict[str, object]:
        """Run one command, end what it leaves behind, and return the reply."""
        request = json.loads(line)
        stdin, stdout, stderr = descriptors
        inherited = request["env"].get(reaping.MARKER, "")
        env = {**request["env"], reaping.MARKER: f"{inherited} {self._marker}".strip()}
        try:
            child = subprocess.Popen(
                request["argv"],
                cwd=request["cwd"],
                env=env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return {"error": getattr(error, "strerror", None) or str(error)}
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        grace = 0.0
        try:
            self._wait(child)
            grace = _LEFTOVER_GRACE_SECONDS
        finally:
            self._sweep(child, grace)
        return {"code": child.returncode}

    def _wait(self, child: "subprocess.Popen[bytes]") -> None:
        """Wait for the child to exit. After a `stop`, send SIGTERM and wait a little longer."""
        deadline = None
        while child.poll() is None:
            timeout = None if deadline is None else max(0.0, deadline - time.monotonic())
            ready = select.select([self._channel.fileno(), self._wakeup], [], [], timeout)[0]
            if not ready:
                return
            if self._wakeup in ready:
                os.read(self._wakeup, 4096)
            if self._channel.fileno() in ready:
                self._receive()
                deadline = deadline or time.monotonic() + STOP_GRACE_SECONDS
                _signal_group(child, signal.SIGTERM)  # not SIGINT: that orphans pi's commands

    def _sweep(self, child: "subprocess.Popen[bytes]", grace: float) -> None:
        """End the child, if it still runs, and every process that it started."""
        if child.returncode is None:
            _signal_group(child, signal.SIGKILL)
            child.wait()
        if not self._adopts_orphans:
            reaping.sweep(descendants=True, marker=self._marker, session=child.pid, grace=grace)
        elif reaping.has_children():
            reaping.sweep(descendants=True, marker=None, grace=grace)
            reaping.has_children()  # reaps them


def _signal_group(child: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(child.pid, number)


if __name__ == "__main__":
    KeeperServer(socket.socket(fileno=0), sys.argv[1]).serve()
    os._exit(0)  # the supervisor waits for us, and there is nothing to flush
