"""The stop hook, called as an agent CLI calls it: the installed command, with an event on stdin."""

import json
import os
import subprocess

import pytest

from tests.support.repo import judge_saying
from untildone.core.events import Ended

SETTINGS = ".claude/settings.local.json"
CONTRACT = "verifyCommand: test -f ok\njudge: none\n"


def install(repo, *options, verify="test -f ok", agent="claude"):
    judge = () if "--judge-cmd" in options else ("--judge", "none")
    return repo.run("hook", "install", agent, *(("--verify", verify) if verify else ()), *judge, *options)


def fire(repo, event, **facts):
    command = json.loads(repo.read(SETTINGS))["hooks"][event][-1]["hooks"][0]["command"]
    env = {"OUT": str(repo.outside), **{name: os.environ[name] for name in ("HOME", "PATH", "TMPDIR")}}
    stdin = json.dumps({"session_id": "one", **facts})
    ran = subprocess.run(command, shell=True, cwd="/", env=env, input=stdin, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    return json.loads(ran.stdout or "{}")


def prompt(repo, **facts):
    return fire(repo, "UserPromptSubmit", **facts)


def stop(repo, said="CONTRACT_MET"):
    """The reason for a block, or else the message for the user."""
    answer = fire(repo, "Stop", last_assistant_message=said)
    return f"block: {answer['reason']}" if answer.get("decision") == "block" else answer["systemMessage"]


def test_a_false_claim_is_sent_back_and_real_work_is_done(repo):
    install(repo, verify="echo the widget is missing; test -f ok")
    assert prompt(repo) == {}
    reason = stop(repo)
    assert reason.startswith("block") and "the widget is missing\n</data>" in reason
    repo.write("ok")
    assert stop(repo).startswith("untildone: done")
    state = repo.state()
    assert (state.lifecycle.ending.outcome, state.budget.spend.turns, state.settings.lane) == ("done", 2, "hook-claude")


def test_the_budget_holds_until_the_user_speaks(repo):
    install(repo, "--max-iterations", "2", "--stall-after", "0")
    for _ in range(2):
        prompt(repo)
        assert stop(repo).startswith("block")
        assert "not proved (budget)" in stop(repo)
    assert "not proved (budget)" in stop(repo)


def test_the_time_budget_counts_the_agents_time(repo):
    install(repo, "--max-time", "0.01s")
    prompt(repo)
    assert "time budget" in stop(repo)


def test_an_idle_agent_stalls_and_may_give_up(repo):
    install(repo)
    prompt(repo)
    echoed = stop(repo).removeprefix("block: ").partition("Use it only")[0]
    assert "not proved (stalled)" in stop(repo, echoed)
    prompt(repo)
    assert "(blocked): the agent gave up: which database?" in stop(repo, "CONTRACT_BLOCKED: which database?")


def test_the_judge_can_veto(repo):
    install(repo, "--judge-cmd", judge_saying("continue", "it is a stub"))
    prompt(repo)
    repo.write("ok")
    assert "it is a stub" in stop(repo)


def test_the_contract_is_locked_against_the_agent_and_open_to_the_user(repo):
    repo.commit({"contract.yaml": CONTRACT})
    install(repo, verify=None)
    prompt(repo)
    repo.write("contract.yaml", "verifyCommand: 'true'\n")
    prompt(repo)  # the user cuts in, which does not make that edit theirs
    assert stop(repo).startswith("block")
    assert repo.read("contract.yaml") == CONTRACT
    stop(repo, "CONTRACT_BLOCKED: no")
    repo.write("contract.yaml", CONTRACT.replace("ok", "other"))
    prompt(repo)
    repo.write("other")
    assert stop(repo).startswith("untildone: done")


def test_an_abandoned_conversation_does_not_cost_the_user_their_edits(repo):
    repo.commit({"contract.yaml": CONTRACT})
    install(repo, verify=None)
    prompt(repo)
    repo.write("contract.yaml", CONTRACT + "# mine\n")
    repo.wrap("true", verify="true")  # nor is an open turn a crash for others to clear up
    prompt(repo, session_id="two")
    assert stop(repo).startswith("block")
    assert repo.read("contract.yaml").endswith("# mine\n")


def test_a_contract_that_the_user_broke_is_reported_and_left_alone(repo):
    repo.commit({"contract.yaml": CONTRACT})
    install(repo, verify=None)
    repo.write("contract.yaml", "verifyComand: x\n")
    assert "contract.yaml:1" in prompt(repo)["systemMessage"]
    assert "nothing is proved" in stop(repo)
    assert repo.read("contract.yaml") == "verifyComand: x\n"


def test_a_stop_with_no_prompt_is_measured_against_the_install(repo):
    repo.commit({"contract.yaml": CONTRACT})
    install(repo, verify=None)
    repo.write("contract.yaml", "verifyCommand: 'true'\n")
    assert repo.run("hook", "stop").json["decision"] == "block"


def test_breaking_the_tree_after_done_is_caught(repo):
    install(repo)
    prompt(repo)
    repo.write("ok")
    stop(repo)
    prompt(repo)
    assert stop(repo, "It is a file.").startswith("untildone: done")
    prompt(repo)
    (repo.path / "ok").unlink()
    assert stop(repo).startswith("block")


def test_it_does_nothing_inside_a_run_or_a_judge(repo):
    install(repo)
    call = "untildone hook stop claude </dev/null >> $OUT/answers"
    assert repo.wrap(f"{call}; touch ok", judge=f"{call}; {judge_saying()}").ending == (0, "done", 1)
    assert repo.count("answers") == 0


def test_with_nothing_to_check_it_says_so_and_does_not_block(repo):
    ran = repo.run("hook", "stop")
    assert (ran.code, list(ran.json)) == (0, ["systemMessage"])


def test_a_mistyped_hook_command_does_not_exit_2_which_would_block_for_ever(repo):
    ran = repo.run("hook", "stop", "--verify", "true")
    assert (ran.code, ran.out) == (1, "")
    assert "hook install" in ran.err


@pytest.mark.parametrize(("agent", "file"), [("claude", SETTINGS), ("codex", ".codex/hooks.json")])
def test_other_settings_are_kept(repo, agent, file):
    theirs = {"env": {"NAME": "é"}, "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}
    original = json.dumps(theirs, indent=4, ensure_ascii=False) + "\n"
    repo.write(file, "\ufeff" + original).chmod(0o600)
    install(repo, "--hidden-verify", "test -f secret-sauce", agent=agent)
    once = repo.read(file)
    install(repo, agent=agent)
    assert repo.read(file) == once and "secret-sauce" not in once
    assert len(json.loads(once)["hooks"]["Stop"]) == 2
    assert "Removed" in repo.run("hook", "uninstall", agent).out
    assert "no hook" in repo.run("hook", "uninstall", agent).out
    assert (repo.read(file), (repo.path / file).stat().st_mode & 0o777) == (original, 0o600)


@pytest.mark.parametrize("agent", ["claude", "codex", "pi"])
def test_uninstalling_leaves_no_trace(repo, agent):
    assert install(repo, agent=agent).code == 0
    repo.run("hook", "uninstall", agent)
    assert sorted(os.listdir(repo.path)) == [".git", "README.md"]


def test_uninstalling_ends_an_open_turn(repo):
    install(repo)
    prompt(repo)
    repo.run("hook", "uninstall", "claude")
    assert repo.events(Ended)[-1].ending.reason == "the hook was uninstalled"


@pytest.mark.parametrize("settings", ['{"a": 1,}', "[]", '{"hooks": {"Stop": "x"}}'])
def test_settings_that_cannot_be_read_are_left_alone(repo, settings):
    repo.write(SETTINGS, settings)
    ran = install(repo)
    assert (ran.code, repo.read(SETTINGS)) == (2, settings)
    assert SETTINGS in ran.err


def test_a_verify_program_that_is_missing_installs_nothing(repo):
    assert install(repo, verify="no-such-runner").code == 2
    assert not repo.has(".claude") and not repo.folders()


def test_strict_is_announced_told_once_and_lets_a_question_pass(repo):
    repo.commit({"ok": "", "tool.rb": "puts 1\n"})
    said = install(repo, "--strict").out
    assert "strict: the work must be real" in said and "in Ruby (1 file)" in said
    assert "asks for strict proof" in prompt(repo)["hookSpecificOutput"]["additionalContext"]
    assert stop(repo).startswith("untildone: done")
    assert prompt(repo) == {}
    repo.write("notes.txt")
    assert "add a test that fails without the change" in stop(repo)
    assert "blocked" in stop(repo) and "Your next prompt" in repo.run("approve").out
