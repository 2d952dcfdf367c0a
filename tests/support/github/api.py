"""The operations of the stand-in for GitHub. Each gives the fields that matter; the description adds the rest."""

import fnmatch

import graphql

from tests.support.github.description import graphql_schema
from tests.support.github.state import ROLES

ROUTES = []
REPO = "/repos/{owner}/{repo}"


class Refused(Exception):
    def __init__(self, status, message, detail="", headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"message": message} | ({"errors": [{"code": "custom", "message": detail}]} if detail else {})


def route(method, template, needs="", status=200):
    """`needs` is the token's permission, and for a write also the account's write access."""

    def register(function):
        ROUTES.append((method, template, needs, status, function))
        return function

    return register


class Api:
    """One request. A method takes the parameters of the path, and returns the reply."""

    def __init__(self, state, credential, query, body):
        self.state, self.credential, self.query, self.body = state, credential, query, body
        self.headers = {}
        self.next_page = None

    def require(self, permission, level):
        kind = self.credential.kind
        if permission in self.credential.permissions:
            return
        if kind == "classic":
            raise Refused(403, "Forbidden", headers={"X-OAuth-Scopes": "read:org"})
        whom = "integration" if kind == "app" else "personal access token"
        headers = {"X-Accepted-GitHub-Permissions": f"{permission}={level}"}
        raise Refused(403, f"Resource not accessible by {whom}", headers=headers)

    def page(self, items):
        size, page = min(int(self.query.get("per_page", 30)), self.state.page_size), int(self.query.get("page", 1))
        if len(items) > page * size:
            self.next_page = page + 1
        return items[(page - 1) * size : page * size]

    @route("GET", "/user")
    def user(self):
        if self.credential.kind == "app":
            raise Refused(403, "Resource not accessible by integration")
        return {"login": self.credential.login, "two_factor_authentication": True}

    @route("GET", REPO)
    def repository(self):
        state = self.state
        names = {"id": 1, "full_name": state.name, "html_url": f"{state.url}/{state.name}"}
        return names | {"default_branch": "main", "archived": state.is_archived}

    @route("GET", REPO + "/collaborators/{username}/permission")
    def permission(self, username):
        if username not in ROLES:
            raise Refused(404, f"{username} is not a user")
        return {"permission": ROLES[username]}

    @route("GET", REPO + "/issues")
    def issues(self):
        wanted = {each.lower() for each in self.query.get("labels", "").split(",") if each}
        found = [each for each in self._in_state() if wanted <= set(map(str.lower, each.labels))]
        return [self._issue(each) for each in self.page(found)]

    @route("PATCH", REPO + "/issues/comments/{comment_id}", "issues")
    def edit_comment(self, comment_id):
        comment = self._find(self.state.comments, comment_id)[1]
        comment.update(body=self._text(), updated_at=self.state.now())
        return comment

    @route("DELETE", REPO + "/issues/comments/{comment_id}", "issues", 204)
    def delete_comment(self, comment_id):
        del self.state.comments[self._find(self.state.comments, comment_id)[1]["id"]]

    @route("GET", REPO + "/issues/{issue_number}")
    def issue(self, issue_number):
        return self._issue(self._find(self.state.issues, issue_number))

    @route("GET", REPO + "/issues/{issue_number}/events")
    def events(self, issue_number):
        return self.page(self._find(self.state.issues, issue_number).events)

    @route("GET", REPO + "/issues/{issue_number}/comments")
    def comments(self, issue_number):
        return self.page(self.state.comments_on(self._find(self.state.issues, issue_number)))

    @route("POST", REPO + "/issues/{issue_number}/comments", "issues", 201)
    def add_comment(self, issue_number):
        return self.state.add_comment(self._find(self.state.issues, issue_number), self.credential.login, self._text())

    @route("GET", REPO + "/pulls")
    def pulls(self):
        found = [each for each in self._in_state() if each.branch]
        if ":" in self.query.get("head", ""):
            found = [each for each in found if self.query["head"] == f"{each.fork_of or 'owner'}:{each.branch}"]
        branches = self.state.branches()
        return [self._listed_pull(each, branches) for each in self.page(found)]

    @route("POST", REPO + "/pulls", "pull_requests", 201)
    def create_pull(self):
        state, head, base = self.state, self.body["head"], self.body["base"]
        if self.credential.login == "github-actions[bot]" and not state.lets_actions_open_pulls:
            raise Refused(403, "GitHub Actions is not permitted to create or approve pull requests.")
        if not state.git("rev-list", "-1", f"refs/heads/{base}..refs/heads/{head}"):
            raise Refused(422, "Validation Failed", f"No commits between {base} and {head}")
        if any((each.branch, each.base, each.fork_of) == (head, base, "") for each in self._in_state()):
            raise Refused(422, "Validation Failed", f"A pull request already exists for owner:{head}.")
        is_draft = self.body.get("draft", False)
        if is_draft and not state.has_drafts:
            raise Refused(422, "Validation Failed", "Draft pull requests are not supported in this repository.")
        made = state.add_issue(self.credential.login, self.body["title"], self._text(), branch=head, base=base)
        made.is_draft = is_draft
        return self.pull(made.number) | {"mergeable": None}

    @route("GET", REPO + "/pulls/{pull_number}")
    def pull(self, pull_number):
        pull = self._find_pull(pull_number)
        listed = self._listed_pull(pull, self.state.branches())
        mergeable = bool(self.state.merged_tree(pull)) if pull.state == "open" else None
        return listed | {"mergeable": mergeable, "merged": bool(pull.merged_at)}

    @route("PATCH", REPO + "/pulls/{pull_number}", "pull_requests")
    def edit_pull(self, pull_number):
        pull = self._find_pull(pull_number)
        pull.body = self._text() if "body" in self.body else pull.body
        pull.title, pull.updated_at = self.body.get("title", pull.title), self.state.now()
        return self.pull(pull_number)

    @route("GET", REPO + "/pulls/{pull_number}/reviews")
    def reviews(self, pull_number):
        return self.page(self._find_pull(pull_number).reviews)

    @route("GET", REPO + "/pulls/{pull_number}/comments")
    def line_comments(self, pull_number):
        return self.page(self._find_pull(pull_number).line_comments)

    @route("POST", REPO + "/statuses/{sha}", "statuses", 201)
    def set_status(self, sha):
        if self.state.git("cat-file", "-t", sha) != "commit":
            raise Refused(422, f"No commit found for SHA: {sha}")
        summary = self.body.get("description") or ""
        if len(summary) > 140 or max(summary, default="") > "\uffff":
            raise Refused(422, "Validation Failed", "description is too long, or has 4-byte Unicode")
        return self.state.set_status(
            sha, self.body["context"], self.body["state"], summary, self.body.get("target_url")
        )

    @route("GET", REPO + "/commits/{ref}/status")
    def statuses(self, ref):
        return {"statuses": self.page(list(self.state.statuses.get(ref, {}).values()))}

    @route("GET", REPO + "/commits/{ref}/check-runs", "checks")
    def check_runs(self, ref):
        return {"check_runs": self.page([each for each in self.state.check_runs.values() if each["head_sha"] == ref])}

    @route("GET", REPO + "/check-runs/{check_run_id}", "checks")
    def check_run(self, check_run_id):
        return self._find(self.state.check_runs, check_run_id)

    @route("GET", REPO + "/actions/runs", "actions")
    def workflow_runs(self):
        """Each job has a run of its own, with the same id."""
        jobs = [each for each in self.state.check_runs.values() if each["app"]["slug"] == "github-actions"]
        found = [{"id": each["id"]} for each in jobs if each["head_sha"] == self.query["head_sha"]]
        return {"workflow_runs": self.page(found)}

    @route("GET", REPO + "/actions/runs/{run_id}/jobs", "actions")
    def jobs(self, run_id):
        job = self._find(self.state.check_runs, run_id)
        return {"jobs": [{name: job[name] for name in ("id", "name", "status", "conclusion", "html_url")}]}

    @route("GET", REPO + "/actions/jobs/{job_id}/logs", "actions", 302)
    def log(self, job_id):
        self.headers["Location"] = self._find(self.state.logs, job_id)

    @route("GET", REPO + "/rules/branches/{branch}")
    def rules(self, branch):
        patterns = enumerate(self.state.rulesets)
        return [{"type": "creation", "ruleset_id": index} for index, each in patterns if fnmatch.fnmatch(branch, each)]

    @route("GET", REPO + "/rulesets/{ruleset_id}")
    def ruleset(self, ruleset_id):
        return {"name": self.state.rulesets[int(ruleset_id)], "current_user_can_bypass": "never"}

    def graphql(self):
        """Runs the query on the published schema, which checks both it and the answer."""
        root = {
            "viewer": {"login": self.credential.login},
            "repository": lambda _, **__: {"issue": lambda _, number: self._issue_node(self.state.issues[number])},
            "convertPullRequestToDraft": lambda _, input: self._set_draft(input, True),
            "markPullRequestReadyForReview": lambda _, input: self._set_draft(input, False),
        }
        result = graphql.graphql_sync(graphql_schema(), self.body["query"], root, None, self.body["variables"])
        assert all(isinstance(each.original_error, Refused) for each in result.errors or ()), result.errors
        return result.formatted

    def _issue_node(self, issue):
        def actor(login):
            return {"__typename": "Bot" if "[bot]" in login else "User", "login": login.removesuffix("[bot]")}

        texts = [(issue.author, issue.created_at), *issue.edits] if issue.edits else []
        nodes = [{"editor": actor(login), "editedAt": at} for login, at in reversed(texts)]
        last = {"lastEditedAt": nodes[0]["editedAt"], "editor": nodes[0]["editor"]} if nodes else {}
        edits = {"userContentEdits": lambda _, first: {"totalCount": len(nodes), "nodes": nodes[:first]}}
        return {"createdAt": issue.created_at} | last | edits

    def _set_draft(self, given, is_draft):
        self.require("pull_requests", "write")
        if not self.state.has_drafts:
            raise Refused(422, "Draft pull requests are not supported in this repository.")
        self._find_pull(given["pullRequestId"].removeprefix("PR_")).is_draft = is_draft
        return {"pullRequest": {"isDraft": is_draft}}

    def _text(self):
        if len(self.body.get("body", "")) > 65_536:
            raise Refused(422, "Validation Failed", "body is too long (maximum is 65536 characters)")
        return self.body.get("body", "")

    def _find(self, things, key):
        if int(key) not in things:
            raise Refused(404, "Not Found")
        return things[int(key)]

    def _find_pull(self, number):
        return self._find({key: each for key, each in self.state.issues.items() if each.branch}, number)

    def _in_state(self):
        wanted = self.query.get("state", "open")
        return [each for each in reversed(self.state.issues.values()) if wanted in ("all", each.state)]

    def _common(self, issue):
        return {
            "number": issue.number,
            "title": issue.title,
            "body": issue.body or None,
            "state": issue.state,
            "user": {"login": issue.author},
            "html_url": f"{self.state.url}/{self.state.name}/{'pull' if issue.branch else 'issues'}/{issue.number}",
            "created_at": issue.created_at,
            "updated_at": issue.updated_at,
            "closed_at": issue.closed_at,
        }

    def _issue(self, issue):
        more = {"labels": [{"name": each} for each in issue.labels], "comments": len(self.state.comments_on(issue))}
        return self._common(issue) | more | ({"pull_request": {}} if issue.branch else {})

    def _listed_pull(self, pull, branches):
        if pull.state == "open" and not pull.fork_of:
            pull.head = branches.get(pull.branch, pull.head)
        return self._common(pull) | {
            "node_id": f"PR_{pull.number}",
            "draft": pull.is_draft,
            "merged_at": pull.merged_at,
            "head": {"ref": pull.branch, "sha": pull.head, "repo": {"id": 2 if pull.fork_of else 1}},
            "base": {"ref": pull.base, "sha": branches[pull.base], "repo": {"id": 1}},
        }
