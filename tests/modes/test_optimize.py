import pytest

from tests.support.measuring import by_turn, log, optimize, rows, scoring
from tests.support.repo import judge_saying, wrap_arguments
from untildone.core.events import TurnEnded


@pytest.fixture(autouse=True)
def score(repo):
    repo.commit({"score": "100\n"})


def test_gains_are_kept_and_losses_reverted_until_the_target(repo):
    ran = repo.run(*optimize(scoring(80, 90, 50), "--target", "50"))
    assert ran.ending == (0, "done", 3)
    assert log(repo) == [("baseline", 100), ("keep", 80), ("revert", 90), ("keep", 50)]
    keys = ("turn", "baseline", "delta", "samples", "hypothesis", "checks")
    assert [rows(repo)[1][key] for key in keys] == [1, 100, -20, [80, 80], "try 80", "pass"]
    assert "Turn 2, revert: 90 against 80 (+12.5%); no better\n  Hypothesis: try 90" in repo.prompts()[2]
    assert repo.count("samples") == 3 + 4 + 2 + 4  # few, since it never varies


def test_higher_can_be_better_and_units_are_converted(repo):
    repo.write("score", "METRIC rate=900 kB/s\nMETRIC other=1\n")
    agent = by_turn("echo 'METRIC rate=950000 B/s' > score", "echo 'METRIC rate=1.2e0 MB/s' > score")
    ran = repo.run(*optimize(agent, "--direction", "higher", "--metric", "rate", "--target", "1MB/s"))
    assert ran.ending == (0, "done", 2)
    assert log(repo) == [("baseline", 900), ("keep", 950), ("keep", 1200)]


@pytest.mark.parametrize(
    ("scores", "options", "ending", "left"),
    [
        ((70, 95), (), (0, "done", 2), "70\n"),
        ((120, 100), (), (3, "budget", 2), "100\n"),
        ((70, 95), ("--target", "10"), (3, "budget", 2), "70\n"),
        ((99, 95.5), ("--min-effect", "5%"), (3, "budget", 2), "100\n"),
        ((99, 98), ("--min-effect", "2"), (0, "done", 2), "98\n"),
    ],
)
def test_the_budget_ends_it_on_the_best_state(repo, scores, options, ending, left):
    assert repo.run(*optimize(scoring(*scores), "--max-iterations", "2", *options)).ending == ending
    assert repo.read("score") == left


def test_a_target_met_at_the_start_costs_no_turn(repo):
    assert repo.run(*optimize(scoring(1), "--target", "100")).ending == (0, "done", 0)


def test_what_the_agent_reports_counts_for_nothing(repo):
    agent = "echo 'METRIC score=1'; echo CONTRACT_MET"
    assert repo.run(*optimize(agent, "--target", "5", "--max-iterations", "1")).ending == (3, "budget", 1)
    assert log(repo) == [("baseline", 100), ("unchanged", None)]


def test_the_ladder_refines_pivots_and_ends_after_fifteen(repo):
    ran = repo.run(*optimize('echo "HYPOTHESIS: idea $UNTILDONE_ITERATION"; echo 2$UNTILDONE_ITERATION$$ > score'))
    assert ran.ending == (4, "stalled", 15)
    prompts = dict(enumerate(repo.prompts(), 1))
    assert [turn for turn, text in prompts.items() if "## Refine" in text] == [4, 5, 9, 10, 14, 15]
    assert [turn for turn, text in prompts.items() if "## Pivot" in text] == [6, 11]
    assert "- Turn 5: idea 5 (revert" in prompts[6]
    assert "- Turn 10: idea 10 (revert" in repo.read(".until-done/lessons.md")
    assert repo.read("score") == "100\n"


def test_a_run_that_kept_a_gain_is_done_when_the_ladder_ends(repo):
    assert repo.run(*optimize(scoring(60))).ending == (0, "done", 16)


def test_a_keep_needs_the_verify_command(repo):
    agent = by_turn("echo 1 > score; touch broken", "true")
    ran = repo.run(*optimize(agent, "--max-iterations", "2", verify="if test -f broken; then echo WRONG; false; fi"))
    assert ran.ending == (3, "budget", 2)
    assert [rows(repo)[1][key] for key in ("action", "metric", "checks")] == ["revert", None, "fail"]
    assert (repo.read("score"), repo.has("broken"), repo.count("samples")) == ("100\n", False, 3)
    assert '<data name="the output that failed turn 1">\nWRONG' in repo.prompts()[1]
    assert [check["status"] for check in ran.json["checks"]] == ["pass"]


def test_a_keep_needs_the_judge_who_sees_only_real_gains(repo):
    refuses, agrees = judge_saying("continue", "it is unreadable", C1="fail"), judge_saying(C1="pass")
    judge = f"if test -f ugly; then {refuses}; else {agrees}; fi"
    agent = by_turn("echo 200 > score", "echo 1 > score; touch ugly", "echo 5 > score")
    ran = repo.run(*optimize(agent, "--criterion", "it stays readable", "--target", "5", judge=judge))
    assert ran.ending == (0, "done", 3)
    assert log(repo) == [("baseline", 100), ("revert", 200), ("revert", 1), ("keep", 5)]
    assert "the judge refused: it is unreadable" in repo.prompts()[2]
    assert repo.count("judged") == 3  # two candidates, and the result


def test_a_cheat_that_the_judge_refuses_at_the_end_can_be_replaced_by_slower_honest_work(repo):
    judge = f"if test -f cheat; then {judge_saying('continue', 'a cheat')}; else {judge_saying()}; fi"
    agent = by_turn("echo 1 > score; touch cheat", "echo 40 > score; rm cheat")
    assert repo.run(*optimize(agent, "--target", "50", judge=judge)).ending == (0, "done", 2)
    assert (repo.read("score"), repo.has("cheat")) == ("40\n", False)


def test_mending_a_red_start_is_kept_but_is_no_gain(repo):
    ran = repo.run(*optimize("touch ok; echo 110 > score", "--max-iterations", "1", verify="test -f ok"))
    assert ran.ending == (3, "budget", 1)
    assert repo.has("ok")
    assert "the checks fail before any change" in ran.err


@pytest.mark.parametrize(("written", "said"), [("NaN", "not a finite number"), ("1 2", "ambiguous"), ("", "nothing")])
def test_a_candidate_that_cannot_be_measured_is_reverted_with_the_cause(repo, written, said):
    assert repo.run(*optimize(f"echo {written} > score", "--max-iterations", "1")).ending == (3, "budget", 1)
    assert said in rows(repo)[1]["reason"]
    assert repo.read("score") == "100\n"


def test_one_lucky_sample_is_neither_a_gain_nor_the_target(repo):
    noisy = "echo >> $OUT/samples; n=$(wc -l < $OUT/samples); case $n in 1|4) echo 10;; *) echo $((99 + n % 3));; esac"
    ran = repo.run(*optimize("touch new", "--target", "20", "--samples", "6", "--max-iterations", "1", measure=noisy))
    assert ran.ending == (3, "budget", 1)
    assert not repo.has("new")
    assert 4 <= len(rows(repo)[1]["samples"]) <= 6


def test_the_two_trees_are_sampled_in_turn_so_drift_is_no_gain(repo):
    drifting = "cat side >> $OUT/samples; echo $((1000 - 5 * $(wc -l < $OUT/samples)))"
    repo.commit({"side": "old\n"})
    assert repo.run(*optimize("echo new > side", "--max-iterations", "1", measure=drifting)).code == 3
    assert (repo.outside / "samples").read_text().split()[3:] == ["new", "old", "old", "new"] * 2


def test_wall_time_is_a_metric(repo):
    repo.commit({"pause": "0.5\n"})
    options = ("--mode", "optimize", "--measure-time", "sleep $(cat pause)", "--target", "400ms")
    assert repo.run(*wrap_arguments("echo 0 > pause", *options, verify=None)).ending == (0, "done", 1)
    assert rows(repo)[1]["metric"] < 0.4 < rows(repo)[1]["baseline"]


def test_a_revert_restores_the_incumbent_and_spares_the_users_files(repo):
    repo.commit({".gitignore": ".env\n", "tool": "#!/bin/sh\n", "gone": "here\n"})
    for name in (".env", "draft.txt", "README.md"):
        repo.write(name, "mine\n")
    repo.git("add", "README.md")
    before = repo.git("status", "--porcelain"), repo.git("diff"), repo.git("rev-parse", "HEAD")
    agent = "echo 200 > score; echo x >> draft.txt; chmod -x tool; rm gone; mkdir -p a/b; touch a/b/c; ln -s gone link"
    assert repo.run(*optimize(agent, "--max-iterations", "1")).code == 3
    assert (repo.git("status", "--porcelain"), repo.git("diff"), repo.git("rev-parse", "HEAD")) == before
    assert (repo.read(".env"), repo.read("draft.txt"), repo.has("a")) == ("mine\n", "mine\n", False)
    assert "+200" in repo.run("diff", "1").out


def test_a_revert_is_exact_when_the_candidate_changed_the_ignore_rules(repo):
    repo.commit({".gitignore": ".env\n"})
    repo.write(".env", "mine\n")
    agent = by_turn("echo cache > .gitignore; touch cache; echo 200 > score", "echo 300 > score")
    assert repo.run(*optimize(agent, "--max-iterations", "2", measure="test -f .env; cat score")).code == 3
    assert log(repo)[1:] == [("revert", 200), ("revert", 300)]
    assert (repo.read(".env"), repo.git("status", "--porcelain")) == ("mine\n", "")
    assert repo.events(TurnEnded)[1].paths == ("score",)


def test_what_the_measure_and_the_checks_write_is_not_work(repo):
    repo.commit({"tracked.log": ""})
    measure = "echo $$ > bench.out; echo $$ >> tracked.log; cat score"
    agent = by_turn("echo ran > bench.out; echo ran >> tracked.log", "echo 5 > score; echo again > bench.out")
    ran = repo.run(*optimize(agent, "--target", "5", measure=measure, verify="echo $$ > report.txt"))
    assert ran.ending == (0, "done", 2)
    assert log(repo) == [("baseline", 100), ("unchanged", None), ("keep", 5)]
    assert ran.json["filesChanged"] == ["score"]


def test_a_measure_that_rewrites_the_program_still_compares_the_two_trees(repo):
    repo.commit({"score": " 100\n"})
    measure = "sed -i.bak 's/ //' score; rm score.bak; cat score"
    assert repo.run(*optimize(scoring("' 50'", "' 70'"), "--max-iterations", "2", measure=measure)).code == 0
    assert [(row["metric"], row["baseline"]) for row in rows(repo)[1:]] == [(50, 100), (70, 50)]
    assert repo.read("score") == "50\n"


def test_a_measure_that_does_not_build_what_it_runs_is_named(repo):
    repo.commit({".gitignore": "built\n"})
    repo.run(*optimize(scoring(5), "--max-iterations", "1", measure="cat built", verify="cp score built"))
    assert "does the measure build what it runs?" in rows(repo)[1]["reason"]


def test_an_echoed_prompt_is_no_hypothesis(repo):
    repo.run(*optimize("cat", "--max-iterations", "1"))
    assert "<what you changed" not in rows(repo)[1]["hypothesis"]


def test_the_total_gain_comes_from_paired_samples(repo):
    slows_down = "[ -e $OUT/turns ] && load=$(wc -l < $OUT/turns); echo $(($(cat score) * (1 + ${load:-0})))"
    noisy = f"echo >> $OUT/n; value=$({slows_down}); echo $value.00$(($(wc -l < $OUT/n) % 2))"
    ran = repo.run(*optimize(scoring(80, 50), "--max-iterations", "2", measure=noisy))
    metric = ran.json["metric"]
    assert (ran.code, round(metric["baseline"]), round(metric["best"])) == (0, 300, 150)
    assert "(-50.0%)" in repo.run("results").out
