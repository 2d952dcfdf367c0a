"""A fresh repository on a real Gitea or on the stand-in for GitHub, and the people who use it.

The fixtures `gitea`, `github` and `site` (each in turn) give a `Site`.
"""

import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.repo import Repo, wait_until
from untildone.forge.connect import connect

_NAMES = (f"project{number}" for number in itertools.count(1))


class Site:
    """`owner`, `writer` and `bot` may write, and `outsider` may not. `environment` has the bot's token."""

    def __init__(self, url, variable, person):
        self.url = url
        self.name = f"owner/{next(_NAMES)}"
        self.git_url = f"{url}/{self.name}.git"
        self.owner, self.writer, self.outsider, self.bot = (
            person(self, login) for login in ("owner", "writer", "outsider", "bot")
        )
        self.environment = {variable: self.bot.token}

    def clone(self, path):
        """A `Repo` whose `origin` is this repository. It holds no credentials."""
        self.owner.git(Path(path).parent, "clone", "-q", self.git_url, str(path))
        return Repo(Path(path).resolve())

    def connect(self, token=None, **options):
        """The `Forge` that a clone would find, with the bot's token or another."""
        environ = self.environment if token is None else dict.fromkeys(self.environment, token)
        with tempfile.TemporaryDirectory() as folder:
            self.owner.git(folder, "init", "-q", "--template=")
            self.owner.git(folder, "remote", "add", "origin", self.git_url)
            return connect(Path(folder), environ=environ, **options)

    def branches(self):
        """The commit of each branch."""
        lines = self.owner.git("/", "ls-remote", "--heads", self.git_url).splitlines()
        return {ref.removeprefix("refs/heads/"): commit for commit, ref in map(str.split, lines)}

    def next_second(self):
        """Waits until the forge's clock, which counts whole seconds, has moved on."""
        time.sleep(1.02 - time.time() % 1)


class Person:
    def __init__(self, site, login, token):
        self.site = site
        self.login = login
        self.token = token

    def git(self, folder, *arguments):
        settings = [f"user.name={self.login}", f"user.email={self.login}@example.com"]
        settings.append(f"http.extraHeader=Authorization: token {self.token}")
        argv = ["git", *(word for each in settings for word in ("-c", each)), *arguments]
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def push(self, branch, files):
        """Commits files on a branch, which starts from main if it is new. None deletes one. Returns the commit."""
        with tempfile.TemporaryDirectory() as folder:
            self.git(folder, "clone", "-q", self.site.git_url, ".")
            if self.git(folder, "for-each-ref", f"refs/remotes/origin/{branch}"):
                self.git(folder, "checkout", "-q", branch)
            for name, text in files.items():
                file = Path(folder, name)
                if text is None:
                    file.unlink()
                    continue
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text)
                file.chmod(0o755 if text.startswith("#!") else 0o644)
            self.git(folder, "add", "-A")
            self.git(folder, "commit", "-q", "--allow-empty", "-m", f"A commit by {self.login}")
            self.git(folder, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
            return self.git(folder, "rev-parse", "HEAD").strip()


class GiteaSite(Site):
    kind = "gitea"

    def __init__(self, server, private=False):
        self.server = server
        super().__init__(server.url, "GITEA_TOKEN", GiteaPerson)
        wanted = {"name": self.name.partition("/")[2], "auto_init": True, "default_branch": "main"}
        server.call("owner", "POST", "/user/repos", **wanted, private=private)
        for login in ("writer", "bot"):
            self.owner.call("PUT", f"/collaborators/{login}", permission="write")
        self._labels = {}

    def label_id(self, name):
        if name not in self._labels:
            self._labels[name] = self.owner.call("POST", "/labels", name=name, color="#eeeeee")["id"]
        return self._labels[name]

    def protect(self, branch):
        self.owner.call("POST", "/branch_protections", rule_name=branch, enable_push=False)

    @property
    def requests(self):
        """(method, path) of each request about this repository so far, the tests' own too."""
        mark = f"/mark-{time.monotonic_ns()}"
        self.server.http.get(mark)
        wait_until(lambda: any(mark in line for line in self.server.access_log()))
        asked = [line.split('"')[1].split()[:2] for line in self.server.access_log()]
        return [(method, path) for method, path in asked if f"/{self.name}/" in path.replace(".git", "") + "/"]


class GiteaPerson(Person):
    def __init__(self, site, login):
        super().__init__(site, login, site.server.token(login))

    def call(self, method, path, /, **body):
        return self.site.server.call(self.login, method, f"/repos/{self.site.name}{path}", **body)

    def open_issue(self, title, body="", labels=()):
        ids = [self.site.label_id(each) for each in labels]
        return self.call("POST", "/issues", title=title, body=body, labels=ids)["number"]

    def label(self, number, label):
        self.call("POST", f"/issues/{number}/labels", labels=[self.site.label_id(label)])

    def unlabel(self, number, label):
        self.call("DELETE", f"/issues/{number}/labels/{self.site.label_id(label)}")

    def edit_issue(self, number, **title_or_body):
        self.call("PATCH", f"/issues/{number}", **title_or_body)

    def close(self, number):
        self.call("PATCH", f"/issues/{number}", state="closed")

    def comment(self, number, body):
        return self.call("POST", f"/issues/{number}/comments", body=body)["id"]

    def edit_comment(self, comment_id, body):
        self.call("PATCH", f"/issues/comments/{comment_id}", body=body)

    def open_pull_request(self, branch, title="A change", body=""):
        return self.call("POST", "/pulls", head=branch, base="main", title=title, body=body)["number"]

    def open_pull_request_from_fork(self, branch):
        """The fork gets its copy of the branch, which must exist."""
        self.call("POST", "/forks")
        return self.open_pull_request(f"{self.login}:{branch}")

    def review(self, number, verdict, body="", comments=()):
        """`verdict` is as in `Review`, and each comment is (path, line, body). Returns the id."""
        event = {"approved": "APPROVED", "changes_requested": "REQUEST_CHANGES", "commented": "COMMENT"}[verdict]
        lines = [{"path": path, "new_position": line, "body": text} for path, line, text in comments]
        return self.call("POST", f"/pulls/{number}/reviews", event=event, body=body, comments=lines)["id"]

    def dismiss(self, number, review_id):
        self.call("POST", f"/pulls/{number}/reviews/{review_id}/dismissals", message="No longer")

    def merge(self, number):
        wait_until(lambda: self.call("GET", f"/pulls/{number}")["mergeable"])
        self.call("POST", f"/pulls/{number}/merge", Do="merge")

    def set_status(self, commit, name, state, summary="", url=""):
        self.call("POST", f"/statuses/{commit}", context=name, state=state, description=summary, target_url=url)


@pytest.fixture(scope="session")
def gitea_server():
    from tests.support.gitea_server import running_gitea

    with running_gitea() as server:
        yield server


@pytest.fixture
def gitea(gitea_server):
    return GiteaSite(gitea_server)


@pytest.fixture
def github():
    from tests.support.github.site import running_github

    with running_github() as site:
        yield site


@pytest.fixture(params=["gitea", "github"])
def site(request):
    return request.getfixturevalue(request.param)
