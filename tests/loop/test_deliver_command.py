"""`untildone deliver`: the unproved work of a stopped run."""

import pytest

from tests.support.repo import finish, wait_until

HALF = "if [ -e $OUT/can ]; then echo whole | tee ok work; else echo half > work; echo CONTRACT_BLOCKED: no; fi"


def finish_the_run(repo):
    (repo.outside / "can").touch()
    assert repo.run("resume").code == 0


@pytest.mark.parametrize("options", [(), ("--commit",)])
def test_a_copys_work_comes_to_the_tree_and_the_run_goes_on(repo, options):
    repo.wrap(HALF, "--worktree", *options)
    repo.write("draft", "mine")
    for _ in range(2):
        ran = repo.run("deliver")
        assert ran.code == 0 and "not proved" in ran.out
    assert repo.git("status", "--porcelain") == "?? draft\n?? work\n"
    finish_the_run(repo)
    assert (repo.read("work"), repo.read("draft")) == ("whole\n", "mine")
    assert repo.git("ls-files").split() == ["README.md", *(["ok", "work"] if options else [])]


@pytest.mark.parametrize("options", [("--worktree",), ("--commit",)])
def test_work_goes_to_a_branch_that_says_it_is_not_proved(repo, options):
    repo.write("draft", "mine")
    repo.wrap(HALF, *options)
    status = repo.git("status", "--porcelain", "--branch")
    for _ in range(2):
        said = repo.run("deliver", "--branch", "wip", "--json").json
        assert (said["proved"], said["commit"]) == (False, repo.git("rev-parse", "wip").strip())
    assert "not proved" in repo.git("log", "-1", "wip") and repo.git("rev-list", "--count", "main..wip") == "1\n"
    assert repo.git("diff", "--name-only", "main", "wip") == "work\n"
    assert repo.git("status", "--porcelain", "--branch") == status
    finish_the_run(repo)
    assert repo.read("work") == "whole\n" and ("work" in repo.git("ls-files")) == ("--commit" in options)


@pytest.mark.parametrize("is_contract_wrong", [False, True])
def test_a_later_proof_follows_on_the_runs_own_branch(repo, is_contract_wrong):
    repo.wrap(HALF, "--branch", "fix")
    assert repo.run("deliver").code == 0 and not repo.has("work")
    if is_contract_wrong:
        repo.run("amend", "--verify", "test -f work")
    finish_the_run(repo)
    assert repo.git("show", "fix:work") == ("half\n" if is_contract_wrong else "whole\n")
    assert "Proved by" in repo.git("log", "-1", "fix") and "not proved" in repo.git("log", "-1", "fix~")


def test_nothing_of_the_users_is_overwritten(repo):
    repo.wrap(HALF, "--worktree")
    repo.write("work", "mine")
    ran = repo.run("deliver")
    assert (ran.code, repo.read("work")) == (5, "mine") and "conflicts with your edits to work" in ran.err
    repo.git("branch", "taken")
    assert [repo.run("deliver", "--branch", name).code for name in ("taken", "main", "a..b", "")] == [2] * 4


def test_it_is_refused_from_inside_a_turn_on_a_live_run_and_with_no_work(repo):
    held = "untildone deliver; echo $? > $OUT/inside; sleep 600"
    process = repo.start_wrap(held, "--worktree")
    wait_until(lambda: repo.count("inside"))
    assert ((repo.outside / "inside").read_text(), repo.run("deliver").code) == ("2\n", 75)
    repo.run("stop")
    finish(process)
    ran = repo.run("deliver")
    assert ran.code == 2 and "no work to deliver" in ran.err


def test_unmerged_work_is_named_with_a_command_that_applies_it(repo):
    repo.commit({"TODO.md": "- [ ] a\n  - check: `test -f I1`\n- [ ] b\n  - check: `false`\n"})
    script = "touch $UNTILDONE_TASK; test $UNTILDONE_TASK = I1 || echo CONTRACT_BLOCKED: no"
    repo.wrap(script, "--checklist", "TODO.md", "--jobs", "2", "--worktree", verify=None)
    left = repo.run("deliver", "--json").json["left"]
    assert repo.has("I1") and not repo.has("I2")
    assert repo.shell(left["task I2"]).returncode == 0 and repo.has("I2")
