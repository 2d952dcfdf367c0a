"""What the forge refuses, and a crash between any two steps."""

import pytest

from tests.issue.conftest import BRANCH
from tests.support.repo import finish, wait_until

ASKS = "touch begun; untildone agent block 'Which colour?'"


def test_a_protected_branch_is_refused_before_any_turn(on_gitea):
    on_gitea.site.protect("untildone/*")
    on_gitea.site.owner.call("PATCH", "/branch_protections/untildone%2F%2A", enable_push=True)
    on_gitea.site.owner.push(BRANCH, {})
    on_gitea.site.owner.call("PATCH", "/branch_protections/untildone%2F%2A", enable_push=False)

    ran = on_gitea.wrap("touch ok")

    assert (ran.code, on_gitea.turns) == (2, 0) and "protected" in ran.json["reason"]


@pytest.mark.parametrize(
    ("options", "without", "cause"),
    [
        ((), ["pull_requests"], "pull-requests: write"),
        (("--goal", "Another"), [], "both give the goal"),
    ],
)
def test_what_could_not_be_published_is_refused_before_any_turn_or_write(project, options, without, cause):
    project.env = dict.fromkeys(project.env, project.site.token(kind="fine-grained", without=without))
    refs = project.remote("for-each-ref")

    ran = project.wrap("touch ok", *options)

    assert (ran.code, project.turns, project.remote("for-each-ref")) == (2, 0, refs)
    assert cause in (ran.json["reason"] + ran.json["need"]).lower()


def test_a_refused_push_is_no_success_and_the_work_can_go_to_another_branch(project):
    project.site.protect(BRANCH)

    ran = project.wrap("touch ok")

    assert ran.ending == (5, "blocked", 1) and ran.json["reason"].startswith("the work is proved, but")
    assert "protection rule" in ran.json["need"]
    assert project.run("status", "--json").json["outcome"] == "blocked"
    assert project.wrap("touch ok", "--branch", "elsewhere").ending == (0, "done", 1)
    assert (project.files("elsewhere"), project.turns) == ({"ok"}, 1)


def test_a_closed_issue_gets_no_push(project):
    process = project.start("touch ok; until test -f $OUT/go; do sleep 0.05; done")
    wait_until(lambda: project.turns)
    project.site.writer.close(1)
    (project.repo.outside / "go").touch()

    assert "called off" in finish(process).json["reason"]
    assert list(project.site.branches()) == ["main"]


def test_a_kill_at_each_write_neither_doubles_nor_loses_anything(project):
    """The supervisor is killed as each write arrives, and the forge then performs it."""
    killed_at, process = [], None

    class KillingLog(list):
        def append(self, request):
            method, path = request
            tip = method == "POST" and project.site.state.branches().get(BRANCH)
            if tip and path.endswith(("/pulls", f"/statuses/{tip}", "/1/comments")) and path not in killed_at:
                killed_at.append(path)
                process.kill()

    project.site.server.requests = KillingLog()
    for _ in range(3):
        process = project.start(ASKS)
        assert finish(process).code == -9
    assert project.wrap(ASKS).ending == (5, "blocked", 1)

    assert len(killed_at) == 3
    assert (project.pull().is_draft, project.status(), len(project.said())) == (True, "pending", 1)
    assert (project.remote("rev-list", "--count", f"main..{BRANCH}"), project.turns) == ("1", 1)


def test_a_fresh_machine_opens_the_pull_request_for_a_branch_that_was_pushed(project):
    process = project.start("touch new; until test -f $OUT/go; do sleep 0.05; done", verify="true")
    wait_until(lambda: project.turns)
    project.site.fail("POST", "/pulls$", status=422, body='{"message": "Validation Failed"}')
    (project.repo.outside / "go").touch()
    assert (finish(process).code, project.forge.pull_requests(BRANCH)) == (5, [])
    tips = project.site.branches()

    project.move_to_a_fresh_machine()
    assert project.wrap("false", verify="true").ending == (0, "done", 0)
    assert (project.site.branches(), project.status(), project.pull().is_draft) == (tips, "success", False)
