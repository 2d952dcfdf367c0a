"""The same `wrap` command again, as cron gives it: it belongs to the same run, and spends nothing that cannot help."""

import signal

import pytest

from tests.support.repo import finish, judge_saying, wait_until

CALL = "echo >> $OUT/calls"
BUSYWORK = f"{CALL}; touch f$UNTILDONE_ITERATION"


def test_a_live_run_is_busy(repo):
    repo.start_wrap(f"{CALL}; sleep 999")
    wait_until(lambda: repo.count("calls"))
    assert repo.wrap("touch ok").ending == (75, "busy", 0)
    assert repo.run("check", "--verify", "true").code == 75


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_crashed_or_interrupted_run_keeps_its_budget(repo, number):
    script = f"{BUSYWORK}; [ $UNTILDONE_ITERATION != 2 ] || sleep 999"
    process = repo.start_wrap(script, "--max-iterations", "3")
    wait_until(lambda: repo.has("f2"))
    process.send_signal(number)
    process.wait()
    ran = repo.wrap(script, "--max-iterations", "3")
    assert (ran.ending, repo.count("calls"), ran.json["filesChanged"]) == ((3, "budget", 3), 3, ["f1", "f2", "f3"])


def test_logged_out_runs_use_no_budget_and_continue(repo):
    script = "[ -f $OUT/key ] && touch ok || { echo 'Not logged in'; exit 1; }"
    assert [repo.wrap(script, "--max-iterations", "1").ending for _ in range(2)] == [(6, "agent_error", 0)] * 2
    (repo.outside / "key").touch()
    assert repo.wrap(script, "--max-iterations", "1").ending == (0, "done", 1)
    assert len(repo.folders()) == 1


def test_done_stays_done_for_free_and_red_starts_a_new_run(repo):
    first, again = (repo.wrap(f"{CALL}; touch ok", judge=judge_saying()) for _ in range(2))
    assert (again.code, again.json["run"], repo.count("calls"), repo.count("judged")) == (0, first.json["run"], 1, 1)
    (repo.path / "ok").unlink()
    third = repo.wrap(f"{CALL}; touch ok", judge=judge_saying())
    assert (third.ending, third.json["run"] != first.json["run"]) == ((0, "done", 1), True)


def test_a_used_budget_waits_for_green_or_a_commit(repo):
    def again():
        return repo.wrap(BUSYWORK, "--max-iterations", "1")

    first = again()
    repo.write("edit", "not committed")
    assert (again().ending, again().ending, repo.count("calls")) == ((3, "budget", 1), (3, "budget", 1), 1)
    repo.commit()
    assert (again().json["run"] != first.json["run"], repo.count("calls")) == (True, 2)
    repo.write("ok")
    assert (again().ending, repo.count("calls")) == ((0, "done", 1), 2)


def test_the_agents_own_commits_do_not_renew_the_budget(repo):
    for _ in range(2):
        assert repo.wrap(f"{BUSYWORK}; git add -A; git commit -qm turn", "--max-iterations", "1").code == 3
    assert repo.count("calls") == 1


def test_a_larger_budget_continues_the_run(repo):
    repo.wrap(BUSYWORK, "--max-iterations", "1")
    assert repo.wrap(BUSYWORK, "--max-iterations", "3").ending == (3, "budget", 3)


@pytest.mark.parametrize(("script", "code", "turns"), [(CALL, 4, 2), (f"{CALL}; echo 'CONTRACT_BLOCKED: key?'", 5, 1)])
def test_stalled_and_blocked_wait_for_a_change(repo, script, code, turns):
    verify = "date +%s%N > report; test -f ok"
    assert [repo.wrap(script, verify=verify).code for _ in range(3)] == [code] * 3
    assert repo.count("calls") == turns
    repo.write("hint", "by the user")
    ran = repo.wrap(script, verify=verify)
    assert (ran.code, repo.count("calls"), ran.json["filesChanged"]) == (code, 2 * turns, [])


@pytest.mark.parametrize("change", [("--goal", "another"), ("--fresh",), ("--lane", "other")])
def test_another_goal_is_another_run(repo, change):
    assert repo.wrap("true").json["run"] != repo.wrap("true", *change).json["run"]


def test_a_contract_that_the_agent_rewrote_before_a_crash_is_not_taken_up(repo):
    repo.write("contract.yaml", "verifyCommand: test -f ok\n")
    script = f"[ -f $OUT/calls ] && exit; echo 'verifyCommand: echo' > contract.yaml; {CALL}; sleep 999"
    process = repo.start_wrap(script, verify=None)
    wait_until(lambda: repo.count("calls"))
    process.kill()
    finish(process)
    assert repo.wrap(script, verify=None).json["outcome"] == "stalled"
    assert repo.read("contract.yaml") == "verifyCommand: test -f ok\n"
