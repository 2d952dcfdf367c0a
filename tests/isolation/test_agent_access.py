"""Which hosts and keys an agent gets."""

from pathlib import Path

import pytest

from tests.support.real_agents import write_in_home
from untildone.workspace.isolation.agent_access import for_agent


@pytest.fixture
def access(monkeypatch, tmp_path):
    def of(command, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return for_agent(command.split()[0], command.split(), [tmp_path])

    return of


def test_only_the_named_providers_key_and_host(access):
    given = access("pi --model openai/gpt-5", OPENAI_API_KEY="x", ANTHROPIC_API_KEY="y", GH_TOKEN="z")
    assert given.variables == ("OPENAI_API_KEY",)
    assert "api.openai.com" in given.hosts and "api.anthropic.com" not in given.hosts


def test_another_services_address_and_key_in_the_settings_are_not_taken_for_the_models(access):
    env = {"ANTHROPIC_BASE_URL": "https://gateway.example:8443/v1", "JIRA_BASE_URL": "https://jira.example"}
    write_in_home(".claude/settings.json", {"env": {**env, "JIRA_API_KEY": "JIRA_TOKEN"}})
    write_in_home(".claude.json", {"mcpServers": {"x": {"baseUrl": "https://mcp.example"}}})
    given = access("claude", OPENAI_BASE_URL="https://other.example")
    assert [host for host in given.hosts if "example" in host] == ["gateway.example:8443"]
    assert given.variables == ()


def test_an_address_on_the_command_line(access):
    assert "[::1]:8080" in access("aider --openai-api-base http://[::1]:8080/v1").hosts


def test_an_unknown_command_gets_a_base_url_and_no_key(access):
    given = access("./agent", OPENAI_BASE_URL="http://a.example", SHOP_BASE_URL="http://b.example", OPENAI_API_KEY="x")
    assert (given.hosts, given.variables) == (("a.example:80",), ())


@pytest.mark.parametrize(
    ("cli", "switch", "is_given"), [("claude", "1", True), ("claude", "0", False), ("pi", "1", False)]
)
def test_bedrock_brings_its_login(access, cli, switch, is_given):
    given = access(cli, CLAUDE_CODE_USE_BEDROCK=switch, AWS_REGION="eu-west-1", AWS_SECRET_ACCESS_KEY="x")
    found = ("bedrock-runtime.eu-west-1.amazonaws.com" in given.hosts, Path.home() / ".aws" in given.read)
    assert (*found, "AWS_SECRET_ACCESS_KEY" in given.variables) == (is_given,) * 3
