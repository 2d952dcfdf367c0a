"""`--commit-each`: a commit for each closed task or kept gain, there at every ending."""

import pytest

from tests.support.repo import finish, judge_saying, wait_until

TITLES = ["Add one", "Add two", "Add three"]
LIST = "".join(f"- [ ] {title}\n  - check: `test -f I{n}`\n" for n, title in enumerate(TITLES, 1))
EACH = "echo $UNTILDONE_TASK > $UNTILDONE_TASK"
GIVES_UP_TWO = f"""
    if [ $UNTILDONE_TASK = I2 ] && [ ! -e $OUT/can ]; then
        echo half > half; echo half >> README.md; echo 'CONTRACT_BLOCKED: impossible'
    else {EACH}; fi"""
PLACES = {
    "in place": ("--commit",),
    "worktree": ("--commit", "--worktree"),
    "branch": ("--branch", "work"),
    "jobs": ("--commit", "--jobs", "2"),
}


@pytest.fixture(autouse=True)
def checklist(repo):
    repo.commit({"TODO.md": LIST})
    repo.git("tag", "start")


def wrap(repo, script, *options, start=False):
    run = repo.start_wrap if start else repo.wrap
    return run(script, "--checklist", "TODO.md", *options, verify=None)


def tip(options):
    return "work" if "--branch" in options else "HEAD"


def commits(repo, ref="HEAD"):
    """Each commit's subject and files, oldest first."""
    log = repo.git("log", "--reverse", "--name-only", "--format=%x00%s", f"start..{ref}")
    return [(lines[0], lines[2:]) for lines in map(str.splitlines, log.split("\0")[1:])]


def item(number):
    return TITLES[number - 1], [f"I{number}", "TODO.md"]


def hook(repo, script, name="pre-commit"):
    return repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n", executable=True)


def test_it_needs_a_place_for_its_commits(repo):
    ran = wrap(repo, EACH, "--commit-each")
    assert ran.code == 2 and "--commit or --branch" in ran.err


@pytest.mark.parametrize("options", PLACES.values(), ids=PLACES)
def test_closed_items_are_committed_and_a_given_up_one_never_is(repo, options):
    repo.write("draft", "mine")
    assert wrap(repo, GIVES_UP_TWO, "--commit-each", *options).code == 5
    assert sorted(commits(repo, tip(options))) == [item(1), item(3)]
    ticks = [repo.git("show", f"{tip(options)}{back}:TODO.md").count("[x]") for back in ("~", "")]
    assert ticks == [1, 2]
    assert "+half" in repo.run("diff").out

    repo.run("amend", "--skip", "I2")
    assert repo.run("resume").code == 0
    assert sorted(commits(repo, tip(options))[:2]) == [item(1), item(3)]
    assert repo.git("diff", "--name-only", "start", tip(options)).split() == ["I1", "I3", "TODO.md"]
    assert repo.git("status", "--porcelain") == "?? draft\n"


def test_a_race_commits_each_item_of_its_winner(repo):
    assert wrap(repo, GIVES_UP_TWO, "--commit-each", "--commit", "--race", "2").code == 5
    repo.run("amend", "--skip", "I2")
    assert repo.run("resume").code == 0
    assert [(subject, files[0]) for subject, files in commits(repo)] == [("Add one", "I1"), ("Add three", "I3")]
    assert repo.git("status", "--porcelain") == "" and not repo.has("half")


def test_an_item_that_is_taken_up_again_has_its_edits_back(repo):
    wrap(repo, GIVES_UP_TWO, "--commit-each", "--commit")
    assert not repo.has("half")
    (repo.outside / "can").touch()
    assert repo.run("resume").code == 0
    assert commits(repo) == [item(1), item(3), ("Add two", ["I2", "README.md", "TODO.md", "half"])]


@pytest.mark.parametrize("first", [("--commit",), ("--worktree",)])
def test_an_amendment_commits_what_had_closed_before_it(repo, first):
    wrap(repo, GIVES_UP_TWO, *first)
    later = () if "--commit" in first else ("--branch", "work")
    assert repo.run("amend", "--commit-each", "--skip", "I2", *later).code == 0
    assert repo.run("resume").code == 0
    assert commits(repo, tip(later))[:2] == [item(1), item(3)]
    assert repo.git("diff", "--name-only", "start", tip(later)).split() == ["I1", "I3", "TODO.md"]


@pytest.mark.parametrize("place", ["in place", "worktree", "branch"])
def test_a_corrected_command_continues_the_commits(repo, place):
    options = PLACES[place]
    first = wrap(repo, GIVES_UP_TWO, "--commit-each", *options)
    (repo.outside / "can").touch()
    ran = wrap(repo, GIVES_UP_TWO, "--commit-each", "--protect", "nothing/**", *options)
    assert (ran.code, ran.json["iterations"]) == (0, 1) and ran.json["run"] != first.json["run"]
    assert [subject for subject, _ in commits(repo, tip(options))] == ["Add one", "Add three", "Add two"]
    assert repo.git("show", f"{tip(options)}:TODO.md").count("[x]") == 3


@pytest.mark.parametrize("place", ["in place", "worktree"])
def test_a_hooks_refusal_loses_nothing(repo, place):
    refusing = hook(repo, "! git diff --cached --name-only | grep -q I2")
    ran = wrap(repo, EACH, "--commit-each", *PLACES[place])
    assert ran.code == 5 and "task I2 is finished, but git refused" in ran.json["reason"]
    assert repo.has("I2") and commits(repo) == [item(1)]
    refusing.unlink()
    assert repo.run("resume").code == 0
    assert commits(repo) == [item(1), item(2), item(3)]


@pytest.mark.parametrize("place", ["in place", "worktree"])
def test_what_a_hook_formats_is_in_the_items_commit(repo, place):
    hook(repo, "for f in $(grep -l '^I' I?); do echo formatted > $f; exit 1; done")
    assert wrap(repo, EACH, "--commit-each", *PLACES[place]).code == 0
    assert commits(repo) == [item(1), item(2), item(3)]
    assert (repo.git("show", "HEAD~2:I1"), repo.git("status", "--porcelain")) == ("formatted\n", "")


@pytest.mark.parametrize("place", ["in place", "worktree", "branch"])
def test_a_crash_just_after_a_commit_does_not_double_it(repo, place):
    held = 'test "$1" = committed && grep -q refs/heads && mkdir $OUT/made && until [ -e $OUT/go ]; do sleep .05; done'
    hook(repo, f"{held}; true", "reference-transaction")
    process = wrap(repo, EACH, "--commit-each", *PLACES[place], start=True)
    wait_until((repo.outside / "made").exists)
    process.kill()
    (repo.outside / "go").touch()
    finish(process)
    assert wrap(repo, EACH, "--commit-each", *PLACES[place]).code == 0
    assert commits(repo, tip(PLACES[place])) == [item(1), item(2), item(3)]


def test_a_stop_just_after_an_item_has_closed_still_commits_it(repo):
    held = "test -f I1 && if [ -e I2 ]; then touch $OUT/in; sleep 600; fi"
    repo.commit({"TODO.md": LIST.replace("test -f I1", held)})
    repo.git("tag", "-f", "start")
    process = wrap(repo, EACH, "--commit-each", "--commit", start=True)
    wait_until((repo.outside / "in").exists)
    repo.run("stop")
    assert (finish(process).code, commits(repo)) == (8, [item(1), item(2)])


@pytest.mark.parametrize("place", ["worktree", "branch"])
def test_a_rollback_of_committed_work_is_a_commit_of_its_own(repo, place):
    options = PLACES[place]
    wrap(repo, EACH, "--commit-each", "--max-iterations", "2", *options)
    repo.run("rollback", "1")
    assert repo.run("resume").code == 0
    undone = ("Roll the work back to turn 1", ["I2", "TODO.md"])
    assert commits(repo, tip(options)) == [item(1), item(2), undone, item(2), item(3)]


def test_a_branch_goes_on_after_head_has_moved_and_never_while_checked_out(repo):
    wrap(repo, EACH, "--commit-each", "--max-iterations", "1", "--branch", "work")
    repo.commit({"other": "mine"})
    repo.git("worktree", "add", "-q", str(repo.outside / "look"), "work")
    ran = repo.run("resume", "--json")
    assert ran.code == 5 and "checked out" in ran.json["reason"]
    repo.git("worktree", "remove", str(repo.outside / "look"))
    assert repo.run("resume").code == 0
    assert commits(repo, "work") == [item(1), item(2), item(3)]


def test_an_uncommitted_checklist_stays_uncommitted(repo):
    repo.write("new.md", LIST)
    assert repo.wrap(EACH, "--checklist", "new.md", "--commit-each", "--commit", verify=None).code == 0
    assert [files for _, files in commits(repo)] == [["I1"], ["I2"], ["I3"]]


def test_the_users_edits_are_not_set_aside_with_an_items(repo):
    wrap(
        repo, "touch I1; test $UNTILDONE_TASK = I1 || touch half", "--commit-each", "--commit", "--max-iterations", "2"
    )
    repo.write("draft", "mine")
    assert wrap(repo, GIVES_UP_TWO, "--commit-each", "--commit", "--max-iterations", "9").code == 5
    assert repo.has("draft") and not repo.has("half") and commits(repo) == [item(1), item(3)]


@pytest.mark.parametrize("options", [("--commit",), ("--branch", "work", "--race", "2")])
def test_each_kept_gain_is_a_commit(repo, options):
    repo.commit({"n": "10\n"})
    repo.git("tag", "-f", "start")
    script = "case $UNTILDONE_ITERATION in 1) n=8;; 2) n=20;; *) n=5;; esac; echo $n > n; echo Hypothesis: Use $n"
    measuring = ("--mode", "optimize", "--measure", "cat n", "--direction", "lower", "--target", "5")
    assert repo.wrap(script, "--commit-each", *measuring, *options, verify="true").code == 0
    made = commits(repo, tip(options))
    gains = [("Use 8", ["n"]), ("Use 5", ["n"])]
    assert made == gains or ("--race" in options and made == gains[1:])  # a later candidate may be measured first
    assert "measured 5 against" in repo.git("log", "-1", tip(options))


def test_a_message_says_what_changed_and_what_proved_it(repo):
    repo.commit({"test_a.py": "import a\ndef test_one(): assert a.one\n", "a.py": "one = 0\n"})
    goal = "Repair the module a. " + "It has been broken for long. " * 4
    options = ("--commit", "--goal", goal, "--hidden-verify", "true UNSEEN")
    env = {"API_TOKEN": "hunter2hunter2"}
    script = "echo 'one = 1' > a.py; touch b; rm -f README.md"
    repo.wrap(script, *options, verify="false", env=env)
    repo.run("amend", "--verify", "pytest -q # hunter2hunter2", "--judge-cmd", judge_saying(), env=env)
    assert repo.run("resume", env=env).code == 0
    subject, *body = repo.git("log", "-1", "--format=%B").splitlines()
    assert subject == "Repair the module a" and "UNSEEN" not in str(body) and "hunter2" not in str(body)
    expected = ["- README.md (deleted)", "- a.py", "- b (new)", "- the hidden check passed", "Amendments:"]
    expected += ["- `pytest -q # [redacted API_TOKEN]`: exit 0, 1 passed", "- the judge agreed: looks right"]
    assert [line for line in expected if line not in body] == []
