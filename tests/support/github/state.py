"""What the stand-in for GitHub holds: one repository, with real git behind it."""

import itertools
import subprocess
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

PERMISSIONS = frozenset({"contents", "issues", "pull_requests", "statuses", "checks", "actions", "workflows"})
ROLES = {"owner": "admin", "writer": "write", "bot": "write", "outsider": "read"}
# As GitHub words its refusals of a push.
PRE_RECEIVE = """#!/bin/sh
set -f
while read -r old new ref; do
  for pattern in $(cat protected); do
    case $ref in refs/heads/$pattern)
      echo "error: GH006: Protected branch update failed for $ref."; exit 1
    esac
  done
  case $new in *[!0]*) ;; *) continue ;; esac
  [ -z "$MAY_PUSH_WORKFLOWS" ] || continue
  if git log --format= --name-only "$new" --not --all | grep -q ^.github/workflows/; then
    echo 'refusing to allow a GitHub App to create or update workflow without `workflows` permission'; exit 1
  fi
done
"""


@dataclass
class Credential:
    login: str
    kind: str = "classic"  # or "fine-grained", or "app"
    permissions: frozenset = PERMISSIONS


@dataclass
class Issue:
    """A pull request is an issue with a branch."""

    number: int
    author: str
    title: str
    body: str
    created_at: str
    updated_at: str
    state: str = "open"
    labels: list = field(default_factory=list)
    events: list = field(default_factory=list)
    edits: list = field(default_factory=list)  # of the body: (login, time)
    branch: str = ""
    base: str = ""
    fork_of: str = ""  # the owner of the fork that has the branch
    head: str = ""
    is_draft: bool = False
    closed_at: str | None = None
    merged_at: str | None = None
    reviews: list = field(default_factory=list)
    line_comments: list = field(default_factory=list)


class State:
    def __init__(self, folder):
        self.bare = folder / "repository.git"
        self.name = self.url = ""
        self.credentials = {}
        self.issues = {}
        self.comments = {}  # by id: (number, the comment)
        self.statuses = {}  # by commit, then by name
        self.check_runs = {}
        self.logs = {}
        self.rulesets = []  # patterns of branches
        self.has_drafts = self.has_graphql = self.lets_actions_open_pulls = True
        self.is_archived = False
        self.page_size = 100
        self.clock_offset = 0
        self.ids = itertools.count(1000)
        self.bare.mkdir()
        self.git("init", "-q", "--bare", "--template=", "-b", "main")
        (self.bare / "protected").touch()
        (self.bare / "hooks").mkdir()
        (self.bare / "hooks/pre-receive").write_text(PRE_RECEIVE)
        (self.bare / "hooks/pre-receive").chmod(0o755)
        readme = self.git("hash-object", "-w", "--stdin", stdin="A project.\n")
        tree = self.git("mktree", stdin=f"100644 blob {readme}\tREADME.md\n")
        self.git("update-ref", "refs/heads/main", self.git("commit-tree", "-m", "Initial commit", tree))

    def git(self, *arguments, stdin=""):
        """The output, or None if it fails."""
        argv = ["git", "-c", "user.name=GitHub", "-c", "user.email=github@example.com", *arguments]
        env = {"PATH": "/usr/bin:/bin", "GIT_DIR": str(self.bare)}
        done = subprocess.run(argv, env=env, input=stdin, capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def branches(self):
        return dict(map(str.split, self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)").splitlines()))

    def time(self):
        return time.time() + self.clock_offset

    def now(self):
        return datetime.fromtimestamp(self.time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def add_issue(self, author, title, body, **more):
        number, now = len(self.issues) + 1, self.now()
        self.issues[number] = Issue(number, author, title, body, now, now, **more)
        return self.issues[number]

    def add_event(self, issue, login, event, **more):
        issue.updated_at = self.now()
        made = {"id": next(self.ids), "event": event, "actor": {"login": login}, "created_at": issue.updated_at}
        issue.events.append(made | more)

    def add_comment(self, issue, login, body):
        issue.updated_at = now = self.now()
        made = {"id": next(self.ids), "user": {"login": login}, "body": body, "created_at": now, "updated_at": now}
        made["html_url"] = f"{self.url}/{self.name}/issues/{issue.number}#issuecomment-{made['id']}"
        self.comments[made["id"]] = issue.number, made
        return made

    def comments_on(self, issue):
        return [comment for number, comment in self.comments.values() if number == issue.number]

    def set_status(self, commit, name, state, summary, url):
        made = {"id": next(self.ids), "context": name, "state": state, "description": summary, "target_url": url}
        self.statuses.setdefault(commit, {})[name] = made
        return made

    def merged_tree(self, pull):
        """None if there are conflicts."""
        return self.git("merge-tree", "--write-tree", f"refs/heads/{pull.base}", pull.head)
