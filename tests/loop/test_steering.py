"""The user's commands, on live and stopped runs."""

import os
import signal

import pexpect
import pytest

import untildone
from tests.support.repo import UNTILDONE, finish, is_running, judge_saying, wait_until

COUNTING = "echo >> $OUT/calls; echo $UNTILDONE_ITERATION > f$UNTILDONE_ITERATION"
HELD = f"{COUNTING}; echo $$ > $OUT/pid; until [ -f $OUT/go ]; do sleep 0.05; done"


def in_first_turn(repo, script=HELD, *options):
    process = repo.start_wrap(script, *options)
    wait_until(lambda: repo.count("pid"))
    return process


def test_pause_lets_the_turn_finish_and_cron_leaves_it_alone(repo):
    process = in_first_turn(repo)
    assert "pause after this turn" in repo.run("pause").out
    (repo.outside / "go").touch()
    assert finish(process).ending == (8, "paused", 1)
    assert repo.state().last_reply.is_clean
    assert repo.wrap(HELD).ending == (8, "paused", 1)
    assert repo.count("calls") == 1


def test_stop_ends_the_turn_now_and_resume_goes_on(repo):
    script = f"[ -f f1 ] && touch ok && exit; {HELD}"
    process = in_first_turn(repo, script)
    assert repo.run("stop").code == 0
    assert not is_running((repo.outside / "pid").read_text())
    assert finish(process).ending == (8, "stopped", 1)
    assert repo.run("resume", "--json").ending == (0, "done", 2)


def test_cancel_makes_the_same_command_a_new_run(repo):
    first = repo.wrap(COUNTING, "--max-iterations", "1")
    assert repo.run("cancel").code == 0
    assert "cancelled" in repo.run("resume").err
    assert repo.wrap(COUNTING, "--max-iterations", "1").json["run"] != first.json["run"]


def test_stopping_a_crashed_run_keeps_cron_from_continuing_it(repo):
    process = in_first_turn(repo)
    process.kill()
    process.wait()
    assert "stopped" in repo.run("stop").out
    assert repo.wrap(HELD).ending == (8, "stopped", 1)


def test_resume_grants_a_fresh_budget(repo):
    assert repo.wrap(COUNTING, "--max-iterations", "2").ending == (3, "budget", 2)
    assert repo.run("resume", "main", "--json").ending == (3, "budget", 4)


def test_budget_moves_the_cap_of_a_live_run(repo):
    process = in_first_turn(repo, HELD, "--max-iterations", "1")
    assert repo.run("budget", "3").code == 0
    (repo.outside / "go").touch()
    assert finish(process).ending == (3, "budget", 3)


@pytest.mark.parametrize("turns", ["0", "many", "20001"])
def test_a_nonsense_budget_is_refused(repo, turns):
    repo.wrap("true")
    ran = repo.run("budget", turns)
    assert (ran.code, "1 to 20,000" in ran.err) == (2, True)


@pytest.mark.parametrize(("answer", "cap"), [("y", 501), ("n", 20)])
def test_a_large_budget_is_confirmed_on_a_terminal(repo, answer, cap):
    repo.wrap("true")
    child = pexpect.spawn(UNTILDONE[0], ["budget", "501"], cwd=repo.path, timeout=120)
    child.expect("Go ahead")
    child.sendline(answer)
    child.expect(pexpect.EOF)
    assert repo.state().caps.turns == cap


def test_tell_answers_a_blocked_run(repo):
    script = "if grep -q 'use {{ sqlite }}'; then touch ok; else echo 'CONTRACT_BLOCKED: which database?'; fi"
    assert repo.wrap(script).ending == (5, "blocked", 1)
    assert repo.wrap(script).ending == (5, "blocked", 1)
    assert repo.run("tell", "use {{ sqlite }}").code == 0
    assert repo.wrap(script).ending == (0, "done", 2)


def test_tell_reaches_the_next_prompt_of_a_live_run(repo):
    process = in_first_turn(repo, HELD, "--max-iterations", "2")
    repo.run("tell", "look", "in", "the", "parser")
    (repo.outside / "go").touch()
    finish(process)
    assert ["look in the parser" in prompt for prompt in repo.prompts()] == [False, True]


@pytest.mark.parametrize("command", ["budget 99", "tell more", "resume", "cancel", "approve", "rm", "gc", "rollback 0"])
def test_the_agent_cannot_steer_its_own_run(repo, command):
    ran = repo.wrap(f"untildone {command} 2> $OUT/err; echo $? > $OUT/code", "--max-iterations", "1")
    assert ran.ending == (3, "budget", 1)
    assert (repo.outside / "code").read_text() == "2\n"
    assert "from inside" in (repo.outside / "err").read_text()


def test_ask_leaves_the_run_and_the_tree_untouched(repo):
    script = "if grep -q 'why so slow'; then echo \"because of $(cat f1)\"; rm f1; else echo one > f1; fi"
    repo.wrap(script, "--max-iterations", "1")
    journal = repo.folders()[-1].journal.read_bytes()
    assert repo.run("ask", "why so slow").out == "because of one\n"
    assert (repo.read("f1"), repo.folders()[-1].journal.read_bytes()) == ("one\n", journal)


def test_rollback_spares_the_users_work_and_can_be_undone(repo):
    repo.write("draft.txt", "before the run\n")
    repo.wrap(COUNTING, "--max-iterations", "3")
    repo.write("later.txt", "after the run\n")
    files = lambda: sorted(name for name in os.listdir(repo.path) if name[0] in "dfl")  # noqa: E731
    assert repo.run("rollback", "1").code == 0
    assert files() == ["draft.txt", "f1", "later.txt"]
    repo.run("rollback", "undo")
    assert files() == ["draft.txt", "f1", "f2", "f3", "later.txt"]
    repo.run("rollback", "0")
    assert files() == ["draft.txt", "later.txt"]
    repo.run("rollback", "main", "3")
    assert files() == ["draft.txt", "f1", "f2", "f3", "later.txt"]
    assert "no turn 9" in repo.run("rollback", "9").err


def test_a_done_run_that_is_rolled_back_is_done_no_more(repo):
    repo.wrap("touch ok")
    repo.run("rollback", "0")
    assert (repo.has("ok"), repo.state().lifecycle.ending.outcome) == (False, "stopped")


def test_archive_rm_and_gc(repo):
    old = repo.wrap("echo secret-$$ > f1", "--max-iterations", "1")
    blob = repo.git("hash-object", "f1").strip()
    assert repo.run("archive").code == 0
    (repo.path / "f1").unlink()
    assert repo.wrap("touch ok").json["run"] != old.json["run"]
    assert "0 runs" in repo.run("gc").out
    assert old.json["run"] in repo.run("gc", "--days", "0").out
    (kept,) = repo.folders()
    objects = repo.git(f"--git-dir={kept.project_dir}/shadow", "cat-file", "--batch-all-objects", "--batch-check")
    assert blob not in objects
    assert repo.run("rollback", "0").code == 0
    assert not repo.has("ok")
    assert repo.run("rm").code == 0
    assert (repo.folders(), repo.has("README.md")) == ([], True)


def test_the_second_ctrl_c_is_immediate(repo):
    process = in_first_turn(repo, f"trap '' TERM; {HELD}")
    process.send_signal(signal.SIGINT)
    wait_until(lambda: repo.state().steering.halt)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    assert repo.state().lifecycle.ending is None
    wait_until(lambda: not is_running((repo.outside / "pid").read_text()))


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("use sqlite", "use sqlite"),
        ("20 retries", "20 retries"),
        ("pass --force -v to it", "pass --force -v to it"),
        ("main is frozen", "main is frozen"),
        ("main hurry", "hurry"),
    ],
)
def test_tell_takes_any_words(repo, words, told):
    repo.wrap("true", "--max-iterations", "1")
    assert repo.run("tell", *words.split()).code == 0
    assert repo.state().steering.told[0].text == told


def test_the_judge_sees_what_the_user_told_and_is_asked_again(repo):
    judge = f"if grep -q 'a stub will do'; then {judge_saying()}; else {judge_saying('continue')}; fi"
    assert repo.wrap("touch ok", "--max-iterations", "1", judge=judge).code == 3
    repo.run("tell", "a stub will do")
    assert repo.run("resume", "--json").ending == (0, "done", 1)


def test_prompts_and_reports_say_that_there_was_a_rollback(repo):
    assert repo.wrap("echo $UNTILDONE_ITERATION >> n", verify="grep -q 2 n").code == 0
    repo.run("rollback", "1")
    result = repo.run("report", "--format", "json").json
    assert (result["rolledBackTo"], result["checks"]) == (1, [])
    assert "Rolled back to turn 1" in repo.run("report", "--format", "md").out
    repo.run("budget", "3")
    assert repo.run("resume", "--json").json["rolledBackTo"] is None
    assert "rolled the files back to how they were after turn 1" in repo.prompts()[2]


def test_a_flake_is_reported_although_the_run_ends_red(repo):
    passes_once = "echo >> $OUT/runs; [ $(wc -l < $OUT/runs) = 2 ]"
    ran = repo.wrap("[ $UNTILDONE_ITERATION = 1 ] || touch later", "--max-iterations", "2", verify=passes_once)
    assert (ran.ending, ran.json["flaky"]) == ((3, "budget", 2), True)


@pytest.mark.parametrize("slow", ["check", "judge", "worker"])
def test_max_time_ends_checks_and_judges_after_its_grace(repo, monkeypatch, slow):
    monkeypatch.setattr("untildone.core.parts.budget.SHORTEST_GRACE_SECONDS", 0.5)
    hangs = f"[ -e {repo.outside}/quick ] || sleep 3000"
    options = {"verify": f"test -f ok && {{ {hangs}; }}", "judge": "none", "race": 2 if slow == "worker" else 1}
    if slow == "judge":
        options = {"verify": "test -f ok", "judge_cmd": f"""{hangs}; echo '{{"verdict": "done", "reason": "r"}}'"""}
    result = untildone.run(["touch", "ok"], cwd=repo.path, max_time="3s", **options)
    assert (result.exit_code, "the gate did not finish" in result.reason) == (3, True)
    (repo.outside / "quick").touch()
    assert repo.run("resume").code == 0
