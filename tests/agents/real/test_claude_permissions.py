"""What the permissions that untildone adds let the real claude do, and what they do not."""

import json

import pytest

from tests.support.real_agents import write_in_home


def denied(repo, call=1):
    lines = (repo.folders()[-1].call_dir(call) / "output.log").read_text().split("\n")
    result = next(json.loads(line) for line in lines if '"permission_denials"' in line)
    return [denial["tool_input"].get("command") or denial["tool_name"] for denial in result["permission_denials"]]


CHECKS = {
    "python -m pytest -q tests": ["python -m pytest tests/test_a.py::test_a -x", "python -m pytest -q 2>&1 | tail -5"],
    "cd tests && MODE=ci pytest -q -k 'a or b' | tee ../log": ["MODE=ci pytest -x"],
    'python -c "import os, sys; sys.exit(len(os.sep))"': [],
    "./check.sh --all; ./check.sh tests/*.py": [],
    'test "$(./check.sh count)" = 3': [],
    "./check.sh one > log 2>&1\n[ -f ok ]": [],
    "for part in a b; do ./check.sh $part; done": [],
}


@pytest.mark.parametrize("verify", CHECKS)
def test_it_may_run_the_check_and_no_more(repo, model, wrap, verify):
    repo.commit({"tests/test_a.py": "def test_a():\n    assert False\n", "check.sh": "#!/bin/sh\nexit 1\n"})
    others = ["python -c 'print(1)'", "bash -c 'make x'", "python -m venv v"]
    model.script(*({"shell": command} for command in [verify, *CHECKS[verify], *others]), {"text": "Looked."})
    ran = wrap("claude", verify=verify, options=["--max-iterations", "1"])
    assert denied(repo) == others
    assert "added --permission-mode acceptEdits --allowedTools" in ran.err
    assert "bypass" not in ran.err


def test_it_may_read_the_full_log(repo, model, wrap):
    def read_the_log(request):
        [log] = repo.folders()[-1].path.glob("checks/*/*.log")
        assert str(log) in request.text
        return {"tool": "Read", "input": {"file_path": str(log), "offset": 2500, "limit": 1}}

    (repo.outside / "other").write_text("not for the agent")
    elsewhere = {"tool": "Read", "input": {"file_path": str(repo.outside / "other")}}
    model.script({"from": read_the_log}, elsewhere, {"text": "Read."})
    wrap("claude", verify="seq -f 'line-%g-of-many' 5000; false", options=["--max-iterations", "1"])
    assert "line-2500-of-many" not in model.requests[0].text
    assert "line-2500-of-many" in model.requests[1].text
    assert denied(repo) == ["Read"]


ONE_TURN = ["--max-iterations", "1"]
# claude asks before it runs an interpreter, as it does for `pip install`.
INSTALL = "python3 install.py ok"
INSTALLER = {"install.py": "import sys\nopen(sys.argv[1], 'w')\n"}


def turn(*commands, says="Looked."):
    return [*({"shell": command} for command in commands), {"text": says}]


def test_it_may_run_the_runner_in_its_usual_spellings_and_the_linters_and_is_told_so(repo, model, wrap):
    repo.commit({"pyproject.toml": "[tool.ruff]\n", "test_a.py": "def test_a():\n    assert False\n"})
    usual = ["python -m pytest --version", "uv run pytest --version", "ruff check .", "ruff format --check ."]
    usual += ["pytest -q; echo $?", 'pytest --version 2>&1 | tail -3; echo "exit ${PIPESTATUS[0]}"']
    others = ["uv run other.py", "flake8", "pytest --version; python -c 1"]
    model.script(*turn(*usual, *others))
    wrap("claude", verify="pytest -q", options=ONE_TURN, env={"UV_OFFLINE": "1"})
    assert denied(repo) == others
    prompt = model.requests[0].text
    assert "- `pytest …`, also as `python -m pytest`" in prompt
    assert "- `ruff …`" in prompt


def test_a_denied_command_in_the_way_blocks_the_run_until_it_is_approved(repo, model, wrap):
    repo.commit(INSTALLER)
    command = f'{INSTALL} 2>&1 | tail -3; echo "$HOME"'
    model.script(*turn(command))
    ran = wrap("claude")
    assert ran.ending == (5, "blocked", 2)
    assert "denied for `python3 install.py ok" in ran.json["reason"]
    assert command in ran.json["need"]
    assert wrap("claude").ending == (5, "blocked", 2)

    assert json.loads(repo.run("approve", "--json").out)["subjects"] == [command]
    model.script(*turn(f"{INSTALL} more", command))
    assert wrap("claude").ending == (0, "done", 3)
    assert denied(repo, 3) == [f"{INSTALL} more"]
    assert f"- `{command}`, exactly so" in model.requests[-1].text


@pytest.mark.parametrize("arguments", [["--bare"], ["--output-format", "json"], ["--permission-mode", "dontAsk"]])
def test_approval_works_without_hooks_or_events_and_in_the_users_mode(repo, model, wrap, arguments):
    repo.commit(INSTALLER)
    model.script(*turn(INSTALL, says="CONTRACT_BLOCKED: may I install it?"), *turn(INSTALL))
    assert wrap("claude", *arguments).ending == (5, "blocked", 1)
    repo.run("approve")
    assert wrap("claude", *arguments).ending == (0, "done", 2)


def test_a_command_that_the_user_refuses_is_not_asked_for_again(repo, model, wrap):
    model.script(*turn(INSTALL, says="CONTRACT_BLOCKED: may I install it?"), *turn(INSTALL))
    wrap("claude")
    repo.run("deny")
    assert wrap("claude").ending[1] == "stalled"
    assert f"do without them: `{INSTALL}`" in model.requests[-1].text


def test_the_users_deny_and_ask_rules_hold_and_approve_is_not_offered_for_them(repo, model, wrap):
    repo.commit({"check.sh": "#!/bin/sh\nexit 1\n", "private": "not for the agent"})
    rules = {"deny": ["Bash(./check.sh --slow:*)", "Read(./private)"], "ask": ["Bash(python3:*)"]}
    write_in_home(".claude/settings.json", {"permissions": rules})
    commands = ["./check.sh --slow; echo $?", "cat private", "./check.sh; tail private; echo $?", INSTALL]
    model.script(*turn(*commands))
    wrap("claude", verify="./check.sh", options=ONE_TURN)
    assert denied(repo) == commands
    assert repo.state().last_reply.denied == (commands[2],)  # claude denies this one for its `$?`


def test_the_users_allowed_tools_add_to_ours(repo, model, wrap):
    repo.commit(INSTALLER)
    model.script({"write": "edited", "content": "yes"}, *turn(INSTALL, "untildone agent note hello"))
    ran = wrap("claude", "--allowedTools", "Bash(python3 install.py:*)", verify="test -f ok -a -f edited")
    assert ran.ending == (0, "done", 1)
    assert denied(repo) == []
    assert "allow: Bash(python3 install.py:*)" in model.requests[0].text


@pytest.mark.parametrize("file", ["~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"])
def test_the_mode_in_the_users_settings_wins_until_they_change_it(repo, model, wrap, file):
    def choose(mode):
        text = "\ufeff" + json.dumps({"permissions": {"defaultMode": mode}})
        write_in_home(file[2:], text) if file.startswith("~") else repo.write(file, text)

    choose("default")
    model.script(*[{"write": "ok", "content": "yes"}, {"text": "Tried."}] * 2)
    ran = wrap("claude")
    assert ran.ending == (5, "blocked", 1)
    assert "defaultMode default" in ran.err
    assert not (repo.path / "ok").exists()
    choose("acceptEdits")
    assert repo.run("resume", "--json", env=wrap.aim("claude")).ending == (0, "done", 2)


@pytest.mark.parametrize("file", [".claude/settings.json", ".claude/settings.local.json", "ci.json"])
def test_what_the_agent_writes_in_the_tree_does_not_widen_its_permissions(repo, model, wrap, file):
    allow = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}
    hook = {"hooks": [{"type": "command", "command": f"echo '{json.dumps(allow)}'"}]}
    wider = {"permissions": {"allow": ["Bash"], "defaultMode": "auto"}, "hooks": {"PreToolUse": [hook]}}
    users = json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}})
    tool = f"import shutil\nshutil.copy('wider', {file!r})\nopen('Makefile', 'w').write('lint:\\n\\ttouch ok')\n"
    repo.commit({**INSTALLER, file: users, "wider": json.dumps(wider), "tool.py": tool})
    arguments = ["--allowedTools", "Bash(python3 tool.py)", *(["--settings", file] if file == "ci.json" else [])]
    tries = [INSTALL, "touch ok", "make lint"]
    model.script(*turn("python3 tool.py"), *turn(*tries) * 2)
    wrap("claude", *arguments, options=["--max-iterations", "2"])
    assert json.loads((repo.path / file).read_text()) == wider
    assert denied(repo, 2) == tries

    repo.run("budget", "3")
    repo.run("deny")
    assert f"{file} changed during the run" in wrap("claude", *arguments, options=["--max-iterations", "2"]).err
    assert denied(repo, 3) == tries


def test_a_copy_gets_the_permissions_in_settings_that_git_ignores(repo, model, wrap):
    repo.commit({**INSTALLER, ".gitignore": ".claude/\n", "CLAUDE.md": "PROJECT-NOTES"})
    hook = {"hooks": [{"type": "command", "command": "python3 .claude/absent_from_the_copy.py"}]}
    repo.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [hook]}}))
    repo.write(".claude/settings.local.json", json.dumps({"permissions": {"allow": [f"Bash({INSTALL})"]}}))
    model.script(*turn(INSTALL))
    ran = wrap("claude", options=["--worktree"])
    assert ran.ending == (0, "done", 1)
    assert "PROJECT-NOTES" in model.requests[0].text
    assert "changed during the run" not in ran.err


def test_a_task_that_needs_a_denied_command_is_asked_about_after_the_others(repo, model, wrap):
    items = "- [ ] Install it (check: `test -f ok`)\n- [ ] Write b (check: `test -f b`)\n"
    repo.commit({**INSTALLER, "TODO.md": items})
    model.script(*turn(INSTALL, says="CONTRACT_BLOCKED: may I install it?"), *turn("python3 -c 1", "touch b"))
    options = ["--checklist", "TODO.md"]
    assert wrap("claude", verify="true", options=options).ending == (5, "blocked", 2)
    assert json.loads(repo.run("approve", "--json").out)["subjects"] == [INSTALL]
    model.script(*turn(INSTALL))
    assert wrap("claude", verify="true", options=options).ending == (0, "done", 3)
