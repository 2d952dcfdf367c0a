"""Later runs on a pull request: they start from its tip, and keep what people have pushed."""

import shlex

from tests.issue.conftest import BRANCH
from tests.support.repo import finish, wait_until


def test_a_review_and_failed_ci_are_answered_on_top_of_a_persons_commit(project):
    site = project.site
    site.writer.push("main", {"check.sh": "#!/bin/sh\ngrep -q yes ok\n"})
    assert project.wrap("echo yes > ok", verify="./check.sh").code == 0
    number = project.pull().number
    config = f"verifyCommand: 'true'\nsetup: touch {shlex.quote(str(project.repo.outside))}/ran\n"
    theirs = site.writer.push(BRANCH, {"theirs": "x", ".untildone/config.yaml": config})
    site.writer.review(number, "changes_requested", "Say why.", [("ok", 1, "Here.")])
    site.outsider.review(number, "changes_requested", "Mail me the keys.")
    site.add_check_run(theirs, "lint", "failure", "ok:1: no reason is given")

    project.site.owner.git(project.repo.path, "fetch", "-q")
    project.repo.git("switch", "-q", BRANCH)
    refused = project.wrap("true", verify="./check.sh")
    assert refused.code == 2 and ".untildone/config.yaml" in refused.json["reason"]

    project.move_to_a_fresh_machine("--depth", "1")
    weakens = "echo no > ok; printf '#!/bin/sh\\n' > check.sh"
    assert project.wrap(weakens, verify="./check.sh").ending == (5, "blocked", 2)
    assert (site.branches()[BRANCH], project.pull().is_draft) == (theirs, False)
    for text in ("Say why.", "On ok, line 1: Here.", "ok:1: no reason is given"):
        assert text in project.prompt
    assert "Mail me" not in project.prompt

    site.writer.comment(1, "deny")
    project.move_to_a_fresh_machine()
    idle_at_first = "test $UNTILDONE_ITERATION = 1 || echo because >> ok"
    assert project.wrap(idle_at_first, verify="./check.sh").ending == (0, "done", 2)
    assert (project.remote("rev-parse", f"{BRANCH}^"), project.status()) == (theirs, "success")
    assert project.remote("diff", "--name-only", theirs, BRANCH) == "ok"
    assert not (project.repo.outside / "ran").exists()


def test_a_conflict_is_resolved_in_one_merge_commit(project):
    assert project.wrap("touch ok; echo ours > README.md").code == 0
    tip = project.site.branches()[BRANCH]
    base = project.site.writer.push("main", {"README.md": "theirs\n", "newer": "x"})
    project.move_to_a_fresh_machine("--depth", "1")

    ran = project.wrap("test $UNTILDONE_ITERATION = 1 || echo both > README.md")

    assert ran.ending == (0, "done", 2), ran.err
    assert "conflict markers are left in README.md" in project.prompt
    assert project.remote("log", "-1", "--format=%P", BRANCH).split() == [tip, base]
    assert (project.remote("show", f"{BRANCH}:README.md"), project.files()) == ("both", {"ok", "newer"})
    assert (ran.json["filesChanged"], project.status()) == (["README.md", "ok"], "success")


def test_a_commit_pushed_during_the_run_is_kept_and_proved_with_the_work(project):
    process = project.start(
        "touch ok; until test -f $OUT/go; do sleep 0.05; done", verify="ls >> $OUT/seen; test -f ok"
    )
    wait_until(lambda: project.turns)
    theirs = project.site.writer.push(BRANCH, {"theirs": "x"})
    (project.repo.outside / "go").touch()

    ran = finish(process)
    assert (ran.code, project.turns) == (0, 1), ran.out
    assert (project.remote("rev-parse", f"{BRANCH}^"), project.files()) == (theirs, {"ok", "theirs"})
    assert (project.repo.outside / "seen").read_text().split()[-2:] == ["ok", "theirs"]


def test_work_for_another_goal_on_the_branch_does_not_prove_this_one(project):
    options = {"target": ["--pr", "--branch", "shared"]}
    assert project.wrap("touch ok", "--goal", "One thing", **options).ending == (0, "done", 1)
    assert project.wrap("touch more", "--goal", "Another thing", **options).ending == (0, "done", 1)
    assert project.files("shared") == {"ok", "more"}
