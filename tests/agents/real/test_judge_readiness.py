"""A CLI that could not judge is found before the first turn, and finding it calls no model."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import more_agents
from tests.support.fake_cli import printing
from tests.support.model_server import ModelServer
from tests.support.real_agents import KEY, aim, judge_step, program, write_in_home
from tests.support.tools import need
from untildone.agents.registry import identify
from untildone.errors import Invalid
from untildone.gate.judge.readiness import Readiness
from untildone.store.folders import Project
from untildone.workspace.workspace import Workspace

FIX = [{"write": "ok", "content": "fixed\n"}, {"text": "Fixed."}]


def old(cli):
    need("old-agents/installed")
    return need(f"old-agents/node_modules/.bin/{cli}")


def readiness_of(repo, command):
    return Readiness(identify(command), Workspace.in_place(Project(repo.path), ""), repo.outside / "scratch")


@pytest.mark.parametrize(
    ("cli", "words"),
    [
        ("claude", "claude 2.1.168 is too old to judge: it has no --safe-mode. Upgrade claude to 2.1.169"),
        ("pi", "pi 1.0.3 is too old to judge: it has no --no-mcp. Upgrade pi to 1.0.4"),
    ],
)
def test_a_cli_that_is_too_old(repo, model, wrap, cli, words):
    ran = wrap(cli, typed=[old(cli)], judge="same")
    assert (ran.ending, model.requests, repo.folders()) == ((2, "invalid", 0), [], [])
    assert words in ran.err


def test_the_version_is_asked_once_for_each_program(repo, model, wrap):
    script = repo.outside / "claude"

    def run(target):
        text = f'#!/bin/sh\n[ "$1" = --version ] && echo >> $OUT/asked\nexec {target} "$@"\n'
        if not script.exists() or script.read_text() != text:
            script.write_text(text)
            script.chmod(0o755)
        options = ["--fresh", "--max-iterations", "1"]
        return wrap("claude", typed=[script], judge="same", options=options).code, repo.count("asked")

    assert [run(program("claude")), run(program("claude")), run(old("claude"))] == [(3, 1), (3, 1), (2, 2)]


@pytest.mark.parametrize("cli", ["claude", "pi", "codex", "gemini", "opencode", "aider"])
def test_an_older_number_is_no_obstacle_if_the_help_has_the_flags(repo, model, monkeypatch, cli):
    for name, value in (aim if cli in ("claude", "pi", "codex") else more_agents.aim)(cli, model).items():
        monkeypatch.setenv(name, value)
    assert readiness_of(repo, cli).flags_not_in_help() == []


def test_another_cli_is_too_old_if_its_help_lacks_a_flag(repo):
    codex = repo.outside / "codex"
    codex.write_text('#!/bin/sh\n[ "$1" = exec ] && echo --help --json --skip-git-repo-check --disable\n')
    codex.chmod(0o755)
    with pytest.raises(Invalid, match=r"codex 0.80.0 is too old to judge: it has no --ephemeral\."):
        readiness_of(repo, [str(codex)]).require_flags("0.80.0")


@pytest.mark.parametrize("name", [".claude/settings.local.json", "mine.json"])
def test_claudes_login_is_only_in_the_tree(repo, model, wrap, name):
    settings = {"apiKeyHelper": "echo key-from-the-helper"}
    repo.commit({name: json.dumps(settings)})
    model.script(*FIX, judge_step())
    arguments = ["--settings", name] if name == "mine.json" else []
    ran = wrap("claude", *arguments, judge="same", env={"ANTHROPIC_API_KEY": None})
    assert (ran.ending, model.requests) == ((2, "invalid", 0), [])
    assert f"It does not load {name}" in ran.err and "~/.claude/settings.json" in ran.err

    write_in_home(".claude/settings.json", settings)
    assert wrap("claude", *arguments, judge="same", env={"ANTHROPIC_API_KEY": None}).ending == (0, "done", 1)


def test_a_server_that_only_the_agent_is_sent_to_is_warned_of(repo, model, wrap):
    model.script(judge_step())
    with ModelServer(FIX) as gateway:
        repo.commit({".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": gateway.url}})})
        ran = wrap("claude", judge="same")
    assert ran.ending == (0, "done", 1)
    assert "the judge does not load .claude/settings.json, so it may use another server" in ran.err


def test_pis_provider_is_an_extension_in_the_tree(repo, model, wrap):
    repo.commit({"mine.js": "export default (pi) => { pi.registerProvider('mine', {}) }"})
    ran = wrap("pi", "--model", "mine/own", "-e", "mine.js", judge="same")
    assert (ran.ending, model.requests) == ((2, "invalid", 0), [])
    assert 'Model "mine/own" not found' in ran.err and "does not load mine.js" in ran.err


@pytest.mark.parametrize(
    ("command", "variable", "why"),
    [
        ("claude", "ANTHROPIC_API_KEY", "claude is not logged in"),
        ("pi --model openai/gpt-5", "OPENAI_API_KEY", "no key for the provider openai"),
        ("codex", "SCRIPTED_API_KEY", "needs SCRIPTED_API_KEY"),
        ("gemini", "GEMINI_API_KEY", "GEMINI_API_KEY"),
        ("opencode -m scripted/m", "OPENCODE_CONFIG_CONTENT", "no provider scripted"),
        ("aider", "OPENAI_API_KEY", "needs OPENAI_API_KEY"),
    ],
)
def test_each_cli_is_asked_for_its_login(repo, model, monkeypatch, command, variable, why):
    cli = command.split()[0]
    variables = (aim if cli in ("claude", "pi", "codex") else more_agents.aim)(cli, model)
    for name, value in {variable: KEY, **variables}.items():
        monkeypatch.setenv(name, value)
    readiness_of(repo, command).require_login(is_the_agent=False)
    monkeypatch.delenv(variable)
    with pytest.raises(Invalid, match=why):
        readiness_of(repo, command).require_login(is_the_agent=False)
    assert model.requests == []


def test_a_judge_that_starts_in_an_empty_folder_is_found_by_a_relative_path(repo):
    verdict = {"type": "text", "part": {"text": judge_step()["text"]}}
    repo.commit({"bin/opencode": f"#!/bin/sh\n{printing(verdict)}\n"})
    assert repo.wrap("touch ok", "--judge-cmd", "bin/opencode", judge=None).ending == (0, "done", 1)


def test_codexs_stored_login(repo, model, monkeypatch):
    monkeypatch.setenv("PATH", aim("codex", model)["PATH"])
    config = Path.home() / ".codex/config.toml"
    config.write_text(config.read_text().replace('model_provider = "scripted"', ""))
    with pytest.raises(Invalid, match="Run `codex login`"):
        readiness_of(repo, "codex").require_login(is_the_agent=False)
    readiness_of(repo, "codex -c model_provider=scripted").require_login(is_the_agent=False)
    write_in_home(".codex/auth.json", {"OPENAI_API_KEY": KEY})
    readiness_of(repo, "codex").require_login(is_the_agent=False)


def test_a_login_lost_between_starts_ends_the_run_before_its_next_turn(repo, model):
    env = aim("claude", model)
    without_key = {name: value for name, value in env.items() if name != "ANTHROPIC_API_KEY"}
    model.script(judge_step())
    work = "echo >> $OUT/turns; [ -f first ] && touch ok; touch first"
    assert repo.wrap(work, "--max-iterations", "1", "--judge-cmd", "claude", judge=None, env=env).code == 3
    ran = repo.run("resume", "--json", env=without_key)
    assert (ran.code, ran.json["outcome"], repo.count("turns")) == (7, "gate_error", 1)
    assert repo.run("resume", env=env).code == 0


@pytest.mark.parametrize("judge", ["", "judgeCmd: claude\n"])
@pytest.mark.parametrize(("is_old", "words"), [(True, "too old to judge"), (False, "has no login")])
def test_doctor_finds_both(repo, model, judge, is_old, words):
    env = aim("claude", model)
    del env["ANTHROPIC_API_KEY"]
    for tool in ("git", "bash"):
        (repo.outside / tool).symlink_to(shutil.which(tool))
    (repo.outside / "claude").symlink_to((old if is_old else program)("claude"))
    repo.write("contract.yaml", f"verifyCommand: make\n{judge}")
    repo.write(".claude/settings.local.json", json.dumps({"env": {"ANTHROPIC_API_KEY": KEY}}))
    ran = repo.run("doctor", "--json", env={**env, "PATH": str(repo.outside)})
    [found] = [each for each in ran.json["checks"] if each["subject"] == "judge"]
    assert (ran.code, found["status"], model.requests) == (1, "fail", [])
    assert words in found["detail"]
