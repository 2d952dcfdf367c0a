"""The first process in a sandbox. Its arguments are the loopback addresses that may be reached.

Its stdin is a socket to the supervisor. It first sends the variables that the runtime has set.
Then, for each socket that it receives with a marker, it starts a keeper.
"""

import base64
import contextlib
import json
import os
import selectors
import signal
import socket
import sys
import threading
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote, urlsplit

from untildone.system.keeper import KeeperServer

_NOT_THE_RUNTIMES = ("PATH", "HOME", "PWD", "OLDPWD", "SHLVL", "_", "LC_CTYPE")


def main() -> None:
    channel = socket.socket(fileno=0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listeners = dict(filter(None, map(_listen, sys.argv[1:])))
    if listeners:
        _in_a_child(partial(_relay, listeners, channel))
    variables = {name: value for name, value in os.environ.items() if name not in _NOT_THE_RUNTIMES}
    channel.sendall(json.dumps(variables).encode() + b"\n")
    while True:
        marker, descriptors, _, _ = socket.recv_fds(channel, 256, 1)
        if not descriptors:
            return
        with socket.socket(fileno=descriptors[0]) as keeper:
            _in_a_child(partial(_keep, keeper, marker.decode()))


def _in_a_child(work: Callable[[], None]) -> None:
    if not os.fork():
        try:
            work()
        finally:
            os._exit(0)


def _keep(channel: socket.socket, marker: str) -> None:
    KeeperServer(channel, marker).serve()


def _listen(address: str) -> tuple[socket.socket, str] | None:
    """Listen where a server outside does, since on Linux the sandbox has a loopback of its own."""
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), int(port)), family=family), address
    except OSError:  # it has another name in the list, or the port is privileged
        return None


def _relay(listeners: dict[socket.socket, str], channel: socket.socket) -> None:
    """Pass each connection to the runtime's proxy, which decides whether it is allowed."""
    channel.close()
    with selectors.DefaultSelector() as selector:
        for listener in listeners:
            selector.register(listener, selectors.EVENT_READ, listener)
        while True:
            for key, _ in selector.select():
                client, address = key.data.accept()[0], listeners[key.data]
                threading.Thread(target=_tunnel, args=(client, address)).start()


def _tunnel(client: socket.socket, address: str) -> None:
    proxy = urlsplit(os.environ["HTTP_PROXY"])
    login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password}").encode()).decode()
    request = f"CONNECT {address} HTTP/1.1\r\nHost: {address}\r\nProxy-Authorization: Basic {login}"
    with (
        contextlib.suppress(OSError),
        client,
        socket.create_connection(("localhost", proxy.port or 0)) as server,
    ):
        server.sendall(f"{request}\r\n\r\n".encode())
        # Unbuffered: http.client would lose the greeting of a server that speaks first.
        with server.makefile("rb", buffering=0) as reply:
            status = reply.readline()
            while reply.readline().strip():
                pass
        if b" 200 " in status:
            sending = threading.Thread(target=_copy, args=(client, server))
            sending.start()
            _copy(server, client)
            sending.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    main()
    os._exit(0)
