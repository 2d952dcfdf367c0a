"""`untildone draft` with nobody at the terminal."""

import json
from pathlib import Path

import pytest

from tests.support.drafting import CONTRACT, SIMPLE, asked, drafter, is_untouched
from tests.support.fake_cli import install, printing
from tests.support.repo import finish, wait_until


@pytest.fixture(autouse=True)
def project(repo):
    repo.commit({"tests/test_smoke.sh": "true\n", "score": "100\n"})


def draft(repo, *answers, options=(), intent="add a greeting", **how):
    return repo.run("draft", intent, "--json", *options, *drafter(repo, *answers), **how)


def test_nothing_is_written_or_run_until_it_is_approved_later(repo):
    shown = repo.run("draft", "add a greeting", *drafter(repo, {"contract": CONTRACT}))
    assert shown.code == 5
    commands = shown.out.partition("Every command that will run:")[2]
    assert all(each in commands for each in ('sh "$each"', "grep -q hello", "test -s greeting.txt", "/agent"))
    assert all(each in shown.out for each in ("Task T1: Test the greeting (red)", "logs/app.log", "tdd: true"))
    assert "untildone approve" in shown.out
    assert "a draft waits" in repo.run("status").err
    assert is_untouched(repo)

    assert repo.run("approve", "--json").ending == (0, "done", 2)
    assert "was seen to fail" in repo.run("tasks").out
    assert "logs/app.log" in repo.prompts()[0]
    assert repo.run("contract", "show", "--json").json["goal"] == "There is a greeting"


def test_it_proposes_judge_runs_and_leaves_it_to_the_user(repo):
    agent = drafter(repo, {"contract": SIMPLE})[-1]
    shown = repo.run("draft", "add a greeting", "--judge-cmd", "exit 1", "--", agent)
    assert "add `judgeRuns: true`" in shown.out and "its own choosing" not in shown.out


def test_the_same_command_again_spends_nothing_on_drafting(repo):
    assert [draft(repo, {"contract": SIMPLE}).code for _ in range(2)] == [5, 5]
    assert [draft(repo, {"contract": SIMPLE}, options=["--yes"]).ending for _ in range(2)] == [(0, "done", 1)] * 2
    assert (repo.count("drafted"), len(repo.folders())) == (1, 1)
    assert draft(repo, {"contract": SIMPLE}, options=["--fresh"]).json["draft"]["writesTo"] == (
        "add-a-greeting.contract.yaml"
    )


def test_it_can_be_edited_or_denied_later(repo):
    file = Path(draft(repo, {"contract": SIMPLE}).json["draft"]["file"])
    file.write_text("goal: mine\nverifyComand: test -f ok\n")
    assert "Did you mean verifyCommand?" in repo.run("approve").err
    assert repo.run("deny").code == 0
    assert repo.run("approve").code == 2
    assert is_untouched(repo)
    assert draft(repo, {"contract": SIMPLE}).code == 5
    file.write_text("goal: mine\nverifyCommand: test -f ok\n")
    assert repo.run("approve", "--json").json["goal"] == "mine"


def test_questions_come_in_one_batch_and_only_once(repo):
    answers = ({"questions": ["Which language?", "Which file?"]}, {"questions": ["And?"]}, {"contract": SIMPLE})
    waiting = draft(repo, *answers, options=["--yes"])
    assert (waiting.code, waiting.json["draft"]) == (5, {"questions": ["Which language?", "Which file?"]})
    assert draft(repo, *answers, options=["--yes", "--answer", "Welsh", "--answer", ""]).code == 0
    assert "Answer 1: Welsh\nAnswer 2: (none" in asked(repo, 2)
    assert "Questions were asked already" in asked(repo, 3)


def test_approving_a_draft_that_waits_for_answers_says_so(repo):
    draft(repo, {"questions": ["Which language?"]})
    ran = repo.run("approve")
    assert (ran.code, "--answer" in ran.err) == (2, True)
    assert [repo.run("deny").code for _ in range(2)] == [0, 2]


def test_a_goal_that_cannot_be_checked_is_refused_with_the_reason(repo):
    ran = draft(repo, {"refusal": "Nicer is a matter of taste."}, options=["--yes"], intent="make it nicer")
    assert ran.ending == (2, "invalid", 0)
    assert "Nicer is a matter of taste." in ran.json["reason"]
    assert is_untouched(repo)


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        ("I would be glad to help.", "no valid JSON object"),
        ({"questions": list("abcde")}, "the most is 4"),
        ({"contract": {"goal": "nice"}}, "no criteria and no verify command"),
        ({"contract": {"goal": "nice", "doneCriteria": ["it is nice"]}}, "Only a judge can decide"),
        ({"contract": SIMPLE | {"verifyCommand": "rm x # \x1b[2Kmake"}}, "control character"),
        ({"contract": SIMPLE | {"judgeCmd": "true"}}, "may not set judgeCmd"),
        ({"contract": SIMPLE | {"verifyComand": "true"}}, "Did you mean verifyCommand?"),
        ({"contract": SIMPLE | {"tasks": [{"id": "a", "title": "t", "dependencies": ["a"]}]}}, "cycle"),
        ({"contract": SIMPLE | {"tasks": [{"id": "a", "title": "t", "status": "done"}]}}, "no status yet"),
        ({"contract": CONTRACT | {"tasks": CONTRACT["tasks"][:1] * 2}}, "T1"),
        ({"contract": CONTRACT | {"tasks": [{"id": "a", "title": "t", "phase": "green"}]}}, "no red task"),
    ],
)
def test_a_bad_draft_goes_back_to_the_agent(repo, answer, complaint):
    assert draft(repo, answer, {"contract": SIMPLE}).code == 5
    assert complaint in asked(repo, 2).partition('name="what was wrong"')[2].partition("</data>")[0]


def test_three_bad_drafts_end_it_and_leave_nothing_to_approve(repo):
    assert draft(repo, {"contract": {"goal": "nice"}}, options=["--yes"]).ending == (6, "agent_error", 0)
    assert (repo.count("drafted"), repo.run("approve").code) == (3, 2)
    assert is_untouched(repo)


def test_what_an_unknown_command_changes_while_it_drafts_is_undone(repo):
    (repo.outside / "meddle").touch()
    ran = draft(repo, {"contract": SIMPLE})
    assert (ran.code, "Drafting changed README.md" in ran.err) == (5, True)
    assert is_untouched(repo)


def test_it_proposes_the_mode_the_metric_the_guard_and_the_stop(repo):
    proposed = {"goal": "Lower the score", "mode": "optimize", "measure": "cat score", "direction": "lower"}
    answer = {"contract": proposed | {"target": 60, "verifyCommand": "test -s score"}}
    shown = repo.run("draft", "halve the score", *drafter(repo, answer)).out
    assert all(each in shown for each in ("mode: optimize", "measure: cat score", "at the target of 60"))
    assert "tdd" not in shown
    assert repo.run("approve", "--json").ending == (0, "done", 1)
    assert repo.run("results", "--json").json["results"][-1]["metric"] == 50


def test_the_users_options_win_and_the_agent_cannot_loosen_a_boundary(repo):
    answer = {"contract": CONTRACT | {"askBefore": ["rm"], "maxTurns": 9000}}
    options = ["--verify", "make test", "--no-tdd", "--criterion", "x", "--judge-cmd", "cat -", "-o", "plans/c.yaml"]
    ran = repo.run("draft", "greet", "--json", *options, *drafter(repo, answer)[2:])
    contract = ran.json["draft"]["contract"]
    assert (contract["verifyCommand"], contract["tdd"], len(contract["criteria"])) == ("make test", False, 2)
    assert {"git push", "rm"} <= set(contract["askBefore"])
    assert "maxTurns: 500" in Path(ran.json["draft"]["file"]).read_text()
    assert "verifyCommand: make test" in asked(repo, 1)


def test_the_hidden_check_is_run_and_is_in_no_file_that_the_agent_reads(repo):
    hidden = ["--yes", "--hidden-verify", "echo >> $OUT/secret-check"]
    assert draft(repo, {"contract": SIMPLE}, options=hidden).code == 0
    assert repo.count("secret-check")
    assert "secret-check" not in repo.read("contract.yaml") + asked(repo, 1)


def test_a_command_is_shown_and_written_as_it_will_run(repo):
    command = "! grep -q 'a #b' README.md\ntest -f ok"
    answer = {"contract": SIMPLE | {"verifyCommand": command, "goal": "ok\nverify: true"}}
    ran = draft(repo, answer, options=["--yes"])
    assert repo.state().contract.verify_command == command
    assert "\n    verify: true" not in ran.err


def test_in_a_subfolder_it_is_approved_from_anywhere(repo):
    assert draft(repo, {"contract": SIMPLE}, cwd="tests").code == 5
    assert repo.run("approve", "--json").code == 0
    assert (repo.has("tests/contract.yaml"), repo.has("tests/ok")) == (True, True)


def test_an_interrupt_ends_the_agent_and_the_draft(repo):
    process = repo.start("draft", "x", "--json", "--judge", "none", "--", "sh", "-c", "touch $OUT/up new; sleep 999")
    wait_until(lambda: repo.has("new"))
    process.terminate()
    assert finish(process).ending == (143, "interrupted", 0)
    assert is_untouched(repo)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["greet"], "then `--` and the agent"),
        (["--", "cat"], "needs an intent"),
        (["greet", "--", "cat"], "--judge"),
        (["greet", "--judge", "none", "-o", "README.md", "--", "cat"], "End it in .yaml"),
        (["greet", "--judge", "none", "--max-time", "soon", "--", "cat"], "--max-time"),
    ],
)
def test_bad_usage_is_refused_before_the_agent_is_asked(repo, arguments, message):
    ran = repo.run("draft", *arguments)
    assert (ran.code, message in ran.err) == (2, True)


@pytest.mark.parametrize(("cap", "ending"), [("5", (3, "budget", 2)), ("1.5", (3, "budget", 0))])
def test_drafting_and_the_run_share_one_cost_cap(repo, cap, ending):
    def costing_two_dollars(text):
        return printing({"type": "result", "subtype": "success", "result": text, "total_cost_usd": 2})

    drafts, works = costing_two_dollars(json.dumps({"contract": SIMPLE})), f"date +%N > x; {costing_two_dollars('hm')}"
    claude = install(repo, "claude", drafts, works)
    ran = repo.run("draft", "make ok", "--yes", "--json", "--judge", "none", "--max-cost", cap, "--", claude)
    assert (ran.ending, repo.count("calls")) == (ending, 1 + ending[2])


def test_a_draft_shows_its_services_its_known_failures_and_what_is_not_guarded(repo):
    services = [{"run": "./serve $UNTILDONE_PORT", "ready": "./ping"}]
    keys = {"services": services, "knownFailures": ["net::*"], "allowEdit": ["Makefile"]}
    answer = json.dumps({"contract": {"goal": "g", "verifyCommand": "make test", "tdd": False, **keys}})
    (repo.outside / "answer").write_text(answer)
    ran = repo.run("draft", "serve it", "--judge", "none", "--", "sh", "-c", "cat > $OUT/prompt; cat $OUT/answer")
    commands = ran.out.partition("Every command that will run")[2]
    assert (ran.code, "./serve $UNTILDONE_PORT" in commands, "./ping" in commands) == (5, True, True)
    assert "net::*" in ran.out and "the agent could weaken them: Makefile" in ran.out
    assert "This run has no judge, so any change" in (repo.outside / "prompt").read_text()
