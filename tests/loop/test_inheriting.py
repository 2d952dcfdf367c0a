"""A corrected command starts a new run, which takes over the unfinished run's baseline and work."""

import pytest

from tests.support.repo import judge_saying

WRONG = "test -f ok && false"
GIVES_UP = "echo work > ok; echo 'CONTRACT_BLOCKED: the verify command is wrong'"
GOAL = ("--goal", "make ok")
COPY = ("--worktree",)


@pytest.mark.parametrize(("before", "after"), [((), ()), (COPY, COPY), ((), COPY), (COPY, ())])
def test_the_earlier_work_is_judged_and_committed_without_the_users(repo, before, after):
    repo.write("mine", "from before")
    first = repo.wrap(GIVES_UP, *GOAL, *before, verify=WRONG)
    repo.write("README.md", "edited in between")
    ran = repo.wrap("false", *GOAL, "--commit", *after, judge=judge_saying())
    assert (ran.ending, ran.json["filesChanged"]) == ((0, "done", 0), ["ok"])
    assert f"the unfinished run main/{first.json['run']}" in ran.err
    assert "+work" in (repo.outside / "judge-prompt").read_text()
    assert (repo.git("show", "HEAD:ok"), repo.git("status", "--short")) == ("work\n", " M README.md\n?? mine\n")


@pytest.mark.parametrize("options", [(*GOAL, "--fresh"), ("--goal", "another job")])
def test_a_fresh_run_or_another_goal_inherits_nothing(repo, options):
    repo.wrap(GIVES_UP, *GOAL, verify=WRONG)
    ran = repo.wrap("touch more", *options, verify="test -f more")
    assert (ran.json["filesChanged"], "inherits" in ran.err) == (["more"], False)


def test_the_same_contract_file_is_the_same_job_whatever_its_goal(repo):
    repo.commit({"contract.yaml": f"goal: one\nverifyCommand: {WRONG}\n"})
    repo.wrap(GIVES_UP, "--contract", "contract.yaml", verify=None)
    repo.write("contract.yaml", "goal: two\nverifyCommand: test -f ok\n")
    repo.git("commit", "-qam", "Correct the contract")
    ran = repo.wrap("false", "--contract", "contract.yaml", verify=None)
    assert (ran.ending, ran.json["filesChanged"]) == ((0, "done", 0), ["ok"])


def test_work_that_the_user_has_committed_is_theirs(repo):
    repo.wrap(f"touch other; {GIVES_UP}", *GOAL, verify=WRONG)
    repo.git("add", "other")
    repo.git("commit", "-qm", "Take a part")
    assert repo.wrap("false", *GOAL).json["filesChanged"] == ["ok"]


def test_only_the_agents_lines_of_a_shared_file_are_committed(repo):
    repo.commit({"notes": "a\nb\nc\nd\ne\n"})
    repo.wrap(f"sed -i 1s/a/agent/ notes; {GIVES_UP}", *GOAL, verify=WRONG)
    repo.write("notes", "agent\nb\nc\nd\nuser\n")
    assert repo.wrap("false", *GOAL, "--commit").code == 0
    assert repo.git("show", "HEAD:notes") == "agent\nb\nc\nd\ne\n"


def test_a_weakened_check_is_not_inherited_as_the_baseline_but_an_approval_is(repo):
    repo.commit({"check.sh": "exit 1\n"})
    assert repo.wrap("echo true > check.sh", *GOAL, "--max-iterations", "1", verify="sh check.sh").code == 3
    assert repo.wrap("true", *GOAL, "--max-iterations", "1", verify="sh ./check.sh").code == 3
    assert repo.run("approve").code == 0
    assert repo.wrap("false", *GOAL, verify="sh check.sh && true").ending == (0, "done", 0)


@pytest.mark.parametrize("options", [(), COPY])
def test_closed_tasks_that_did_not_change_stay_closed(repo, options):
    plan = "- {id: a, title: A, ciCommands: [test -f a]}\n- {id: b, title: B, ciCommands: [test -f b]}\n"
    script = "touch $UNTILDONE_TASK; echo $UNTILDONE_TASK >> $OUT/tasks"
    repo.commit({"plan.yaml": plan + "- {id: c, title: C, ciCommands: ['false']}\n"})
    assert repo.wrap(script, "--plan", "plan.yaml", "--max-iterations", "3", *options, verify=None).code == 3
    repo.write("plan.yaml", plan.replace("title: B", "title: B anew") + "- {id: c, title: C, ciCommands: [test -f c]}")
    assert repo.wrap(script, "--plan", "plan.yaml", *options, verify=None).ending == (0, "done", 2)
    assert (repo.outside / "tasks").read_text().split() == ["a", "b", "c", "b", "c"]
    assert repo.has("a")


def test_a_checklist_in_a_copy_keeps_its_ticks_when_an_item_is_corrected(repo):
    items = "- [ ] one, check: `test -f I1`\n- [ ] two, check: `{}`\n"
    repo.commit({"TODO.md": items.format("false")})
    command = ("touch $UNTILDONE_TASK", "--checklist", "TODO.md", *COPY)
    assert repo.wrap(*command, verify=None).code == 5
    repo.write("TODO.md", items.format("test -f I2"))
    assert repo.wrap(*command, verify=None).ending == (0, "done", 1)
    assert (repo.has("I1"), repo.read("TODO.md").count("[x]")) == (True, 2)


def test_work_in_a_copy_that_conflicts_is_named_and_left_where_it_is(repo):
    repo.wrap(GIVES_UP, *GOAL, *COPY, verify=WRONG)
    repo.write("ok", "mine")
    ran = repo.wrap("touch more", *GOAL, verify="test -f more")
    assert (ran.code, repo.read("ok"), "nothing is inherited" in ran.err) == (0, "mine", True)
