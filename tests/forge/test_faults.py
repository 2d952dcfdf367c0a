"""Paging, rate limits, failing servers and redirects, which both clients handle with the same code."""

import threading
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from untildone.forge.address import Address
from untildone.forge.errors import ForgeError, Interrupted, RateLimited, Rejected, Unavailable
from untildone.forge.github import GitHub
from untildone.forge.http import Patience
from untildone.forge.tokens import Token


class Waits(threading.Event):
    """Notes each wait, and takes no time over it."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout):
        self.seconds.append(timeout)
        return self.is_set()


@pytest.fixture
def waits():
    return Waits()


@pytest.fixture
def forge(github, waits):
    github.writer.open_issue("An issue")
    made = github.connect(stop=waits, max_wait=300)
    made.repository()
    return made


def test_every_list_is_read_to_its_end(github, forge):
    github.state.page_size = 2
    head = github.writer.push("work", {"a.txt": "a\n"})
    issues = [github.writer.open_issue("Issue", labels=["x", "y", "agent"]) for _ in range(5)]
    pulls = [github.bot.open_pull_request("work") for _ in range(3)]
    github.writer.label(pulls[0], "agent")
    for index in range(3):
        github.writer.comment(1, "A comment")
        github.writer.review(pulls[0], "commented", comments=[("a.txt", 1, "A line")])
        github.writer.set_status(head, f"status {index}", "success")
        github.add_check_run(head, f"run {index}", "success")
    assert [each.number for each in forge.labelled_issues("agent")] == issues
    assert forge.issue(issues[0]).labelling("agent").by == "writer"
    assert [each.number for each in forge.open_pull_requests()] == pulls
    assert [len(each.comments) for each in forge.reviews(pulls[0])] == [1, 1, 1]
    assert (len(forge.comments(1)), len(forge.checks(head))) == (3, 6)


def test_rate_limits_are_waited_out_by_the_forges_clock(github, forge, waits):
    github.state.clock_offset = -5000
    now = github.state.time()
    used_up = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(now) + 100}
    github.fail("POST", "comments", status=429, headers={"Retry-After": "7"})
    github.fail("POST", "comments", status=403, headers=used_up)
    github.fail("POST", "comments", status=403, body='{"message": "You have exceeded a secondary rate limit"}')
    github.fail("POST", "comments", status=503, headers={"Retry-After": formatdate(now + 90, usegmt=True)})
    forge.add_comment(1, "Once")
    assert waits.seconds == pytest.approx([7, 100, 60, 90], abs=20)
    assert forge.now() == pytest.approx(github.state.time(), abs=20)
    assert len(forge.comments(1)) == 1


def test_a_wait_is_bounded_announced_and_can_be_stopped(github, forge, waits):
    github.fail("GET", "comments", status=429, headers={"Retry-After": "200"}, times=2)
    with pytest.raises(RateLimited, match="asks to wait 4 min more") as raised:
        forge.comments(1)
    assert (waits.seconds, raised.value.outcome) == ([200], "limited")
    github.fail("GET", "comments", status=429, headers={"Retry-After": "0"}, times=11)
    with pytest.raises(RateLimited):
        forge.comments(1)

    stop, told = threading.Event(), []
    github.fail("GET", "comments", status=429, headers={"Retry-After": "500"})
    with pytest.raises(Interrupted):
        github.connect(stop=stop, on_wait=lambda text: (told.append(text), stop.set())).comments(1)
    assert told[0].endswith("limits the rate of requests: waiting 9 min.")


def test_a_failing_server_is_tried_a_few_times(github, forge, waits):
    github.fail("GET", "comments", status=0, times=2)
    github.fail("GET", "comments", status=500, times=2)
    assert (forge.comments(1), waits.seconds) == ([], [0.5, 2, 4, 8])
    github.fail("GET", "comments", times=5)
    with pytest.raises(Unavailable, match=r"keeps failing at GET .*/comments: HTTP 502"):
        forge.comments(1)


@pytest.mark.parametrize("happens", ["never", "first", "late"])
@pytest.mark.parametrize("status", [502, 0], ids=["502", "dropped"])
def test_a_write_that_seems_to_fail_is_made_once(github, forge, status, happens):
    head = github.writer.push("work", {"a.txt": "a\n"})
    earlier = forge.add_comment(1, "The same words")
    github.outsider.comment(1, "The same words")
    for path in ("comments", "pulls", "statuses"):
        github.fail("POST", path, status=status, happens=happens)
    comment = forge.add_comment(1, "The same words")
    pull = forge.create_pull_request(branch="work", base="main", title="Work", body="")
    forge.set_status(head, name="untildone", state="success", summary="Proved")

    assert [each.id for each in forge.comments(1) if each.author == "bot"] == [earlier.id, comment.id]
    assert [each.number for each in forge.open_pull_requests()] == [pull.number]
    assert [each.state for each in forge.checks(head)] == ["success"]
    writes = [path for method, path in github.requests if method == "POST" and "/api/" in path]
    assert len(writes) == (4 if happens == "first" else 7)


def test_the_last_attempt_at_a_write_is_looked_for_too(github, forge):
    github.fail("POST", "comments", times=4)
    github.fail("POST", "comments", happens="first")
    assert [forge.add_comment(1, "At last")] == forge.comments(1)


def test_threads_share_a_client(github, forge):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda index: forge.add_comment(1, f"Number {index}"), range(8)))
    assert [each.body for each in made] == [f"Number {index}" for index in range(8)]
    assert set(forge.comments(1)) == set(made)


def test_the_token_follows_no_link_or_redirect_to_another_host(github, forge):
    elsewhere, comments = github.storage.url, f"/api/v3/repos/{github.name}/issues/1/comments"
    github.fail("POST", "issues/7/comments", status=301, headers={"Location": comments})
    assert forge.add_comment(7, "Still a write").body == "Still a write"
    github.fail("GET", "comments", status=200, body="[]", headers={"Link": f'<{elsewhere}/x?page=1>; rel="next"'})
    assert len(forge.comments(1)) == 1
    github.fail("GET", "comments", status=302, headers={"Location": f"{elsewhere}/x"})
    with pytest.raises(ForgeError, match="which the token is not for"):
        forge.comments(1)
    assert github.storage.requests == []

    github.add_check_run("a" * 40, "test", "failure", "The log")
    assert forge.log(forge.checks("a" * 40)[0]) == "The log"
    assert github.storage.authorizations == [None]


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ({"status": 200, "body": "<html>Sign in</html>"}, ForgeError, "no login page"),
        ({"status": 200, "body": '[{"id": "x"}]'}, ForgeError, "not that of a forge's API"),
        ({"status": 413, "body": "<html>"}, Rejected, "size limit"),
        ({"status": 400, "body": '{"message": "a\\n::b\\u001b TOKEN"}'}, Rejected, r"a ::b \[redacted\]\. "),
        ({"status": 302, "times": 9, "headers": {"Location": "comments"}}, ForgeError, "in a circle"),
    ],
)
def test_an_odd_reply_is_a_clear_error(github, forge, fault, kind, message):
    github.fail("GET", "comments", **fault | {"body": fault.get("body", "").replace("TOKEN", github.bot.token)})
    with pytest.raises(kind, match=message):
        forge.comments(1)


def test_a_forge_that_is_down_is_worth_trying_later(github, waits):
    github.storage.shutdown()
    github.storage.server_close()
    forge = GitHub(Address(github.storage.url, "a/b"), Token("GH_TOKEN", "a-token"), Patience(stop=waits))
    with pytest.raises(Unavailable, match="Check the network") as raised:
        forge.repository()
    assert raised.value.outcome == "limited"
