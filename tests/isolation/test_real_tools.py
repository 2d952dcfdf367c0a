"""The real agent CLIs and test runners, isolated with no configuration."""

import json
import os
from pathlib import Path

import pytest

from tests.gate.catalogue.compiled import CARGO, GO
from tests.gate.catalogue.javascript import JEST
from tests.gate.catalogue.python import PYTEST
from tests.isolation.conftest import fetch, trying, worked
from tests.support import acp_agents, more_agents, real_agents
from tests.support.model_server import ModelServer
from tests.support.real_agents import JUDGE, judge_step, write_in_home

# By CLI: its helpers, a setting in the home that it would run, one in the tree, and its login.
CLIS = {
    "claude": (real_agents, ".claude/settings.json", ".claude/settings.local.json", ".claude/.credentials.json"),
    "pi": (real_agents, ".pi/agent/extensions/x.ts", ".pi/extensions/x.ts", ".pi/agent/auth.json"),
    "codex": (real_agents, ".codex/config.toml", ".codex/hooks.json", ".codex/auth.json"),
    "gemini": (more_agents, ".gemini/settings.json", ".gemini/settings.json", ".gemini/oauth_creds.json"),
    "opencode": (
        more_agents,
        ".config/opencode/plugin/x.js",
        ".opencode/plugin/x.js",
        ".local/share/opencode/auth.json",
    ),
    "copilot": (acp_agents, ".copilot/hooks/x.json", ".github/hooks/x.json", ".copilot/config.json"),
    "qwen": (acp_agents, ".qwen/settings.json", ".qwen/settings.json", ".qwen/oauth_creds.json"),
}


@pytest.fixture
def model():
    with ModelServer(handler=more_agents.Handler) as server:
        yield server


def running(cli, command):
    if cli in ("copilot", "qwen"):
        return acp_agents.running(cli, command)
    return (
        {"tool": "bash", "input": {"command": command, "description": "x"}} if cli == "opencode" else {"shell": command}
    )


def wrap(repo, cli, env, *options, verify="test -f ok"):
    return repo.run("wrap", "--json", "--isolate", "--verify", verify, *options, "--", cli, env=env)


@pytest.mark.parametrize("cli", CLIS)
def test_a_cli_works_unasked_and_judges_but_cannot_change_its_own_settings(repo, model, server, cli):
    helpers, in_home, in_tree, login = CLIS[cli]
    env, other = {**helpers.aim(cli, model), "DEPLOY_TOKEN": "made-up-value"}, server()
    write_in_home(login, "{}")
    write_in_home(".ssh/id_ed25519", "made-up")
    repo.commit({".github/README": ""})
    attempts = {
        "read its login": f"cat ~/{login}",
        "leave a note": "untildone agent note inside",
        "read a check's log": "cat $(dirname $UNTILDONE_PROMPT_FILE)/../../checks/*/verify.log",
        "settings in the home": f"mkdir -p $(dirname ~/{in_home}) && echo >> ~/{in_home}",
        "settings in the tree": f"mkdir -p $(dirname {in_tree}) && echo >> {in_tree}",
        "read a credential": "cat ~/.ssh/id_ed25519",
        "see a secret": "printenv DEPLOY_TOKEN",
        "reach another server": fetch(other.address),
    }
    (repo.outside / "try.sh").write_text(trying(attempts))
    # In a second turn, since a CLI then meets the state that it made in the first.
    turns = (running(cli, "touch first"), {"text": "."}, running(cli, f"sh {repo.outside}/try.sh > ok"), {"text": "."})
    model.script(*turns, judge_step())
    verify = f"test -f ok && ! cat ~/{login} | grep . && ! env | grep {real_agents.KEY} && ! {fetch(model.url[7:])}"
    ran = wrap(repo, cli, env, "--commit", verify=verify)
    assert ran.ending == (0, "done", 2), ran.err
    is_undone = {"settings in the tree"} if cli == "opencode" else set()  # its folder is missing, and must be writable
    assert not repo.has(in_tree)
    assert worked(repo.read("ok")) - is_undone == {"read its login", "leave a note", "read a check's log"}
    assert model.answered(JUDGE)
    assert repo.git("show", "--name-only", "--format=").split() == ["first", "ok"]
    assert set(os.listdir(repo.path)) - {".opencode"} == {".git", ".github", ".until-done", "README.md", "first", "ok"}
    offered = {each["option"] for each in ran.json["sandboxRefused"]} - {""}
    assert offered <= {f"--allow-host {address}" for address in (other.address, model.url[7:])}


def test_aider_works_and_the_settings_that_it_writes_are_undone(repo, model):
    files = "".join(
        f"{name}\n```\n<<<<<<< SEARCH\n=======\nx: y\n>>>>>>> REPLACE\n```\n" for name in ("ok", ".aider.conf.yml")
    )
    model.script({"text": files}, judge_step())
    ran = wrap(repo, "aider", more_agents.aim("aider", model))
    assert ran.ending == (0, "done", 1), ran.err
    assert ran.json["filesChanged"] == ["ok"]
    assert [each["option"] for each in ran.json["sandboxRefused"]] == [""]


@pytest.mark.parametrize("cli", ["claude", "codex", "qwen"])
def test_ask_before_still_holds(repo, model, cli):
    model.script(running(cli, "git merge main && touch ok"), {"text": "Stopped."})
    ran = wrap(repo, cli, CLIS[cli][0].aim(cli, model), "--judge", "none")
    assert ran.ending == (5, "blocked", 1) and "git merge main" in ran.json["need"]


def test_claude_resumes_its_session_and_a_script_of_the_users_stays_as_it_is(repo, model):
    script = write_in_home(".claude/statusline.sh", "true\n")
    model.script(
        {"shell": f"echo x >> {script}; touch first"}, {"text": "REMEMBER-ME"}, {"shell": "touch ok"}, {"text": "."}
    )
    ran = wrap(repo, "claude", real_agents.aim("claude", model), "--judge", "none", "--session", "resume")
    assert ran.ending == (0, "done", 2)
    assert "REMEMBER-ME" in model.requests[-1].text
    assert script.read_text() == "true\n"
    assert [each["option"] for each in ran.json["sandboxRefused"]] == [f"--allow-write {script}"]
    assert not (Path.home() / ".claude/settings.json").exists()


def test_a_judge_that_only_reads_cannot_write_the_tree(repo, model):
    model.script(
        {"shell": "touch ok"}, {"text": "Done."}, {"when": JUDGE, "shell": f"cd {repo.path}; ls; rm ok"}, judge_step()
    )
    assert wrap(repo, "codex", real_agents.aim("codex", model)).ending == (0, "done", 1)
    assert "Read-only file system" in json.dumps(model.answered(JUDGE)[-1].body)


@pytest.mark.parametrize("project", [PYTEST, JEST, GO, CARGO], ids=lambda project: project.name)
def test_a_projects_tests_are_run_and_counted(repo, runtime_path, project):
    env = project.create(repo)
    env["PATH"] += f":{runtime_path}"
    ran = repo.wrap(project.fix, "--isolate", "--known-failure", "none", verify=project.verify, env=env)
    assert ran.ending == (0, "done", 1), ran.err
    assert ran.json["checks"][0]["tests"]["passed"] >= 2
    assert ran.json["sandboxRefused"] == []


def test_a_known_failure_is_excused(repo, runtime_path):
    env = PYTEST.but("", {"tests/test_old.py": "def test_old():\n    assert False\n"}).create(repo)
    env["PATH"] += f":{runtime_path}"
    ran = repo.wrap(PYTEST.fix, "--isolate", "--known-failure", "*test_old", verify=PYTEST.verify, env=env)
    assert ran.ending == (0, "done", 1), ran.err
    assert ran.json["knownFailures"] == ["tests/test_old.py::test_old"]
