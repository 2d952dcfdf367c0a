"""What only Gitea has: its scopes, what it hides from a token, its paging and its Actions."""

import pytest

from tests.support.forges import GiteaSite
from tests.support.repo import wait_until
from untildone.forge import gitea as client
from untildone.forge.errors import Denied

SCOPES = ("write:repository", "write:issue", "read:user")


def test_the_documented_scopes_are_enough_and_a_missing_one_is_named(gitea):
    gitea.connect(gitea.server.token("bot", SCOPES)).check_access("work")
    for missing in SCOPES:
        scopes = tuple(each.replace("write", "read") if each == missing else each for each in SCOPES)
        scopes = scopes[:2] if missing == "read:user" else scopes
        with pytest.raises(Denied, match=f"has the scope {missing} "):
            gitea.connect(gitea.server.token("bot", scopes)).check_access("work")
    gitea.protect("main")
    with pytest.raises(Denied, match="main is protected"):
        gitea.connect().check_access("main")

    number = gitea.writer.open_issue("Public")
    assert gitea.connect("", needs_token=False).issue(number).title == "Public"


def test_a_private_repository_does_not_say_who_edited_an_issue(gitea_server):
    site = GiteaSite(gitea_server, private=True)
    site.owner.call("PUT", "/collaborators/outsider", permission="read")
    forge, number = site.connect(), site.outsider.open_issue("Title", "Body")
    site.writer.label(number, "agent")
    site.next_second()
    site.outsider.edit_issue(number, body="Changed")
    issue = forge.issue(number)
    assert [(each.by, each.is_certain) for each in issue.edits_since(issue.labelling("agent"))] == [("outsider", False)]
    assert (forge.can_write("writer"), forge.can_write("outsider")) == (True, False)


def test_a_history_that_gitea_has_shortened_is_not_trusted(gitea):
    forge, number = gitea.connect(), gitea.outsider.open_issue("Title", "Body")
    for index, person in enumerate([gitea.outsider] + [gitea.writer] * 21):
        person.edit_issue(number, body=f"Text {index}")
    assert [(each.by, each.is_certain) for each in forge.issue(number).edits] == [("outsider", False)]


def test_a_team_that_only_reads_is_never_taken_for_writers(gitea):
    def boss(method, path, **body):
        return gitea.server.call("boss", method, path, **body)

    def add_team(member, access):
        units = dict.fromkeys(("repo.code", "repo.issues", "repo.pulls"), access)
        team = boss("POST", "/orgs/firm/teams", name=member, units_map=units, includes_all_repositories=True)
        boss("PUT", f"/teams/{team['id']}/members/{member}")

    boss("POST", "/orgs", username="firm")
    boss("POST", "/orgs/firm/repos", name="app")
    gitea.git_url = f"{gitea.url}/firm/app.git"
    add_team("bot", "write")
    add_team("writer", "write")
    forge = gitea.connect(gitea.server.token("bot", SCOPES))
    assert [forge.can_write(each) for each in ("boss", "writer", "outsider")] == [True, True, False]
    add_team("outsider", "read")
    with pytest.raises(Denied, match="Add bot to the repository's teams"):
        forge.can_write("outsider")
    for team in boss("GET", "/orgs/firm/teams"):
        boss("PUT", f"/teams/{team['id']}/members/bot")
    boss("PUT", "/repos/firm/app/collaborators/owner", permission="write")
    forge = gitea.connect(gitea.server.token("bot", (*SCOPES, "read:organization")))
    assert [forge.can_write(each) for each in ("boss", "writer", "owner", "outsider")] == [True, True, True, False]


def test_every_list_is_read_to_its_end(gitea, monkeypatch):
    monkeypatch.setattr(client, "_PAGE", 2)
    forge, head = gitea.connect(), gitea.writer.push("work", {"a.txt": "a\n"})
    issues = [gitea.writer.open_issue("Issue", labels=["x", "y", "z"]) for _ in range(3)]
    pull = gitea.bot.open_pull_request("work")
    for index in range(5):
        gitea.writer.comment(issues[0], "A comment")
        gitea.writer.review(pull, "commented", "A review")
        gitea.writer.set_status(head, f"status {index}", "success")
    gitea.owner.label(issues[0], "agent")
    assert [each.number for each in forge.labelled_issues("z")] == issues
    assert forge.issue(issues[0]).labelling("agent").by == "owner"
    assert (len(forge.comments(issues[0])), len(forge.reviews(pull)), len(forge.checks(head))) == (5, 5, 5)


def test_the_log_of_a_failed_actions_job(gitea):
    """The test plays the runner, over the protocol that runners use."""
    headers = {}

    def runner(method, **body):
        url = f"{gitea.url}/api/actions/runner.v1.RunnerService/{method}"
        return gitea.server.http.post(url, json=body, headers=headers).raise_for_status().json()

    token = gitea.owner.call("POST", "/actions/runners/registration-token")["token"]
    registered = runner("Register", name="runner", token=token, labels=["linux"])["runner"]
    headers |= {"x-runner-uuid": registered["uuid"], "x-runner-token": registered["token"]}
    workflow = "on: push\njobs:\n  test:\n    runs-on: linux\n    steps: [{run: make test}]\n"
    head = gitea.writer.push("work", {".gitea/workflows/ci.yml": workflow})
    task = wait_until(lambda: runner("FetchTask").get("task"))["id"]
    rows = [{"time": "2026-01-02T03:04:05Z", "content": line} for line in ("collected 2", "FAILED test_add")]
    runner("UpdateLog", taskId=task, index=0, rows=rows, noMore=True)
    runner("UpdateTask", state={"id": task, "result": "RESULT_FAILURE", "stoppedAt": "2026-01-02T03:04:06Z"})

    forge = gitea.connect(gitea.server.token("bot", SCOPES))
    (check,) = wait_until(lambda: [each for each in forge.checks(head) if each.state == "failure"])
    assert check.url.startswith(f"{gitea.url}/{gitea.name}/actions/runs/")
    assert forge.log(check) == "collected 2\nFAILED test_add\n"
    gitea.owner.call("PATCH", "", private=True)
    assert (forge.log(check), gitea.connect(gitea.owner.token).log(check)) == ("", "collected 2\nFAILED test_add\n")
