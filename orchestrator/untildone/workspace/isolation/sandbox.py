"""The supervisor's end of one sandbox."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from untildone.core.refused import Refused
from untildone.errors import Invalid, StorageError
from untildone.system import process
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir, state_dir
from untildone.system.text import one_line
from untildone.workspace.isolation import caches, policy, refusals, repositories, runtime
from untildone.workspace.isolation.access import INSIDE, Access
from untildone.workspace.isolation.hosts import loopback_addresses
from untildone.workspace.isolation.plan import Outcome, Plan, decode, encode

_LOOPBACK = "localhost,127.0.0.1,0.0.0.0,::1"
_OUR_VARIABLES = {
    INSIDE: "1",
    # The runtime also lists private networks, so that an allowed host there would not be reached.
    "NO_PROXY": _LOOPBACK,
    "no_proxy": _LOOPBACK,
    "NODE_USE_ENV_PROXY": "1",
}
_SEARCHED_BYTES = 200_000


class Sandbox:
    """Runs commands, several at once if need be. It starts with its first command."""

    def __init__(self, access: Access, root: Path) -> None:
        name = os.urandom(6).hex()
        self._folder = state_dir() / "sandboxes" / name
        self._saved = state_dir() / "moved-away" / name
        self.temp = private_dir(self._folder / "tmp")
        self._access = access + Access(write=(self.temp,))
        self._root = root
        self._lock = threading.Lock()
        self._channel, self._their_channel = socket.socketpair()
        self._outside: subprocess.Popen[bytes] | None = None
        self._outcome: Outcome | None = None
        self._variables: dict[str, str] = {}
        self._suspected: list[Refused] = []

    def start(self) -> None:
        """Start the sandbox, unless it runs. Raises `Invalid` if it cannot."""
        with self._lock:
            if self._outside is None:
                self._outside = self._spawn()
                with self._channel.makefile("rb") as lines:
                    if ready := lines.readline():
                        self._variables = json.loads(ready) | self._own_variables()
            if not self._variables:
                raise runtime.cannot_start(one_line(self._finish().error, 400))

    def run(
        self,
        command: process.Command,
        *,
        poll: Callable[[], bool | None],
        stdout: Callable[[bytes], None] | None,
        stderr: Callable[[bytes], None] | None,
    ) -> process.Exit:
        """Do what `process.run` does, inside."""
        command.log.touch()  # a rule can only make it read-only if it exists
        try:
            self.start()
            keeper = process.Keeper(self._start_keeper)
        except (Invalid, ConnectionError) as error:
            return process.Exit(127, 0.0, start_error=str(error).rstrip("."))
        dropped = policy.dropped_variables(self._access)
        env = {**dict.fromkeys(dropped), **command.env, **self._variables}
        try:
            inside = replace(command, env=env)
            ended = process.run(inside, poll=poll, stdout=stdout, stderr=stderr, keeper=keeper)
        finally:
            keeper.dismiss()
        said = f"{' '.join(command.argv)}\n{excerpt(command.log, _SEARCHED_BYTES)}"
        self._suspected += refusals.suspected(said, bool(ended.code), self._access, dropped)
        return ended

    def close(self) -> list[Refused]:
        """End the sandbox, and return what it refused."""
        self._channel.close()
        self._their_channel.close()
        if self._outside is None:
            self.temp.rmdir()
            self._folder.rmdir()
            return []
        reported = refusals.of(self._finish(), self._access, self._saved)
        return list(dict.fromkeys([*reported, *self._suspected]))

    def _spawn(self) -> "subprocess.Popen[bytes]":
        found = runtime.find()
        relayed = loopback_addresses(self._access.hosts) if sys.platform == "linux" else []
        library = found.package / "dist/index.js"
        access = self._access + Access(read_only=(found.node, found.package.parents[1]))
        plan = Plan(access, self._root, self.temp, self._saved, found.node, library, relayed)
        (self._folder / "plan.json").write_text(encode(plan))
        with self._their_channel as theirs:
            arguments = (str(self._folder), str(theirs.fileno()))
            return subprocess.Popen(
                process.own_module("untildone.workspace.isolation.outside", *arguments),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd="/",
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def _own_variables(self) -> dict[str, str]:
        for_git = repositories.ignoring_placeholders(self._root, self._access, self.temp)
        return _OUR_VARIABLES | caches.prepare(self._access.writable) | for_git

    def _start_keeper(self, channel: socket.socket, marker: str) -> None:
        with self._lock:
            socket.send_fds(self._channel, [marker.encode()], [channel.fileno()])

    def _finish(self) -> Outcome:
        assert self._outside
        if self._outcome is None:
            printed, errors = self._outside.communicate()
            if not printed:
                cause = errors.decode(errors="replace").strip().rpartition("\n")[2] or "killed"
                raise StorageError(
                    f"The sandbox's protected paths were not checked: {one_line(cause, 400)}",
                    "Look at the tree's git and agent settings, then run the same command again.",
                )
            self._outcome = decode(printed, Outcome)
        return self._outcome


def try_one() -> None:
    """Start and end a sandbox that may do nothing. Raises `Invalid` if that does not work."""
    with contextlib.closing(Sandbox(Access(), Path("/"))) as sandbox:
        sandbox.start()
