"""A `Site` on the stand-in for GitHub. Its people change its state directly, so `requests` has only the product's."""

import contextlib
import re
import secrets
import tempfile
from pathlib import Path

from tests.support.forges import Person, Site
from tests.support.github.description import descriptions
from tests.support.github.server import Fault, GitHub, Storage, serving
from tests.support.github.state import PERMISSIONS, Credential, State


@contextlib.contextmanager
def running_github():
    """Fails at its end if any request or reply departed from GitHub's description."""
    descriptions()
    with tempfile.TemporaryDirectory() as folder, serving(GitHub) as server, serving(Storage) as storage:
        server.state = State(Path(folder))
        yield GitHubSite(server, storage)
        assert not server.violations, server.violations[0]


class GitHubSite(Site):
    kind = "github"

    def __init__(self, server, storage):
        self.server, self.storage, self.state, self.requests = server, storage, server.state, server.requests
        super().__init__(server.url, "GH_ENTERPRISE_TOKEN", GitHubPerson)
        self.state.name, self.state.url = self.name, self.url

    def token(self, login="bot", kind="classic", without=()):
        """A new token. That of an Actions job is `token("github-actions[bot]", "app", without=["workflows"])`."""
        token = secrets.token_hex(20)
        self.state.credentials[token] = Credential(login, kind, PERMISSIONS - set(without))
        return token

    def fail(self, method, pattern, **how):
        self.server.faults.append(Fault(method, pattern, **how))

    def protect(self, branch):
        """As a branch protection rule does, which only the push shows."""
        with open(self.state.bare / "protected", "a") as file:
            print(branch, file=file)

    def add_ruleset(self, branch):
        self.protect(branch)
        self.state.rulesets.append(branch)

    def add_check_run(self, commit, name, conclusion, log="", app="github-actions"):
        """It replaces an earlier one of that name. With `conclusion` None it is still running."""
        runs, number = self.state.check_runs, next(self.state.ids)
        for old in [key for key, each in runs.items() if (each["head_sha"], each["name"]) == (commit, name)]:
            del runs[old]
        runs[number] = {
            "id": number,
            "name": name,
            "head_sha": commit,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "html_url": f"{self.url}/{self.name}/runs/{number}",
            "app": {"slug": app},
            "output": {"text": None if app == "github-actions" else log},
        }
        self.storage.files[f"/{number}.txt"] = log.encode()
        self.state.logs[number] = f"{self.storage.url}/{number}.txt"


class GitHubPerson(Person):
    """The same actions as `GiteaPerson`."""

    def __init__(self, site, login):
        super().__init__(site, login, site.token(login))
        self.state = site.state

    def open_issue(self, title, body="", labels=()):
        with self.site.server.lock:
            number = self.state.add_issue(self.login, title, body).number
        for label in labels:
            self.label(number, label)
        return number

    def label(self, number, label):
        issue = self.state.issues[number]
        self.state.add_event(issue, self.login, "labeled", label={"name": label})
        issue.labels.append(label)

    def unlabel(self, number, label):
        issue = self.state.issues[number]
        self.state.add_event(issue, self.login, "unlabeled", label={"name": label})
        issue.labels.remove(label)

    def edit_issue(self, number, title=None, body=None):
        issue = self.state.issues[number]
        if title is not None:
            self.state.add_event(issue, self.login, "renamed", rename={"from": issue.title, "to": title})
            issue.title = title
        if body is not None:
            issue.body, issue.updated_at = body, self.state.now()
            issue.edits.append((self.login, issue.updated_at))

    def close(self, number):
        issue = self.state.issues[number]
        issue.state, issue.closed_at = "closed", self.state.now()

    def comment(self, number, body):
        with self.site.server.lock:
            return self.state.add_comment(self.state.issues[number], self.login, body)["id"]

    def edit_comment(self, comment_id, body):
        self.state.comments[comment_id][1].update(body=body, updated_at=self.state.now())

    def open_pull_request(self, branch, title="A change", body=""):
        head = self.state.branches()[branch]
        return self.state.add_issue(self.login, title, body, branch=branch, base="main", head=head).number

    def open_pull_request_from_fork(self, branch):
        where = {"branch": branch, "base": "main", "head": self.state.branches()["main"], "fork_of": self.login}
        return self.state.add_issue(self.login, "A change", "", **where).number

    def review(self, number, verdict, body="", comments=()):
        pull = self.state.issues[number]
        pull.updated_at = self.state.now()
        common = {"user": {"login": self.login}, "commit_id": self.state.branches()[pull.branch]}
        made = {"id": next(self.state.ids), "state": verdict.upper(), "body": body, "submitted_at": pull.updated_at}
        for path, line, text in comments:
            place = {"path": path, "line": line, "pull_request_review_id": made["id"]}
            pull.line_comments.append(common | place | {"id": next(self.state.ids), "body": text})
        pull.reviews.append(common | made)
        return made["id"]

    def dismiss(self, number, review_id):
        next(each for each in self.state.issues[number].reviews if each["id"] == review_id)["state"] = "DISMISSED"

    def merge(self, number):
        state, pull = self.state, self.state.issues[number]
        pull.head, base = state.branches()[pull.branch], f"refs/heads/{pull.base}"
        commit = state.git("commit-tree", "-m", "Merge", "-p", base, "-p", pull.head, state.merged_tree(pull))
        state.git("update-ref", base, commit)
        pull.merged_at = state.now()
        for closed in (number, *re.findall(r"(?im)^closes #(\d+)", pull.body)):
            self.close(int(closed))

    def set_status(self, commit, name, state, summary="", url=""):
        self.state.set_status(commit, name, state, summary, url or None)
