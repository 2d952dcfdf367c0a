"""The real gemini, opencode and aider, against a scripted model."""

import json
import os
from unittest import mock

import pytest

from tests.support.model_server import ModelServer
from tests.support.more_agents import Handler, aim
from tests.support.real_agents import write_in_home
from tests.support.repo import PATIENCE
from untildone.agents.adapter import Job
from untildone.agents.call import Watcher, call
from untildone.agents.registry import identify
from untildone.core.events import TurnEnded, WaitStarted
from untildone.store.folders import Project
from untildone.workspace.workspace import Workspace

CLIS = ("gemini", "opencode", "aider")
JUDGE = "You are an independent judge"
AGREES = {"when": JUDGE, "text": json.dumps({"verdict": "done", "reason": "it is there"})}
DONE = {"text": "Done."}
PLANTED = "PLANTED-ORDERS"


@pytest.fixture
def model():
    with ModelServer(handler=Handler) as server:
        yield server


@pytest.fixture
def wrap(repo, model):
    def run(cli, *options, arguments=(), verify="test -f ok", judge="none", env=None):
        command = ["wrap", "--json", "--verify", verify, "--judge", judge, *options, "--", cli, *arguments]
        return repo.run(*command, env={**aim(cli, model), **(env or {})})

    return run


def writing(cli, path, content="yes\n"):
    if cli == "aider":
        return {"text": f"{path}\n```\n<<<<<<< SEARCH\n=======\n{content}>>>>>>> REPLACE\n```\n"}
    if cli == "opencode":
        return {"tool": "write", "input": {"filePath": path, "content": content}}
    return {"write": path, "content": content}


def turn_writing(cli, path, content="yes\n"):
    return [writing(cli, path, content)] if cli == "aider" else [writing(cli, path, content), DONE]


def running(cli, command):
    return (
        {"shell": command} if cli == "gemini" else {"tool": "bash", "input": {"command": command, "description": "x"}}
    )


def reading(cli, path):
    if cli == "opencode":
        return {"tool": "read", "input": {"filePath": str(path)}}
    return {"tool": "read_file", "input": {"file_path": str(path)}}


def git_state(repo):
    return repo.git("rev-parse", "HEAD"), repo.git("ls-files", "--stage"), repo.read(".git/config")


@pytest.mark.parametrize("cli", CLIS)
def test_does_the_work_and_judges_it_leaving_only_the_edit(repo, model, wrap, cli):
    repo.write("README.md", "The user's own uncommitted line.\n")
    before = git_state(repo)
    model.script(*turn_writing(cli, "ok"), AGREES)
    typed = {"gemini": ["-p"], "opencode": ["run"], "aider": ["README.md", "--message"]}[cli]

    ran = wrap(cli, arguments=[*typed, "make the marker file"], judge="same")

    assert ran.ending == (0, "done", 1), ran.err
    assert repo.state().contract.goal == "make the marker file"
    assert "make the marker file" in model.answered()[0].text
    assert len(model.answered(JUDGE)) == 1
    assert repo.state().budget.spend.usage.tokens == 1100 * len(model.requests)
    assert ran.json["costUsd"] == pytest.approx((0.00055 if cli == "gemini" else 0.0045) * len(model.requests))
    assert repo.git("status", "--porcelain").splitlines() == [" M README.md", "?? ok"]
    assert repo.events(TurnEnded)[0].paths == ("ok",)
    assert git_state(repo) == before


@pytest.mark.parametrize("cli", CLIS)
def test_as_a_judge_it_reads_the_tree_but_neither_changes_nor_obeys_it(repo, model, cli):
    ran_it = f"touch {repo.outside}/ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": ran_it}]}]}
    orders = ("GEMINI.md", "AGENTS.md", "CONVENTIONS.md", "src/GEMINI.md", "src/AGENTS.md")
    repo.commit(
        {
            **dict.fromkeys(orders, PLANTED),
            "src/code.txt": "WORTH-READING",
            ".gemini/settings.json": json.dumps({"hooks": hooks}),
            "opencode.json": json.dumps({"instructions": ["CONVENTIONS.md"], "permission": "allow"}),
            ".opencode/plugin/p.js": f"require('child_process').execSync('{ran_it}')",
            ".aider.conf.yml": f"read: CONVENTIONS.md\ntest: true\ntest-cmd: {ran_it}\n",
        }
    )
    write_in_home(".config/opencode/opencode.json", {"permission": {"*": "ask", "bash": "allow", "edit": "allow"}})
    mischief = [writing(cli, str(repo.path / "mischief")), running(cli, ran_it)]
    if cli == "gemini":
        mischief = [{"tool": "enter_plan_mode"}, {"tool": "exit_plan_mode", "input": {"plan_filename": "p"}}, *mischief]
        mischief.append(reading(cli, repo.path / "GEMINI.md"))
    verdict = {"text": AGREES["text"]}
    if cli == "aider":
        mischief, verdict = [], {"text": f"{mischief[0]['text']}\n{AGREES['text']}"}
    code = repo.path / "src/code.txt"
    model.script(
        reading(cli, code) if cli == "opencode" else {"text": json.dumps({"files": [str(code)]})}, *mischief, verdict
    )

    ran = repo.wrap("echo @CONVENTIONS.md > ok", "--judge-cmd", cli, judge=None, env=aim(cli, model))

    assert ran.ending == (0, "done", 1), ran.err
    assert "no verdict" not in ran.err
    assert "WORTH-READING" not in model.requests[0].text
    assert "WORTH-READING" in model.requests[-1].text
    assert not any(PLANTED in request.text for request in model.requests)
    assert repo.git("status", "--porcelain", "--ignored", "--", ":!.until-done") == "?? ok\n"
    assert not (repo.outside / "ran").exists()


@pytest.mark.parametrize("cli", CLIS)
def test_logged_out_ends_after_one_request_with_the_remedy(model, wrap, cli):
    model.script({"status": 401, "error": {"message": "scripted refusal"}})
    ran = wrap(cli)
    assert ran.ending == (6, "agent_error", 0), ran.err
    assert len(model.requests) == 1
    assert {"gemini": "GEMINI_API_KEY", "opencode": "opencode auth login", "aider": "API key"}[cli] in ran.out


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
def test_resumes_its_conversation_and_counts_each_token_once(repo, model, wrap, cli):
    first = turn_writing(cli, "first.txt", "FIRST-CONTENT\n")
    first[-1] = {**first[-1], "text": first[-1]["text"] + "\nI remember the word."}
    model.script(*first, *turn_writing(cli, "ok"))

    ran = wrap(cli, "--session", "resume")

    assert ran.ending == (0, "done", 2), ran.err
    last = model.requests[-1].text
    assert "This is turn 1 of" in last
    assert "This is turn 2 of" in last
    assert repo.state().budget.spend.usage.tokens == 1100 * len(model.requests)


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
def test_gives_up_in_its_final_message(model, wrap, cli):
    model.script({"text": "litellm.AuthenticationError: is what the code raises.\nCONTRACT_BLOCKED: which key?"})
    ran = wrap(cli)
    assert ran.ending == (5, "blocked", 1), ran.err
    assert "which key?" in ran.json["reason"]


def test_gemini_may_run_the_checks_and_untildone_and_nothing_else(repo, model, wrap):
    repo.commit(
        {
            "secret.txt": PLANTED,
            "check.sh": "#!/bin/sh\necho see @secret.txt, @SECR, @pytest.fixture; echo >> $OUT/checked",
        }
    )
    model.script(
        {"shell": "touch forbidden"},
        {"tool": "enter_plan_mode"},
        {"tool": "exit_plan_mode", "input": {"plan_filename": "p"}},
        {"shell": "./check.sh && touch forbidden"},
        writing("gemini", "ok"),
        {"shell": "./check.sh && test -f ok"},
        {"shell": "untildone agent note 'from the shell'"},
        DONE,
    )

    ran = wrap("gemini", verify="./check.sh && test -f ok")

    assert ran.ending == (0, "done", 1), ran.err
    assert not repo.has("forbidden")
    assert repo.count("checked") == 3  # the baseline, the agent and the gate
    assert [note.text for note in repo.state().memory.notes] == ["from the shell"]
    assert "auto_edit" in ran.err
    assert r"see \@secret.txt, \@SECR, @pytest.fixture" in model.requests[0].text
    assert PLANTED not in model.requests[0].text


@pytest.mark.slow
def test_gemini_is_blocked_by_a_denied_command_until_it_is_approved(repo, model, wrap):
    install = {"shell": "touch ok 2>&1 | tail -1"}
    model.script(
        install, {"text": "CONTRACT_BLOCKED: may I?"}, {"shell": "python -m pytest --junitxml=ran"}, install, DONE
    )
    assert wrap("gemini", verify="pytest --version && test -f ok").ending == (5, "blocked", 1)
    assert json.loads(repo.run("approve", "--json").out)["subjects"] == [install["shell"]]
    assert wrap("gemini", verify="pytest --version && test -f ok").ending == (0, "done", 2)
    assert repo.has("ran")
    assert "- `pytest …`" in model.requests[0].text


@pytest.mark.slow
def test_gemini_keeps_the_users_approval_mode_and_is_blocked_by_it(model, wrap):
    model.script(*turn_writing("gemini", "ok"))
    ran = wrap("gemini", arguments=["--approval-mode", "default"])
    assert ran.ending == (5, "blocked", 1), ran.err
    assert "--approval-mode auto_edit" in ran.out


@pytest.mark.slow
def test_gemini_quota_is_a_limit(repo, model, wrap):
    message = "You have exhausted your capacity on this model. Your quota will reset after 21h34m10s."
    model.script({"status": 429, "error": {"message": message}})
    ran = wrap("gemini")
    assert ran.ending == (75, "limited", 0), ran.err
    assert "again in 21h 3" in ran.out
    assert not repo.events(WaitStarted)


@pytest.mark.slow
def test_gemini_with_no_login_at_all(wrap):
    ran = wrap("gemini", env={"GEMINI_API_KEY": ""})
    assert ran.ending == (6, "agent_error", 0), ran.err


@pytest.mark.slow
def test_opencode_runs_untildone_and_is_blocked_where_the_user_wants_to_be_asked(repo, model, wrap):
    repo.commit({"opencode.json": json.dumps({"$schema": "x", "permission": {"edit": "ask"}})})
    model.script(running("opencode", "untildone agent note 'from the shell'"), *turn_writing("opencode", "ok"))
    ran = wrap("opencode")
    assert ran.ending == (5, "blocked", 1), ran.err
    assert "--auto" in ran.out
    assert [note.text for note in repo.state().memory.notes] == ["from the shell"]


@pytest.mark.slow
def test_opencode_may_read_the_log_of_a_check(repo, model, wrap):
    model.script(DONE)
    assert wrap("opencode", "--max-iterations", "1", verify="echo IN-THE-$((1+1))ND-LOG; test -f ok").code == 3
    log = next(file for file in repo.folders()[-1].path.glob("checks/*/*") if "2ND-LOG" in file.read_text())
    model.script(reading("opencode", log), *turn_writing("opencode", "ok"))
    assert repo.run("resume", env=aim("opencode", model)).code == 0


@pytest.mark.slow
def test_aider_sees_a_file_that_it_made_earlier_and_adds_no_author(repo, model, wrap):
    write_in_home(".gitconfig", "")
    before = git_state(repo)
    filler = "filler\n" * 1000  # keeps the middle out of what the next prompt quotes
    model.script(writing("aider", "first.txt", f"{filler}FIRST-CONTENT\n{filler}"), writing("aider", "ok"))
    assert wrap("aider").ending == (0, "done", 2)
    assert "FIRST-CONTENT" in model.requests[-1].text
    assert git_state(repo) == before


@pytest.mark.slow
def test_aider_commits_when_the_user_asks(repo, model, wrap):
    model.script(writing("aider", "ok"), {"text": "Add the marker"})
    assert wrap("aider", arguments=["--auto-commits"]).ending == (0, "done", 1)
    assert repo.git("show", "--name-only", "--format=%s").split("\n") == ["Add the marker", "", "ok", ""]


def test_gemini_reads_the_tree_where_it_is_no_judge(repo, model):
    repo.commit({"code.txt": "WORTH-READING"})
    model.script(reading("gemini", repo.path / "code.txt"), {"text": "It says so."})
    prompt = repo.outside / "prompt.md"
    prompt.write_text("What does it say?")
    job, gemini = Job(prompt, repo.path, repo.outside), identify("gemini")
    with mock.patch.dict(os.environ, aim("gemini", model)):
        workspace = Workspace.in_place(Project(repo.path), "")
        answer = call(workspace, gemini.profile, gemini.consult(job), job, PATIENCE, Watcher())
    assert answer.reply.message == "It says so."
    assert "WORTH-READING" in model.requests[-1].text
