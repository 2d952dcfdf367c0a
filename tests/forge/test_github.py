"""What only GitHub has: kinds of token, GraphQL, check runs and rulesets."""

import pytest

from tests.support.github.description import descriptions
from untildone.forge.errors import Denied, NotFound

JOB = "github-actions[bot]"
COMMIT = "a" * 40


@pytest.mark.parametrize(("login", "kind"), [("bot", "fine-grained"), (JOB, "app")])
def test_the_access_check_names_each_missing_permission_and_changes_nothing(github, login, kind):
    forge = github.connect(github.token(login, kind))
    forge.check_access("work")
    assert forge.repository().login == login
    for permission in ("contents", "pull_requests", "issues", "statuses"):
        with pytest.raises(Denied, match=f"permission `{permission.replace('_', '-')}: write`"):
            github.connect(github.token(login, kind, without=[permission])).check_access("work")
    assert not (github.state.issues or github.state.comments or github.state.statuses)


def test_the_access_check_names_other_obstacles(github):
    with pytest.raises(Denied, match="the scope `repo`"):
        github.connect(github.token(without=["statuses"])).check_access("work")
    github.state.lets_actions_open_pulls = False
    with pytest.raises(Denied, match="Allow GitHub Actions to create"):
        github.connect(github.token(JOB, "app")).check_access("work")
    github.fail("GET", "/repos/", status=403, headers={"X-GitHub-SSO": "required"})
    with pytest.raises(Denied, match="single sign-on"):
        github.connect().check_access("work")
    github.add_ruleset("untildone/*")
    github.connect().check_access("work")
    with pytest.raises(Denied, match=r"protected by the ruleset 'untildone/\*'"):
        github.connect().check_access("untildone/issue-1")
    github.state.is_archived = True
    with pytest.raises(Denied, match="is archived"):
        github.connect().check_access("work")


def test_without_graphql_an_issue_may_have_been_edited_once_anything_changed(github):
    github.state.has_graphql = False
    forge, number = github.connect(), github.outsider.open_issue("Title", "Body")
    github.state.clock_offset = 100
    github.writer.label(number, "agent")
    issue = forge.issue(number)
    assert issue.edits_since(issue.labelling("agent")) == ()
    github.state.clock_offset = 200
    github.outsider.edit_issue(number, body="Changed")
    issue = forge.issue(number)
    assert [(each.by, each.is_certain) for each in issue.edits_since(issue.labelling("agent"))] == [("outsider", False)]
    with pytest.raises(Denied, match="does not say whose"):
        github.connect(github.token(JOB, "app")).repository()


def test_no_edit_hides_behind_many_others_or_a_bots_name(github):
    forge, number = github.connect(), github.outsider.open_issue("Title", "Body")
    edits = github.state.issues[number].edits
    edits.append(("owner[bot]", "2099-01-01T00:00:00Z"))
    assert [each.by for each in forge.issue(number).edits] == ["owner[bot]"]
    edits += [("writer", "2099-01-02T00:00:00Z")] * 100
    assert [(each.by, each.is_certain) for each in forge.issue(number).edits] == [("outsider", False)]


def test_a_moved_issue_is_not_taken_for_ours(github):
    forge, number = github.connect(), github.writer.open_issue("Moved here")
    github.fail("GET", "/issues/7$", status=301, headers={"Location": str(number)})
    with pytest.raises(NotFound, match="was moved to"):
        forge.issue(7)


def test_where_there_are_no_drafts_the_title_says_it(github):
    github.state.has_drafts = False
    github.writer.push("work", {"a.txt": "a\n"})
    forge = github.connect()
    made = forge.create_pull_request(branch="work", base="main", title="Work", body="", is_draft=True)
    assert (made.title, made.is_draft, github.state.issues[made.number].title) == ("Work", True, "[Draft] Work")
    for is_draft, title in [(False, "Work"), (True, "[Draft] Work")]:
        assert forge.update_pull_request(made.number, title="Work", body="", is_draft=is_draft).is_draft == is_draft
        assert github.state.issues[made.number].title == title

    github.state.issues[made.number].is_draft, github.state.has_graphql = True, False
    stays = forge.update_pull_request(made.number, title="Done", body="Proved", is_draft=False)
    assert (stays.is_draft, stays.body) == (True, "Proved")


@pytest.mark.parametrize("without", [[], ["checks"]], ids=["check runs", "jobs"])
def test_check_runs_and_their_logs(github, without):
    lines = ["noise"] * 50_000 + ["FAILED test_add", "##[error]exit code 1", "Post job cleanup.", "git version"]
    log = "\ufeff" + "".join(f"2026-01-02T03:04:05.1234567Z {line}\r\n" for line in lines)
    conclusions = ["failure", "timed_out", "success", "skipped", "neutral", "cancelled", "action_required", None]
    for conclusion in conclusions:
        github.add_check_run(COMMIT, str(conclusion), conclusion, log)
    forge = github.connect(github.token(kind="fine-grained", without=without))
    checks = forge.checks(COMMIT)
    assert [each.state for each in checks] == ["failure"] * 2 + ["success"] * 3 + ["error"] * 2 + ["pending"]
    text = forge.log(checks[0])
    assert text.startswith("noise\n") and len(text) < 200_000
    assert text.endswith("noise\nFAILED test_add\n##[error]exit code 1")
    github.storage.files.clear()
    assert forge.log(checks[0]) == ""
    with pytest.raises(Denied, match="`actions: read`"):
        github.connect(github.token(JOB, "app", without=["actions"])).log(checks[0])


def test_another_apps_report_is_its_log(github):
    github.add_check_run(COMMIT, "lint", "failure", "3 problems", app="linter")
    forge = github.connect()
    assert forge.log(forge.checks(COMMIT)[0]) == "3 problems"


def test_the_stand_in_notices_departures_from_the_description():
    github, pulls = descriptions()[0], "/repos/{owner}/{repo}/pulls"
    for method, query, body in [
        ("GET", {"limit": "5"}, None),
        ("GET", {"state": "merged"}, None),
        ("POST", {}, {"head": "a"}),
        ("POST", {}, {"head": "a", "base": "b", "wip": True}),
    ]:
        with pytest.raises(AssertionError):
            github.check_request(method, pulls, query, body)
    for given in ({"number": "1"}, {"mergeable": True}, {"head": {"repo": {"id": None}}}):
        with pytest.raises(AssertionError):
            github.reply("GET", pulls, 200, [given])
