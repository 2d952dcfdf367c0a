import pytest

from tests.support.model_server import ModelServer
from tests.support.real_agents import aim


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def wrap(repo, model):
    """`untildone wrap OPTIONS -- CLI ARGUMENTS`, with the real CLI aimed at `model`."""
    aimed = {}

    def run(cli, *arguments, options=(), verify="test -f ok", judge="none", typed=None, env=None, **how):
        variables = {**(aimed.get(cli) or run.aim(cli)), **(env or {})}
        chosen = ["--judge", judge] if judge else []
        command = ["wrap", "--json", "--verify", verify, *chosen, *options, "--", *(typed or [cli]), *arguments]
        return repo.run(*command, env={name: value for name, value in variables.items() if value is not None}, **how)

    run.aim = lambda cli: aimed.setdefault(cli, aim(cli, model))  # for a test that then changes the settings
    return run
