"""Every ending leaves the best kept state, and no start forgets or repeats what was measured."""

import signal

import pytest

from tests.support.measuring import SCORE, by_turn, log, optimize, rows, scoring
from tests.support.repo import finish, judge_saying, wait_until

HANG = "if mkdir $OUT/hung 2>/dev/null; then sleep 999; fi"  # the first time only
READABLE = ("--criterion", "it stays readable")


@pytest.fixture(autouse=True)
def score(repo):
    repo.commit({"score": "100\n"})


def cut_when_hung(repo, arguments, number):
    process = repo.start(*arguments)
    wait_until((repo.outside / "hung").exists)
    process.send_signal(number)
    return finish(process)


def test_a_run_killed_between_measuring_and_deciding_goes_on_from_the_measurement(repo):
    judge = f"{HANG}; {judge_saying(C1='pass')}"
    arguments = optimize(scoring(50), "--target", "50", *READABLE, measure=f"echo $$ > out; {SCORE}", judge=judge)
    assert cut_when_hung(repo, arguments, signal.SIGKILL).code == -9
    taken = repo.count("samples")
    assert repo.run(*arguments).ending == (0, "done", 1)
    assert (repo.count("samples"), repo.count("turns")) == (taken, 1)
    assert log(repo) == [("baseline", 100), ("keep", 50)]


@pytest.mark.parametrize("sample", [2, 4, 5], ids=["of the baseline", "of the candidate", "of the incumbent"])
def test_a_run_killed_in_a_sample_loses_nothing(repo, sample):
    measure = f"{SCORE}; if test $(wc -l < $OUT/samples) = {sample}; then {HANG}; fi"
    arguments = optimize("echo >> $OUT/turns; echo 50 > score; touch new", "--target", "50", measure=measure)
    cut_when_hung(repo, arguments, signal.SIGKILL)
    assert repo.run(*arguments).ending == (0, "done", 1)
    assert (repo.read("score"), repo.has("new"), repo.count("turns")) == ("50\n", True, 1)
    assert log(repo) == [("baseline", 100), ("keep", 50)]


@pytest.mark.parametrize("where", ["agent", "verify", "candidate", "incumbent"])
def test_an_interrupt_leaves_the_best_state_and_the_next_start_decides_the_candidate(repo, where):
    def hang(place, condition):
        return f"if {condition}; then {HANG}; fi" if place == where else "true"

    agent = by_turn("echo 80 > score", f"echo 50 > score; touch new $OUT/second; {hang('agent', 'true')}")
    measure = f"{hang('candidate', 'test -f new')}; {hang('incumbent', 'test -f $OUT/second -a ! -f new')}; cat score"
    arguments = optimize(agent, "--target", "50", measure=measure, verify=hang("verify", "test -f new"))
    assert cut_when_hung(repo, arguments, signal.SIGTERM).ending == (143, "interrupted", 2)
    assert (repo.read("score"), repo.has("new")) == ("80\n", False)

    repo.write("mine.txt", "written meanwhile\n")
    ran = repo.run(*arguments)
    assert ran.ending == (0, "done", 2)
    assert (repo.read("score"), repo.has("mine.txt"), ran.json["filesChanged"]) == ("50\n", True, ["new", "score"])


def test_a_candidate_is_dropped_when_the_user_has_since_changed_its_file(repo):
    arguments = optimize(by_turn(f"echo 50 > score; {HANG}", "true"), "--max-iterations", "2")
    cut_when_hung(repo, arguments, signal.SIGTERM)
    repo.write("score", "90\n")
    assert repo.run(*arguments).ending == (3, "budget", 2)
    assert repo.read("score") == "90\n"
    assert "the user has since changed the same files" in rows(repo)[2]["reason"]


def test_after_a_judge_that_was_down_only_the_judge_is_asked(repo):
    judge = f"if test -f $OUT/up; then {judge_saying(C1='pass')}; else exit 1; fi"
    arguments = optimize(scoring(50), "--target", "50", *READABLE, judge=judge)
    assert repo.run(*arguments).ending == (7, "gate_error", 1)
    assert repo.read("score") == "100\n"
    taken = repo.count("samples")
    (repo.outside / "up").touch()
    assert repo.run(*arguments).ending == (0, "done", 1)
    assert (repo.read("score"), repo.count("samples")) == ("50\n", taken)


def test_the_users_changes_between_starts_join_the_incumbent(repo):
    agent = by_turn("echo 80 > score", "echo 95 > score; echo x >> README.md; rm mine.txt")
    assert repo.run(*optimize(agent, "--target", "1", "--max-iterations", "1")).code == 3
    repo.write("README.md", "edited\n")
    repo.write("mine.txt", "mine\n")
    assert repo.run("resume", "--json").ending == (3, "budget", 2)
    assert [repo.read(name) for name in ("score", "README.md", "mine.txt")] == ["80\n", "edited\n", "mine\n"]
    assert log(repo) == [("baseline", 100), ("keep", 80), ("baseline", 80), ("revert", 95)]


def test_a_rollback_moves_the_incumbent(repo):
    assert repo.run(*optimize(scoring(80, 60, 90, 70), "--target", "1", "--max-iterations", "2")).code == 3
    assert repo.run("rollback", "1").code == 0
    assert repo.run("resume", "--json").ending == (3, "budget", 4)
    assert [(row["action"], row["baseline"]) for row in rows(repo)[-2:]] == [("revert", 80), ("keep", 80)]


def test_done_stays_done_for_nothing_until_the_gain_is_gone(repo):
    arguments = optimize("test -f $OUT/tired || echo 50 > score", "--max-iterations", "1")
    assert repo.run(*arguments).code == 0
    taken = repo.count("samples")
    assert (repo.run(*arguments).ending, repo.count("samples")) == ((0, "done", 1), taken)
    repo.git("checkout", "score")
    (repo.outside / "tired").touch()
    assert repo.run(*arguments).ending == (3, "budget", 1)


def test_racing_candidates_are_measured_one_at_a_time(repo):
    measure = "mkdir $OUT/measuring; cat score; rmdir $OUT/measuring"
    agent = "echo $((100 - 10 * UNTILDONE_ITERATION)) > score"
    ran = repo.run(*optimize(agent, "--race", "3", "--max-iterations", "3", measure=measure))
    assert ran.ending == (0, "done", 3)
    assert sorted((row["turn"], row["metric"]) for row in rows(repo)) == [(0, 100), (1, 90), (2, 80), (3, 70)]
    assert repo.read("score") == "70\n"


def test_in_an_isolated_tree_only_the_best_state_comes_back(repo):
    ran = repo.run(*optimize(scoring(70, 90), "--worktree", "--lane", "fast", "--max-iterations", "2"))
    assert (ran.ending, repo.read("score")) == ((0, "done", 2), "70\n")
    assert [row["action"] for row in rows(repo, ".until-done/fast")] == ["baseline", "keep", "revert"]


def test_an_edit_made_beside_an_isolated_run_is_measured_before_it_is_done(repo):
    agent = f"echo 70 > score; echo mine > {repo.path}/mine.txt"
    assert repo.run(*optimize(agent, "--worktree", "--target", "70")).ending == (0, "done", 1)
    assert (repo.read("score"), repo.read("mine.txt")) == ("70\n", "mine\n")
