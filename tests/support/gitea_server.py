"""A real Gitea on loopback, which reaches nothing else."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx2

from tests.support.repo import wait_until
from tests.support.tools import need

PASSWORD = "a-password-for-tests"
SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
MAX_RESPONSE_ITEMS = {page_size}
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
[mirror]
ENABLED = false
[packages]
ENABLED = false
[log]
LEVEL = Info
logger.router.MODE =
logger.access.MODE = access
[log.access]
MODE = file
FILE_NAME = access.log
"""


class GiteaServer:
    def __init__(self, folder, port):
        self.folder = folder
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx2.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=120)
        self._tokens = {}

    def token(self, login, scopes=("all",)):
        """A token of this user, who is made at the first call."""
        if (login, scopes) not in self._tokens:
            if login != "boss" and not any(known == login for known, _ in self._tokens):
                user = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
                self.call("boss", "POST", "/admin/users", **user, must_change_password=False)
            wanted = {"name": " ".join(scopes), "scopes": list(scopes)}
            reply = self.http.post(f"/users/{login}/tokens", json=wanted, auth=(login, PASSWORD))
            self._tokens[login, scopes] = reply.raise_for_status().json()["sha1"]
        return self._tokens[login, scopes]

    def call(self, login, method, path, /, **body):
        headers = {"Authorization": f"token {self.token(login)}"}
        reply = self.http.request(method, path, headers=headers, json=None if method == "GET" else body)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def access_log(self):
        """A line for each request so far. It is written a moment after the reply."""
        return (self.folder / "log/access.log").read_text().splitlines()

    def is_up(self):
        with contextlib.suppress(httpx2.TransportError):
            return self.http.get("/version").is_success


@contextlib.contextmanager
def running_gitea(page_size=50):
    """Starts it with an administrator, `boss`. It refuses to run as root, so root runs it as nobody."""
    installed = need("gitea/bin/gitea").resolve()
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port, page_size=page_size))
        how = {"cwd": folder, "env": {"HOME": str(folder), "PATH": "/usr/bin:/bin"}, "stdin": subprocess.DEVNULL}
        program = installed
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            program = shutil.copy(installed, folder)  # root's home is closed to others
            for path in (folder, folder / "app.ini"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        gitea = [program, "--config", folder / "app.ini", "--work-path", folder]
        with open(folder / "output", "wb") as output:
            process = subprocess.Popen([*gitea, "web"], stdout=output, stderr=output, **how)
        server = GiteaServer(folder, port)
        try:
            wait_until(lambda: process.poll() is not None or server.is_up())
            assert process.poll() is None, (folder / "output").read_text()
            boss = ["--username", "boss", "--password", PASSWORD, "--email", "boss@example.com", "--admin"]
            subprocess.run([*gitea, "admin", "user", "create", *boss], check=True, capture_output=True, **how)
            yield server
        finally:
            server.http.close()
            process.kill()
            process.wait()
