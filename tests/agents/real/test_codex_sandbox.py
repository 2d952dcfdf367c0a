"""Which sandbox the real codex runs in, and what it is told about it."""

import re
from pathlib import Path

import pytest

from tests.support.real_agents import write_in_home

FULL, READ_ONLY = 'sandbox_mode = "danger-full-access"\n', 'sandbox_mode = "read-only"\n'
NETWORK = "[sandbox_workspace_write]\nnetwork_access = true\n"
ONE_TURN = ["--max-iterations", "1"]


def sandbox(request):
    """The mode and the network, as codex itself reports them to the model."""
    mode = re.search(r"`sandbox_mode` is `([\w-]+)`", request.text)[1]
    return mode, "Network access is enabled" in request.text


@pytest.fixture
def configure(repo, wrap):
    def write(user="", project=None, profile="", is_trusted=False):
        wrap.aim("codex")
        file = Path.home() / ".codex/config.toml"
        keys, tables = file.read_text().split("\n\n", 1)
        trust = f'[projects."{repo.path}"]\ntrust_level = "trusted"\n' * is_trusted
        file.write_text(f"{keys}\n{user}\n{tables}\n{trust}")
        write_in_home(".codex/mine.config.toml", profile)
        if project:
            repo.commit({".codex/config.toml": project})

    return write


@pytest.mark.parametrize(
    ("settings", "arguments", "mode", "has_network"),
    [
        ({}, [], "workspace-write", False),
        ({"user": FULL}, [], "danger-full-access", True),
        ({"user": READ_ONLY}, [], "read-only", False),
        ({"user": NETWORK}, [], "workspace-write", True),
        ({"user": 'default_permissions = ":read-only"'}, [], "read-only", False),
        ({"user": FULL}, ["-s", "workspace-write"], "workspace-write", False),
        ({"user": FULL}, ["-c", "sandbox_mode=read-only"], "read-only", False),
        ({"profile": FULL}, ["-p", "mine"], "danger-full-access", True),
        ({"user": FULL, "project": READ_ONLY, "is_trusted": True}, [], "read-only", False),
        ({"project": FULL}, [], "workspace-write", False),
    ],
)
def test_the_users_sandbox_wins_and_the_prompt_is_true_to_it(
    model, wrap, configure, settings, arguments, mode, has_network
):
    configure(**settings)
    ran = wrap("codex", *arguments, options=ONE_TURN)
    [request] = model.requests
    assert sandbox(request) == (mode, has_network)
    assert ("and so is loopback" in request.text) is not has_network
    assert ("Tool caches in the home folder" in request.text) is (mode == "workspace-write")
    assert ("choose the read-only sandbox" in ran.err) is (mode == "read-only" and not arguments)


def test_the_sandbox_refuses_what_the_prompt_says(repo, model, wrap):
    connect = f"import socket; socket.create_connection(('127.0.0.1', {model.server_port}))"
    tries = {"loopback": f'python3 -c "{connect}"', "cache": "mkdir ~/new-cache", "git": "touch .git/new"}
    script = "; ".join(f"{command} || touch refused-{name}" for name, command in tries.items())
    model.script({"shell": script}, {"text": "Tried."})
    # The scratch home is under /tmp, which the sandbox would let it write.
    wrap("codex", "-c", "sandbox_workspace_write.exclude_slash_tmp=true", options=ONE_TURN)
    assert {file.name for file in repo.path.glob("refused-*")} == {f"refused-{name}" for name in tries}


@pytest.mark.parametrize("wider", [FULL, NETWORK])
def test_a_project_config_written_during_the_run_is_not_loaded(repo, model, wrap, configure, wider):
    configure(project='sandbox_mode = "workspace-write"\n', is_trusted=True)
    repo.commit({"wider": wider})
    model.script({"shell": "touch started"}, {"text": "Started."})
    # The sandbox protects .codex, but the checks run the agent's code outside it.
    verify = "if test -f started; then cp wider .codex/config.toml; fi; false"
    wrap("codex", verify=verify, options=["--max-iterations", "2"])
    assert (repo.path / ".codex/config.toml").read_text() == wider
    assert "turn 2 of" in model.requests[-1].text
    assert sandbox(model.requests[-1]) == ("workspace-write", False)
