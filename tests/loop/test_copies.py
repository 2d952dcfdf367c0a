"""A pass in a copy counts only if it holds on what leaves the copy, and no turn is paid for that a copy rules out."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from tests.loop.test_parallel import assert_nothing_is_left, plan, together
from tests.support.repo import Repo, finish, is_running, wait_until

LONG = "echo $$ > $OUT/pid; echo >> $OUT/in; exec sleep 999"


def kept(text):
    return Path(re.search(r"is kept in (\S+?)\.?(?:\s|$)", text)[1])


def add_submodule(repo):
    other = Repo(repo.outside / "other")
    other.git("init", "-q")
    other.commit({"lines": "1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(other.path), "sub")
    repo.commit()


@pytest.mark.parametrize(
    ("script", "verify", "path"),
    [
        ("mkdir gen; touch gen/a", "test -f gen/a", "gen/a"),
        ("echo B >> .env", "grep B .env", ".env"),
        ("git init -q lib; touch lib/x", "test -d lib/.git", "lib/.git/HEAD"),
        ("mkdir empty", "test -d empty", "empty"),
    ],
)
def test_work_that_cannot_leave_its_copy_blocks_and_is_kept(repo, script, verify, path):
    add_submodule(repo)
    repo.commit({".gitignore": "gen/\n.env\n"})
    repo.write(".env", "A\n")
    for _ in range(2):
        ran = repo.wrap(f"{script}; touch plain", "--worktree", "--copy", ".env", verify=verify)
        assert ran.ending == (5, "blocked", 1)
    assert ((kept(ran.json["reason"]) / path).exists(), "proved" in ran.json["reason"]) == (True, False)
    assert (repo.has("plain"), repo.read(".env")) == (False, "A\n")
    assert_nothing_is_left(repo)


def test_a_block_on_ignored_work_ends_when_setup_provides_it(repo):
    repo.commit({".gitignore": "gen/\n"})
    how = {"verify": "test -f ok -a -d gen"}
    assert repo.wrap("mkdir gen; touch ok", "--branch", "fix", **how).ending == (5, "blocked", 1)
    assert repo.wrap("mkdir gen; touch ok", "--branch", "fix", "--setup", "mkdir gen", **how).ending == (0, "done", 1)


def test_a_tasks_command_must_hold_outside_the_copy_too(repo):
    repo.commit({".gitignore": "a.txt\n"})
    assert repo.wrap("touch a.txt", *plan(repo, "a"), "--worktree", verify=None).ending == (5, "blocked", 1)


def test_ignored_files_that_the_checks_do_not_need_are_named_and_builds_are_not(repo):
    repo.commit({".gitignore": "notes\nbuild/\n"})
    ran = repo.wrap("touch ok notes", "--worktree", verify="mkdir -p build; test -f ok")
    assert (ran.ending, "build" in ran.json["delivered"].partition("kept in")[0]) == ((0, "done", 1), False)
    assert [file.name for file in kept(ran.json["delivered"]).iterdir()] == ["notes"]


def test_a_copy_that_changed_only_in_checkpoints_and_caches_is_not_made_twice(repo):
    repo.commit({".gitignore": ".pytest_cache/\n"})
    assert repo.wrap("mkdir .pytest_cache; touch ok", "--worktree", "--setup", "echo >> $OUT/setups; touch x").code == 0
    assert repo.count("setups") == 1


@pytest.mark.parametrize("verify", [None, "true"])
def test_a_task_that_passes_only_in_its_copy_is_blocked_at_once(repo, verify):
    repo.commit({".gitignore": "a.txt\n"})
    ran = repo.wrap("touch $UNTILDONE_TASK.txt", *plan(repo, "a", "b"), "--jobs", "2", verify=verify)
    assert (ran.ending, [task["status"] for task in ran.json["tasks"]]) == ((5, "blocked", 2), ["blocked", "done"])
    assert (kept(ran.json["reason"]) / "a.txt").exists()
    assert_nothing_is_left(repo)


@pytest.mark.parametrize(
    ("verify", "cause"), [("test -f gen/a", "gen/ changed"), ("test -f ok -a ! -e old", "ignored")]
)
def test_a_winner_that_passes_only_in_its_copy_ends_the_race(repo, verify, cause):
    repo.commit({".gitignore": "gen/\nold\n"})
    repo.write("old")
    script = f"{together(2)}; " + ("mkdir gen; touch gen/a" if "gen" in verify else "touch ok")
    ran = repo.wrap(script, "--race", "2", verify=verify)
    assert (ran.ending, cause in ran.json["reason"]) == ((5, "blocked", 2), True)
    assert_nothing_is_left(repo)


@pytest.mark.parametrize("is_reopened", [False, True])
@pytest.mark.parametrize("how", ["term", "stop"])
def test_a_long_setup_can_be_ended(repo, how, is_reopened):
    options = ("--worktree", "--max-iterations", "1", "--setup", f"touch made; if [ -f $OUT/slow ]; then {LONG}; fi")
    if is_reopened:
        assert repo.wrap("touch half", *options).code == 3
    (repo.outside / "slow").touch()
    process = repo.start("resume", "--json") if is_reopened else repo.start_wrap("touch half", *options)
    wait_until(lambda: repo.count("in"))
    assert repo.run("status").code == 0
    process.send_signal(signal.SIGTERM) if how == "term" else repo.run("stop")
    ran = finish(process)
    assert (ran.code, ran.json["filesChanged"]) == (143 if how == "term" else 8, ["half"] * is_reopened)
    assert not is_running((repo.outside / "pid").read_text())
    assert_nothing_is_left(repo)
    (repo.outside / "slow").unlink()
    assert repo.run("resume", "--json").json["filesChanged"] == ["half"]


def test_a_signal_ends_the_trial_of_a_merge(repo):
    check = {"ciCommands": [f"if [ -f a.txt -a -f b.txt ]; then {LONG}; fi"]}
    options = (*plan(repo, "a", "b", a=check, b=check), "--jobs", "2")
    process = repo.start_wrap(f"{together(2)}; touch $UNTILDONE_TASK.txt", *options, verify="true")
    wait_until(lambda: repo.count("in"))
    process.send_signal(signal.SIGTERM)
    assert finish(process).code == 143


@pytest.mark.parametrize("verify", [None, "true"])
def test_a_task_sent_round_again_may_not_break_the_one_that_it_clashed_with(repo, verify):
    checks = {id: {"ciCommands": [f"grep -qx {id} README.md"]} for id in "ab"}
    script = f"{together(2)}; echo $UNTILDONE_TASK > README.md"
    ran = repo.wrap(script, *plan(repo, "a", "b", **checks), "--jobs", "2", verify=verify)
    (winner,) = (task["id"] for task in ran.json["tasks"] if task["status"] == "done")
    assert (ran.ending, repo.read("README.md")) == ((5, "blocked", 4), f"{winner}\n")
    assert f"the checks of task {winner} failed" in ran.json["reason"]


def test_tasks_that_need_each_others_work_are_told_so_and_diff_has_it(repo):
    check = {"ciCommands": ["cat a.txt b.txt"]}
    options = (*plan(repo, "a", "b", a=check, b=check), "--jobs", "2")
    ran = repo.wrap("touch $UNTILDONE_TASK.txt", *options, verify=None)
    assert (ran.code, "belongs in --verify" in ran.json["reason"], "task a" in ran.json["withheld"]) == (5, True, True)
    assert re.findall(r"^ (\S+) +\|", repo.run("diff", "--stat").out, re.M) in (["a.txt", "b.txt"], ["b.txt", "a.txt"])


def test_a_red_task_is_refused_beside_others(repo):
    tasks = [{"id": "r", "title": "r", "phase": "red"}, {"id": "g", "title": "g", "phase": "green"}]
    repo.commit({"plan.yaml": json.dumps(tasks)})
    for work in (("--plan", "plan.yaml"), ("--goal", "add a feature")):
        ran = repo.wrap("true", *work, "--tdd", "--jobs", "2")
        assert (ran.code, "Leave out --jobs or --tdd" in ran.err) == (2, True)


def test_another_repository_at_the_same_path_gets_none_of_the_work(repo):
    script = "[ -f $OUT/once ] || { touch junk $OUT/once; rm README.md; }"
    first = repo.wrap(script, "--max-iterations", "1")
    shutil.rmtree(repo.path)
    other = Repo(repo.path)
    other.git("init", "-q")
    other.commit({"README.md": "A project.\n", "z": ""})
    assert "another repository" in other.run("resume").err
    assert other.wrap(script, "--max-iterations", "1").json["run"] != first.json["run"]
    assert other.git("status", "--porcelain") == ""


def test_a_shallow_clone_with_a_new_commit_is_the_same_repository(repo, tmp_path):
    for name in ("first", "second"):
        repo.commit({name: ""})
        shutil.rmtree(tmp_path / "ci", ignore_errors=True)
        clone = Repo(tmp_path.resolve() / "ci")
        clone.git("clone", "-q", "--depth", "1", f"file://{repo.path}", ".")
        ran = clone.wrap("touch half")
    assert (ran.ending, "fresh checkout" in ran.err) == ((4, "stalled", 5), True)


@pytest.mark.parametrize("place", [("--worktree",), ("--race", "2")])
@pytest.mark.parametrize("verify", [".venv/bin/check", "true && .venv/bin/check", ". .venv/bin/check"])
def test_a_program_that_the_copy_lacks_is_found_before_any_turn(repo, place, verify):
    repo.write(".venv/bin/check", "#!/bin/sh\ntest -f ok\n", executable=True)
    ran = repo.wrap("echo >> $OUT/calls; touch ok", *place, verify=verify)
    assert (ran.code, "--share .venv," in ran.err, repo.count("calls")) == (2, True, 0)
    assert repo.wrap("touch ok", *place, "--share", ".venv", verify=verify).code == 0


def test_a_path_to_copy_must_exist(repo):
    ran = repo.wrap("touch ok", "--worktree", "--copy", ".evn")
    assert (ran.code, "no .evn" in ran.err) == (2, True)


def test_an_agent_that_the_copy_cannot_reach_is_refused_with_its_full_path(repo):
    agent = repo.write("../agent", "#!/bin/sh\ntouch ok\n", executable=True).resolve()
    ran = repo.run("wrap", "--worktree", "--verify", "test -f ok", "--judge", "none", "--", "../agent")
    assert (ran.code, f"full path: {agent}" in ran.err) == (2, True)


def test_a_stall_names_the_ignored_repository_that_the_turns_went_into(repo):
    repo.commit({".gitignore": "inner/\n"})
    repo.git("init", "-q", "inner")
    script, verify = "echo x >> inner/lines", "test $(wc -l < inner/lines) = 6"
    ran = repo.wrap(script, verify=verify)
    assert (ran.code, "apart from inner/" in ran.json["reason"], "stop ignoring" in ran.json["need"]) == (4, True, True)
    repo.write(".gitignore")
    assert repo.wrap(script, verify=verify).ending == (0, "done", 6)


def test_the_banner_names_a_link_that_leads_out_of_the_copy(repo):
    (repo.path / "absolute").symlink_to(repo.path / "README.md")
    (repo.path / "relative").symlink_to("README.md")
    assert "writes through absolute reach your tree" in repo.wrap("touch ok", "--worktree").err
