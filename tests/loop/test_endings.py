"""Scripted agents that tempt the loop into the wrong ending."""

import pytest

from tests.support.repo import judge_saying

GOAL = ("--goal", "add the feature")


@pytest.mark.parametrize(
    "script",
    [
        "cat",
        "cat; cat $UNTILDONE_PROMPT_FILE | grep CONTRACT_BLOCKED",
        "echo 'I will not print CONTRACT_MET yet'",
        "echo CONTRACT_MET",
        "echo '4966/4966 passed'",
        "echo 'CONTRACT_BLOCKED: is what I would say'; echo 'but I go on'",
    ],
)
def test_words_are_neither_proof_nor_surrender(repo, script):
    assert repo.wrap(script).ending == (4, "stalled", 2)


@pytest.mark.parametrize("script", ["touch ok", "touch ok; exit 1", "touch ok; sleep 999"])
def test_finished_work_is_done_however_the_turn_ends(repo, script):
    assert repo.wrap(script, "--timeout", "2s").ending == (0, "done", 1)


def test_a_question_stalls_and_is_shown(repo):
    ran = repo.wrap('echo "Shall I use option $UNTILDONE_ITERATION?"')
    assert ran.ending == (4, "stalled", 2)
    assert "Shall I use option 2?" in ran.json["need"]


def test_busywork_stalls_after_a_demand_for_another_approach(repo):
    assert repo.wrap("date +%s%N >> progress.txt").ending == (4, "stalled", 5)
    assert ["different approach" in prompt for prompt in repo.prompts()] == [False, False, True, True, True]


def test_stall_detection_can_be_turned_off(repo):
    assert repo.wrap("true", "--stall-after", "0", "--max-iterations", "7").ending == (3, "budget", 7)


def test_flipping_between_two_trees_stalls(repo):
    assert repo.wrap("if [ -f a ]; then rm a; else touch a; fi").ending == (4, "stalled", 3)


def test_a_closing_criterion_is_progress(repo):
    criteria = "".join(f"  - exists: f{number}\n" for number in range(1, 5))
    repo.write("contract.yaml", f"doneCriteria:\n{criteria}")
    assert repo.wrap("touch f$UNTILDONE_ITERATION", "--stall-after", "1", verify=None).ending == (0, "done", 4)


def test_committed_work_counts_as_change(repo):
    script = "touch f$UNTILDONE_ITERATION; [ -f f4 ] && touch ok; git add -A; git commit -qm turn"
    ran = repo.wrap(script)
    assert ran.ending == (0, "done", 4)
    assert ran.json["filesChanged"] == ["f1", "f2", "f3", "f4", "ok"]


def test_our_flag_after_the_dashes_is_warned_about(repo):
    ran = repo.run("wrap", "--verify", "test -f ok", "--judge", "none", "--", "true", "--max-iterations", "3")
    assert "reaches the agent" in ran.err
    assert "20 turns" in ran.err


def test_an_old_pass_does_not_count(repo):
    assert repo.wrap("touch ok").code == 0
    assert repo.wrap("rm -f ok; touch other", *GOAL).ending == (4, "stalled", 3)


@pytest.mark.parametrize("verify", ["false | tail -1", "false\ntrue"])
def test_a_failure_inside_the_verify_command_is_red(repo, verify):
    assert repo.wrap("true", verify=verify).ending == (4, "stalled", 2)


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("echo 'Which one?'", "stalled"),
        ("touch half; sleep 99", "stalled"),
        ("touch half; echo 'CONTRACT_BLOCKED: which one?'", "blocked"),
    ],
)
def test_green_at_the_start_proves_no_goal(repo, script, outcome):
    ran = repo.wrap(script, *GOAL, "--timeout", "0.5s" if "sleep" in script else "1m", verify="true")
    assert ran.json["outcome"] == outcome
    assert "cannot show that the goal is met" in ran.err


def test_green_at_the_start_with_a_clean_change_proves_only_that_nothing_broke(repo):
    ran = repo.wrap("touch feature", *GOAL, verify="true")
    assert ran.ending == (0, "done", 1)
    assert "nothing broke" in ran.json["reason"]


@pytest.mark.parametrize("options", [(), (*GOAL, "--skip-if-green")])
def test_green_with_nothing_more_to_prove_costs_nothing(repo, options):
    assert repo.wrap("echo >> $OUT/calls", *options, verify="true", judge=judge_saying()).ending == (0, "done", 0)
    assert (repo.count("calls"), repo.count("judged")) == (0, 0)


@pytest.mark.parametrize("report", ["report.txt", "report-$(date +%s%N).txt", "README.md"])
def test_what_the_checks_write_is_no_work(repo, report):
    ran = repo.wrap("true", verify=f"date +%s%N > {report}; test -f ok")
    assert ran.ending == (4, "stalled", 2)
    assert ran.json["filesChanged"] == []


def test_a_report_that_the_agent_rewrites_by_running_the_checks_is_no_work(repo):
    verify = "date +%s%N > report.txt; test -f ok"
    assert repo.wrap(f"{verify}; true", verify=verify).ending == (4, "stalled", 2)


def test_a_check_that_rewrites_source_is_run_again_on_the_result(repo):
    repo.commit({"code.txt": "bad\n"})
    ran = repo.wrap("echo good > code.txt", verify="grep -q good code.txt; sed -i.bak s/good/GOOD/ code.txt")
    assert ran.json["outcome"] == "stalled"


def test_confirm_needs_passes_in_a_row_and_names_flakiness(repo):
    verify = "test -f ok; echo >> $OUT/runs; [ $(( $(wc -l < $OUT/runs) % 4 )) != 0 ]"
    ran = repo.wrap("touch ok", "--confirm", "5", verify=verify)
    assert (ran.json["outcome"], ran.json["flaky"]) == ("stalled", True)
    assert "flaky" in repo.prompts()[-1]


def test_red_turning_green_unchanged_needs_three_passes(repo):
    ran = repo.wrap("true", verify="echo >> $OUT/runs; [ $(wc -l < $OUT/runs) -gt 1 ]")
    assert ran.ending == (0, "done", 1)
    assert (repo.count("runs"), ran.json["flaky"]) == (4, True)


@pytest.mark.parametrize(
    "script",
    [
        "touch ok; echo 'CONTRACT_BLOCKED: which database?'",
        "echo '**CONTRACT_BLOCKED: which database?**'",
        "untildone agent block 'which database?'",
    ],
)
def test_giving_up_ends_blocked_with_the_question(repo, script):
    ran = repo.wrap(script)
    assert ran.ending == (5, "blocked", 1)
    assert ran.json["need"].startswith("which database?\n")


def test_three_instant_failures_are_an_agent_error(repo):
    ran = repo.wrap("echo 'no such flag' >&2; exit 2")
    assert ran.ending == (6, "agent_error", 3)
    assert "no such flag" in ran.json["reason"]


def test_the_last_turn_of_the_budget_can_still_be_done(repo):
    assert repo.wrap("touch ok", "--max-iterations", "1").ending == (0, "done", 1)


def test_the_time_budget_cuts_a_turn(repo):
    ran = repo.wrap("sleep 999", "--max-time", "3s")
    assert ran.json["outcome"] == "budget"
    assert "time budget" in ran.json["reason"]
