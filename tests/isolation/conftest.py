import os
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.real_agents import program
from tests.support.tools import need


@pytest.fixture(autouse=True)
def runtime_path(monkeypatch, scratch_environment):
    """Put the pinned sandbox-runtime on PATH, and return its part of PATH."""
    need("sandbox-runtime/installed")
    node = scratch_environment / "node"  # alone, without the agent CLIs beside it
    node.mkdir()
    for name in ("node", "npm"):
        (node / name).symlink_to(program(name))
    folders = [need("sandbox-runtime/bin"), need("bubblewrap/bin"), node]
    path = ":".join(map(str, folders))
    monkeypatch.setenv("PATH", f"{path}:{os.environ['PATH']}")
    return path


class _Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hits += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"answered")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Starts servers on loopback, each with its `address` and a count of its `hits`."""
    started = []

    def start():
        each = ThreadingHTTPServer(("127.0.0.1", 0), _Answers)
        each.hits, each.address = 0, f"127.0.0.1:{each.server_port}"
        threading.Thread(target=each.serve_forever, args=(0.05,), daemon=True).start()
        started.append(each)
        return each

    yield start
    for each in started:
        each.shutdown()
        each.server_close()


def trying(attempts):
    """A script that runs each command, and prints `WORKED name` for those that succeed."""
    return "".join(
        f"if ({command}) >/dev/null 2>&1; then echo WORKED {shlex.quote(name)}; fi\n"
        for name, command in attempts.items()
    )


def worked(output):
    return {line.partition("WORKED ")[2] for line in output.splitlines() if line.startswith("WORKED ")}


def fetch(address, through_proxy=False):
    return f"curl -fsS -m 20 {'--noproxy nothing ' if through_proxy else ''}http://{address}/"
