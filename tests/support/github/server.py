"""The stand-in for GitHub on loopback, laid out as an Enterprise server: the API, git, and faults."""

import base64
import contextlib
import json
import re
import subprocess
import threading
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode

from tests.support.github.api import ROUTES, Api, Refused
from tests.support.github.description import descriptions
from tests.support.github.state import ROLES


@dataclass
class Fault:
    """What the next `times` requests that match get. With `status` 0 the connection is dropped.

    `happens` is "never", "first" (before the fault) or "late" (just before the same request comes again).
    """

    method: str
    pattern: str
    status: int = 502
    times: int = 1
    happens: str = "never"
    headers: dict = field(default_factory=dict)
    body: str = '{"message": "Server Error"}'


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.state = None
        self.lock = threading.RLock()
        self.requests = []  # (method, path with its query)
        self.authorizations = []
        self.faults = []
        self.late = {}
        self.files = {}
        self.violations = []

    def handle_error(self, *_):
        """Clients get killed."""


@contextlib.contextmanager
def serving(handler):
    with Server(handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Storage(BaseHTTPRequestHandler):
    """Another host, as for the download of a log."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.note()
        found = self.server.files.get(self.path)
        self.answer(404 if found is None else 200, {}, found or b"")

    def note(self):
        self.server.requests.append((self.command, self.path))
        self.server.authorizations.append(self.headers["Authorization"])

    def answer(self, status, headers, content):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class GitHub(Storage):
    def do_GET(self):
        server, request = self.server, (self.command, self.path, self._content())
        if len(request[2]) < int(self.headers["Content-Length"] or 0):  # its sender was killed
            self.close_connection = True
            return None
        self.note()
        with server.lock:
            matching = (it for it in server.faults if it.method == self.command and re.search(it.pattern, self.path))
            if fault := next((each for each in matching if each.times), None):
                fault.times -= 1
            late = server.late.pop(request[:2], None)
        if late:
            self._perform(*late)
        if fault is None:
            return self.answer(*self._perform(*request))
        if fault.happens == "first":
            self._perform(*request)
        elif fault.happens == "late":
            server.late[request[:2]] = request
        if fault.status:
            return self.answer(fault.status, fault.headers, fault.body.encode())
        self.close_connection = True
        return None

    do_POST = do_PATCH = do_DELETE = do_PUT = do_GET

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.state.time())

    def _content(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def _perform(self, method, target, content):
        path, _, query = target.partition("?")
        prefix = f"/{self.server.state.name}.git"
        if path.startswith(prefix):
            return self._git(method, path.removeprefix(prefix), query, content)
        try:
            with self.server.lock:
                status, headers, body = self._api(method, path, dict(parse_qsl(query)), json.loads(content or "null"))
        except Exception:
            self.server.violations.append(f"{method} {target}\n{traceback.format_exc()}")
            status, headers, body = 400, {}, {"message": self.server.violations[-1][-400:]}
        headers |= {"Content-Type": "application/json", "X-GitHub-Enterprise-Version": "3.17.0"}
        return status, headers, b"" if body is None else json.dumps(body).encode()

    def _credential(self):
        scheme, _, token = (self.headers["Authorization"] or "").partition(" ")
        if scheme == "Basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        return self.server.state.credentials.get(token)

    def _api(self, method, path, query, body):
        state, credential = self.server.state, self._credential()
        if not path.startswith(("/api/v3/", "/api/graphql")):
            return 404, {}, {"message": "Not Found"}
        if credential is None:
            return 401, {}, {"message": "Bad credentials"}
        assert self.headers["User-Agent"].startswith("untildone/") and self.headers["X-GitHub-Api-Version"]
        api = Api(state, credential, query, body)
        if path == "/api/graphql":
            return (200, {}, api.graphql()) if state.has_graphql else (404, {}, {"message": "Not Found"})
        template, needs, status, function, parameters = _route(method, path.removeprefix("/api/v3"))
        for description in descriptions():
            description.check_request(method, template, query, body)
        try:
            if "owner" in parameters and f"{parameters.pop('owner')}/{parameters.pop('repo')}".lower() != state.name:
                raise Refused(404, "Not Found")
            if needs:
                api.require(needs, "read" if method == "GET" else "write")
            given = function(api, **parameters)
        except Refused as refused:
            status, api.headers, given = refused.status, refused.headers, refused.body
        if api.next_page:
            api.headers["Link"] = f'<{state.url}{path}?{urlencode(query | {"page": api.next_page})}>; rel="next"'
        return status, api.headers, descriptions()[0].reply(method, template, status, given)

    def _git(self, method, path, query, content):
        """Anyone may fetch."""
        state, credential = self.server.state, self._credential()
        if "git-receive-pack" in path + query:
            if credential is None:
                return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
            if "contents" not in credential.permissions or ROLES.get(credential.login) == "read":
                denied = f"Permission to {state.name}.git denied to {credential.login}.\n"
                return 403, {"Content-Type": "text/plain"}, denied.encode()
        variables = {
            "PATH": "/usr/bin:/bin",
            "GIT_PROJECT_ROOT": str(state.bare),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "REMOTE_USER": credential.login if credential else "",
            "MAY_PUSH_WORKFLOWS": "1" if credential and "workflows" in credential.permissions else "",
        }
        output = subprocess.run(["git", "http-backend"], env=variables, input=content, capture_output=True).stdout
        head, _, rest = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200").split()[0]), headers, rest


def _route(method, path):
    for known, template, *rest in ROUTES:
        if known == method and (found := re.fullmatch(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", template), path)):
            return template, *rest, {name: unquote(value) for name, value in found.groupdict().items()}
    raise AssertionError(f"The stand-in has no {method} {path}")
