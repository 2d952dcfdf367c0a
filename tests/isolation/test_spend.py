"""An isolated CLI still writes the transcript from which its turn is priced."""

import pytest

from tests.support import real_agents
from tests.support.model_server import ModelServer
from tests.support.repo import PATIENCE


@pytest.mark.parametrize(("cli", "name"), [("claude", "haiku"), ("codex", "gpt-5")])
def test_max_cost_cuts_an_isolated_turn(repo, cli, name):
    steps = [{"shell": "ls", "usage": [1, 1_000_000]}, {"text": "Too late.", "delay": PATIENCE * 4}]
    with ModelServer(steps) as model:
        ours = ["wrap", "--json", "--isolate", "--verify", "false", "--judge", "none", "--max-cost", "0.1"]
        ran = repo.run(*ours, "--", cli, "--model", name, env=real_agents.aim(cli, model))
    assert (ran.ending, ran.json["tokens"]) == ((3, "budget", 1), 1_000_001)
