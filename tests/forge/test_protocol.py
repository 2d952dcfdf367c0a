"""The `Forge` protocol, against a real Gitea and against the stand-in for GitHub."""

import time

import pytest

from tests.support.repo import wait_until
from untildone.forge.errors import Denied, NotFound, Rejected, TooLong
from untildone.forge.records import LineComment
from untildone.system.git_remote import Move, Remote, RemoteError

BRANCH = "untildone/issue-1"


def test_the_repository_its_people_and_its_clock(site):
    forge = site.connect()
    found = forge.repository()
    assert (found.name, found.default_branch, found.login) == (site.name, "main", "bot")
    assert (found.url, found.git_url) == (f"{site.url}/{site.name}", site.git_url)
    people = ("owner", "writer", "outsider", "nobody", "", "../owner", "app[bot]")
    assert [login for login in people if forge.can_write(login)] == ["owner", "writer"]
    before = time.time()
    assert before - 60 < forge.now() < time.time() + 1
    assert forge.token_environment() == site.environment

    forge.check_access(BRANCH)
    assert (forge.open_pull_requests(), forge.checks(site.branches()["main"])) == ([], [])
    with pytest.raises(Denied, match="write access"):
        site.connect(site.outsider.token).check_access(BRANCH)
    with pytest.raises(Denied, match=r"does not accept the token.*expired") as refused:
        site.connect("0123456789abcdef").repository()
    assert "0123456789abcdef" not in str(refused.value)
    site.git_url = f"{site.url}/owner/missing.git"
    with pytest.raises(NotFound, match="shows no repository owner/missing"):
        site.connect().repository()


def test_issues_with_their_labels_and_edits(site):
    forge = site.connect()
    first = site.outsider.open_issue("First", "Before")
    second, closed = (site.writer.open_issue(title, labels=["agent"]) for title in ("Second", "Closed"))
    other = site.writer.open_issue("Other", labels=["a, b"])
    site.writer.close(closed)
    site.owner.label(first, "agent")
    site.owner.unlabel(first, "agent")
    site.outsider.edit_issue(first, body="Seen by the labeller")
    site.next_second()
    site.writer.label(first, "agent")

    assert [each.number for each in forge.labelled_issues("agent")] == [first, second]
    assert [each.number for each in forge.labelled_issues("a, b")] == [other]
    assert forge.labelled_issues("no such label") == []
    assert (forge.issue(closed).is_open, forge.issue(second).body, forge.issue(second).edits) == (False, "", ())
    site.outsider.comment(first, "A comment is no edit")
    issue = forge.issue(first)
    assert (issue.title, issue.body, issue.author) == ("First", "Seen by the labeller", "outsider")
    assert (issue.labelling("Agent").by, issue.labelling("other")) == ("writer", None)
    assert issue.edits_since(issue.labelling("agent")) == ()

    site.outsider.edit_issue(first, body="Changed")
    site.owner.edit_issue(first, title="Renamed")
    site.writer.edit_issue(first, body="Changed again")
    issue = forge.issue(first)
    edits = issue.edits_since(issue.labelling("agent"))
    assert {(each.by, each.is_certain) for each in edits} == {("outsider", True), ("owner", True), ("writer", True)}
    with pytest.raises(NotFound, match="has no issue 99"):
        forge.issue(99)


def test_comments(site):
    forge, number = site.connect(), site.writer.open_issue("An issue")
    ours = forge.add_comment(number, "Ünïcode 🎉, a NUL \0 and a stray \udcff")
    theirs = site.outsider.comment(number, "Mine")
    site.outsider.edit_comment(theirs, "Mine, edited")
    assert (ours.author, ours.body) == ("bot", "Ünïcode 🎉, a NUL ? and a stray ?")
    longest = "é" * forge.longest_body
    assert forge.edit_comment(ours.id, longest).id == ours.id
    with pytest.raises(TooLong):
        forge.add_comment(number, longest + "!")
    found = [(each.id, each.author, each.body) for each in forge.comments(number)]
    assert found == [(ours.id, "bot", longest), (theirs, "outsider", "Mine, edited")]
    with pytest.raises(NotFound):
        forge.edit_comment(999_999, "Gone")


def test_the_life_of_a_pull_request(site, tmp_path):
    forge, head = site.connect(), site.writer.push(BRANCH, {"a.txt": "a\n"})
    site.outsider.open_pull_request_from_fork(BRANCH)
    assert forge.pull_requests(BRANCH) == forge.open_pull_requests() == []
    with pytest.raises(Rejected, match=r"(?i)no (commits|changes) between"):
        forge.create_pull_request(branch="main", base="main", title="Nothing", body="")

    made = forge.create_pull_request(branch=BRANCH, base="main", title="A\ntitle", body="Body", is_draft=True)
    assert (made.title, made.body, made.author, made.state, made.is_draft) == ("A title", "Body", "bot", "open", True)
    assert (made.branch, made.head, made.base) == (BRANCH, head, "main")
    again = forge.create_pull_request(branch=BRANCH, base="main", title="Again", body="")
    assert (again.number, again.title) == (made.number, "A title")
    assert [each.number for each in forge.open_pull_requests()] == [made.number]
    assert forge.pull_requests("untildone/issue") == []
    with pytest.raises(NotFound, match="is a pull request"):
        forge.issue(made.number)

    for title, is_draft in [("WIP: a title that looks like a draft's", False), ("Draft", True), ("é" * 300, False)]:
        changed = forge.update_pull_request(made.number, title=title, body="New", is_draft=is_draft)
        assert (changed.is_draft, forge.pull_request(made.number).is_draft, changed.body) == (is_draft, is_draft, "New")
    wait_until(lambda: forge.pull_request(made.number).has_conflicts is False)
    site.owner.merge(made.number)
    assert [each.state for each in forge.pull_requests(BRANCH)] == ["merged"]

    site.writer.push(BRANCH, {"b.txt": "ours\n"})
    site.writer.push("main", {"b.txt": "theirs\n"})
    second = forge.create_pull_request(branch=BRANCH, base="main", title="Second", body="")
    assert forge.pull_request(second.number).has_conflicts
    site.owner.close(second.number)
    site.owner.git(site.clone(tmp_path / "clone").path, "push", "-q", "origin", f":{BRANCH}")
    closed, merged = forge.pull_requests(BRANCH)
    assert (closed.state, merged.state, made.closed_at) == ("closed", "merged", None)
    assert closed.closed_at >= merged.closed_at >= made.updated_at


def test_reviews_and_statuses(site):
    forge, head = site.connect(), site.writer.push(BRANCH, {"a.txt": "one\ntwo\n"})
    number = site.bot.open_pull_request(BRANCH)
    site.owner.dismiss(number, site.owner.review(number, "changes_requested", "Withdrawn"))
    site.writer.review(number, "changes_requested", "Not yet", [("a.txt", 2, "Why two?")])
    site.outsider.review(number, "commented", "Drive-by", [("a.txt", 2, "An outsider's reply")])
    reviews = forge.reviews(number)
    assert [(each.author, each.verdict, each.body, each.commit) for each in reviews] == [
        ("owner", "dismissed", "Withdrawn", head),
        ("writer", "changes_requested", "Not yet", head),
        ("outsider", "commented", "Drive-by", head),
    ]
    (line,) = reviews[1].comments
    assert line == LineComment(path="a.txt", line=2, body="Why two?", diff=line.diff)

    site.writer.set_status(head, "ci", "failure", "2 failed", "https://ci.example.com/1")
    forge.set_status(head, name="untildone", state="pending", summary="Working")
    forge.set_status(head, name="untildone", state="success", summary="🎉 Proved\n" + "and so on " * 50)
    checks = {each.name: each for each in forge.checks(head)}
    assert {name: each.state for name, each in checks.items()} == {"ci": "failure", "untildone": "success"}
    assert (checks["ci"].summary, checks["ci"].url, forge.log(checks["ci"])) == (
        "2 failed",
        "https://ci.example.com/1",
        "",
    )
    assert checks["untildone"].summary.startswith("Proved and so on") and len(checks["untildone"].summary) == 140


def test_git_gets_the_token_from_its_environment(site, tmp_path):
    forge, clone = site.connect(), site.clone(tmp_path / "clone")
    clone.commit({"a.txt": "a\n"})
    head = clone.git("rev-parse", "HEAD").strip()
    with pytest.raises(RemoteError):
        Remote(site.git_url, {}, clone.path).push(Move("refs/heads/work", head, ""))
    remote = Remote(forge.repository().git_url, forge.git_environment(), clone.path)
    assert remote.push(Move("refs/heads/work", head, ""))
    assert site.branches()["work"] == head
    site.protect("locked")
    with pytest.raises(RemoteError, match="protection rule"):
        remote.push(Move("refs/heads/locked", head, ""))

    def header_for(url):
        return clone.shell(f"git config --get-urlmatch http.extraHeader {url}", forge.git_environment()).stdout

    assert header_for(f"{site.git_url}/info/refs").startswith("Authorization: Basic ")
    assert header_for(f"{site.url}/owner/other.git") == header_for(f"https://example.com/{site.name}.git") == ""
