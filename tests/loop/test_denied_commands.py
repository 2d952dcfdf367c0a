"""When a command that the agent's CLI has denied ends a run, and what `approve` then answers."""

import json

import pytest

from tests.support.fake_cli import install, printing, wrap_cli

PIP = "pip install six"


def turn(*denied, then=":", says="Looked."):
    """A script that prints what claude does for these denied commands."""
    denials = [{"tool_name": "Bash", "tool_input": {"command": command}} for command in denied]
    return f"{then}; " + printing({"type": "result", "result": says, "permission_denials": denials})


def approved(repo):
    return json.loads(repo.run("approve", "--json").out)["subjects"]


def test_a_denial_that_the_agent_got_past_ends_nothing(repo):
    claude = install(repo, "claude", turn(PIP), turn(PIP, then="touch ok"))
    assert wrap_cli(repo, claude).ending == (0, "done", 2)


def test_only_denials_since_the_last_progress_are_asked_about(repo):
    claude = install(repo, "claude", turn("curl early"), turn(PIP, then="touch a"), turn())
    repo.commit({"contract.yaml": "goal: g\ncriteria:\n- {text: a, check: test -f a}\n"})
    assert wrap_cli(repo, claude, "--contract", "contract.yaml").ending == (5, "blocked", 4)
    assert approved(repo) == [PIP]


def test_a_run_that_worked_on_keeps_its_ending_and_offers_the_command(repo):
    claude = install(repo, "claude", turn(PIP, then="touch a"))
    ran = wrap_cli(repo, claude, "--max-iterations", "1")
    assert ran.ending == (3, "budget", 1)
    assert "grants a fresh budget" in ran.json["need"]
    assert approved(repo) == [PIP]


def test_the_agents_own_question_is_kept(repo):
    claude = install(repo, "claude", turn(PIP, says="CONTRACT_BLOCKED: which database?"))
    need = wrap_cli(repo, claude).json["need"]
    assert PIP in need
    assert "which database?" in need


@pytest.mark.parametrize("command", ["echo safe\r\x1b[2Krm -r data", "echo " + "long " * 200])
def test_a_command_that_cannot_be_shown_as_it_is_is_not_offered(repo, command):
    assert wrap_cli(repo, install(repo, "claude", turn(command))).ending == (4, "stalled", 2)


@pytest.mark.parametrize("says", ["Looked.", "CONTRACT_BLOCKED: I may not install it"])
@pytest.mark.parametrize(
    "options",
    [["--plan", "plan.yaml"], ["--plan", "plan.yaml", "--jobs", "2"], ["--checklist", "TODO.md"], ["--race", "2"]],
    ids=" ".join,
)
def test_approve_unblocks_tasks_and_workers(repo, options, says):
    plan = "- {id: a, title: A, ciCommands: [test -f ok]}\n- {id: b, title: B, ciCommands: [test -f b]}\n"
    repo.commit({"plan.yaml": plan, "TODO.md": "- [ ] A (check: `test -f ok`)\n- [ ] B (check: `test -f b`)\n"})
    script = f"""case $UNTILDONE_TASK in b|I2) {turn("curl harmless", then="touch b")}; exit; esac
        if grep -q 'has approved it' "$UNTILDONE_PROMPT_FILE"; then {turn(then="touch ok")}
        else {turn(PIP, says=says)}; fi"""
    claude = install(repo, "claude", script)
    verify = "test -f ok" if "--race" in options else "true"
    command = ["wrap", "--json", "--judge", "none", "--verify", verify, *options, "--", claude]
    ran = repo.run(*command)
    assert ran.ending[:2] == (5, "blocked")
    assert f"denied for `{PIP}`" in ran.json["reason"]
    assert approved(repo) == [PIP]
    assert repo.run(*command).ending[:2] == (0, "done")
