import signal

import pytest

from tests.support.measuring import by_turn, log, research, rows, scoring
from tests.support.repo import finish, wait_until

GRID = ("--sweep", "A=1,2", "--sweep", "B=10,20,30")


@pytest.fixture(autouse=True)
def score(repo):
    repo.commit({"score": "100\n"})


def test_each_turn_is_measured_and_nothing_is_reverted(repo):
    assert repo.run(*research(scoring(80, 120), "--max-iterations", "2")).ending == (0, "done", 2)
    assert [(row["metric"], row["delta"], row["hypothesis"]) for row in rows(repo)] == [
        (100, None, ""),
        (80, -20, "try 80"),
        (120, 20, "try 120"),
    ]
    assert repo.read("score") == "120\n"
    assert "Turn 1, experiment: 80 against 100 (-20.0%)" in repo.prompts()[1]


def test_a_sweep_hands_each_point_to_the_agent_and_the_measure(repo):
    ran = repo.run(*research("echo $A > a", *GRID, "--direction", "higher", measure="echo $(($(cat a || echo 0) * B))"))
    assert ran.ending == (0, "done", 6)
    assert [(row["point"], row["metric"]) for row in rows(repo)] == [
        ({"A": str(a), "B": str(b)}, a * b) for a in (1, 2) for b in (10, 20, 30)
    ]
    assert "point 2 of 6" in repo.prompts()[1]
    assert "A=1\nB=20\n" in repo.prompts()[1]
    assert (ran.json["metric"]["best"], len(ran.json["results"])) == (60, 6)


def test_it_ends_with_a_comparison_table(repo):
    arguments = research(
        "echo HYPOTHESIS: n matters", "--sweep", "N=4,2", "--direction", "lower", measure="echo ${N}ms"
    )
    ran = repo.run(*(word for word in arguments if word != "--json"))
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert "turn action N metric change samples checks hypothesis" in lines
    assert "* 2 experiment 2 2 ms -50.0% 3 pass n matters" in lines
    assert "experiment: N=2; 2 ms against 4 ms (-50.0%)" in ran.err


def test_a_point_with_no_metric_is_tried_twice_and_is_not_done(repo):
    ran = repo.run(*research("true", "--sweep", "N=1,2,3", measure="test $N != 2 -o -f $OUT/fixed; echo $N"))
    assert ran.ending == (4, "stalled", 4)
    assert [row["metric"] for row in rows(repo)] == [1, None, None, 3]
    assert "No metric yet for 1 point of 3" in ran.json["need"]
    (repo.outside / "fixed").touch()
    assert repo.run("resume", "--json").ending == (0, "done", 5)


def test_a_target_ends_it_early(repo):
    assert repo.run(*research(scoring(90, 40), "--direction", "lower", "--target", "50")).ending == (0, "done", 2)


def test_a_failing_check_is_logged_and_must_pass_in_the_end(repo):
    ran = repo.run(*research(by_turn("touch bad", "rm bad"), "--sweep", "N=1", verify="test ! -f bad"))
    assert ran.ending == (0, "done", 2)
    assert [(row["metric"], row["checks"]) for row in rows(repo)] == [(100, "fail"), (100, "pass")]


@pytest.mark.parametrize("agent", ["true", "echo broken$$x > score"])
def test_turns_that_teach_nothing_stall(repo, agent):
    assert repo.run(*research(agent)).ending == (4, "stalled", 3)


def test_the_first_experiment_may_make_what_is_measured(repo):
    ran = repo.run(*research("echo 3 > loss", "--max-iterations", "1", measure="cat loss"))
    assert (ran.ending, log(repo)) == ((0, "done", 1), [("experiment", 3)])
    assert "there is no baseline" in ran.err


def test_a_killed_sweep_neither_skips_nor_repeats_a_point(repo):
    measure = "if test $N = 2 && mkdir $OUT/hung 2>/dev/null; then sleep 999; fi; echo $N"
    arguments = research("echo >> $OUT/turns", "--sweep", "N=1,2,3", measure=measure)
    process = repo.start(*arguments)
    wait_until((repo.outside / "hung").exists)
    process.send_signal(signal.SIGKILL)
    finish(process)
    assert repo.run(*arguments).ending == (0, "done", 3)
    assert ([row["metric"] for row in rows(repo)], repo.count("turns")) == ([1, 2, 3], 3)
