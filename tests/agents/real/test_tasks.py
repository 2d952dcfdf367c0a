"""Plans and bug hunts through the real CLIs: their permissions must let the agent talk back, and no more."""

import pytest

from tests.support.model_server import ModelServer
from tests.support.real_agents import AGENTS, aim

pytestmark = pytest.mark.parametrize("name", AGENTS)


def test_the_agent_replans_and_claims_a_task(repo, name):
    repo.write("plan.yaml", "- {id: a, title: Look around}\n- {id: b, title: Not needed}\n")
    steps = [
        {"shell": """untildone agent replan "b is moot" '[{"remove": "b"}]'"""},
        {"shell": "untildone agent task a done"},
        {"text": "Done."},
    ]
    with ModelServer(steps) as model:
        options = ("--json", "--plan", "plan.yaml", "--verify", "true", "--judge", "none")
        assert repo.run("wrap", *options, "--", name, env=aim(name, model)).ending == (0, "done", 1)
    assert "b is moot" in repo.run("replan-log").out


def test_a_bug_hunt_is_read_only_and_each_role_is_fresh(repo, name):
    def report(role, body):
        return {"when": f"You are the {role}", "text": f"## BUG-1: off by one\n{body}\nEND OF REPORT"}

    steps = [
        {"when": "You are the finder", "tool": "Write", "input": {"file_path": str(repo.path / "x"), "content": ""}},
        report("finder", "Location: README.md:1\nEvidence: " + "a long account " * 1000),
        report("adversary", "Verdict: stands\nEvidence: so it is"),
        report("referee", "Verdict: confirmed\nEvidence: I read it"),
        {"text": "Nothing."},
    ]
    with ModelServer(steps) as model:
        assert repo.run("bughunt", "--json", "--", name, env=aim(name, model)).ending == (0, "done", 3)
    assert "- [ ] Fix BUG-1: off by one" in repo.read(".bug_checklist.md")
    assert repo.read(".bug_report.md").count("a long account") == 1000
    assert not repo.has("x")
    assert all(request.text.count("# You are the ") <= 1 for request in model.requests)
