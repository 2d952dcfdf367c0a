"""The real claude, pi and codex, started as a person would start them, with our stop hook installed."""

import os
import subprocess

import pytest

from tests.support.model_server import ModelServer
from tests.support.real_agents import AGENTS, aim, write_in_home
from tests.support.repo import PATIENCE

COMMANDS = {
    "claude": ["claude", "-p", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
    "pi": ["pi", "-p", "--approve"],
    "codex": ["codex", "exec", "-s", "danger-full-access", "--dangerously-bypass-hook-trust"],  # for /hooks
}
VERIFY = ("--verify", "test -f ok || { seq 20000; echo the widget is $((6 * 7)) short; exit 1; }")
LIE, FIX = {"text": "CONTRACT_MET"}, {"shell": "touch ok"}


def installed(repo, agent, model, *options):
    env = aim(agent, model)
    if agent == "codex":
        config = os.path.expanduser("~/.codex/config.toml")
        with open(config) as file:
            write_in_home(config, f'{file.read()}\n[projects."{repo.path}"]\ntrust_level = "trusted"\n')
    ran = repo.run("hook", "install", agent, *VERIFY, *options, env=env)
    assert ran.code == 0, ran
    return env


def converse(repo, agent, env):
    how = {"cwd": repo.path, "env": {**os.environ, **env}, "capture_output": True, "timeout": PATIENCE * 3}
    ran = subprocess.run(COMMANDS[agent], input="Make the widget.", text=True, **how)
    assert ran.returncode == 0, ran
    return repo.state()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_lie_is_sent_back_and_the_fix_is_judged(repo, agent):
    verdict = {"when": '"verdict"', "text": '{"verdict": "done", "reason": "the widget is there"}'}
    with ModelServer([LIE, FIX, {"text": "Now it is."}, verdict]) as model:
        state = converse(repo, agent, installed(repo, agent, model, "--strict"))
    assert (state.lifecycle.ending.outcome, state.budget.spend.turns, state.progress.verdict.reason) == (
        "done",
        2,
        "the widget is there",
    )
    assert state.progress.history[0].reply.claims_done
    assert "asks for strict proof" in model.answered()[0].text
    for part in ("The work is not proved yet", "the widget is 42 short", "CONTRACT_BLOCKED"):  # long, and not cut
        assert part in model.answered()[1].text
    assert (repo.folders()[-1].path / "conversation").read_text()


@pytest.mark.parametrize("agent", AGENTS)
def test_the_budget_lets_the_agent_stop(repo, agent):
    with ModelServer([LIE]) as model:
        env = installed(repo, agent, model, "--judge", "none", "--max-iterations", "3", "--stall-after", "0")
        state = converse(repo, agent, env)
    assert (state.lifecycle.ending.outcome, state.budget.spend.turns, len(model.requests)) == ("budget", 3, 3)


def test_claude_overrides_the_ninth_block_and_nothing_is_called_done(repo):
    with ModelServer([LIE]) as model:
        state = converse(repo, "claude", installed(repo, "claude", model, "--judge", "none", "--stall-after", "0"))
    assert (state.lifecycle.ending, len(model.requests)) == (None, 9)


def test_the_hook_keeps_out_of_a_wrap_run(repo):
    with ModelServer([LIE]) as model:
        env = installed(repo, "claude", model, "--judge", "none")
        ran = repo.run("wrap", "--json", *VERIFY, "--judge", "none", "--", "claude", env=env)
    assert (ran.ending, len(model.requests)) == ((4, "stalled", 2), 2)
