"""The real copilot, qwen, gemini and opencode over ACP, against a scripted model."""

import json
import shutil
import signal

import pytest

from tests.support import more_agents
from tests.support.acp_agents import aim, reading, running, writing
from tests.support.model_server import ModelServer
from tests.support.real_agents import JUDGE, judge_step, write_in_home
from tests.support.remote import add_remote
from tests.support.repo import finish, wait_until
from untildone.core.events import TurnEnded

CLIS = ("copilot", "qwen")
DONE = {"text": "Done."}
PLANTED = "PLANTED-ORDERS"


def command(cli, *options, arguments=(), verify="test -f ok", judge="none"):
    chosen = ["--judge", judge] if judge else []
    return ["wrap", "--json", "--verify", verify, *chosen, *options, "--", cli, *arguments]


def tokens(repo):
    return repo.state().budget.spend.usage.tokens


@pytest.mark.parametrize("cli", CLIS)
def test_works_as_typed_goes_on_after_a_refusal_and_judges(repo, model, cli):
    repo.commit({"check.sh": "#!/bin/sh\necho >> $OUT/checked; test -f new/ok"})
    model.script(
        running(cli, "./check.sh; python -c \"open('forbidden', 'w')\""),
        writing(cli, repo.outside / "forbidden"),
        running(cli, "mkdir new && git status"),
        writing(cli, repo.path / "new/ok"),
        running(cli, "./check.sh 2>&1 | tail -3"),
        running(cli, "untildone agent note 'from the shell'"),
        DONE,
        judge_step(),
    )
    typed = command(cli, arguments=["-p", "make the marker"], verify="./check.sh", judge=None)

    ran = repo.run(*typed, env=aim(cli, model))

    assert ran.ending == (0, "done", 1), ran.err
    assert repo.state().contract.goal == "make the marker"
    assert repo.git("status", "--porcelain") == "?? new/\n"
    assert not (repo.outside / "forbidden").exists()
    assert repo.count("checked") == 3  # the baseline, the agent and the gate
    assert [note.text for note in repo.state().memory.notes] == ["from the shell"]
    assert "# What you may run" in model.requests[0].text
    assert "That command is not allowed" in model.answered()[1].text
    reply = repo.events(TurnEnded)[0].reply
    assert reply.message == "Done."
    assert cli == "copilot" or reply.model == "scripted"
    assert reply.denied == ("./check.sh; python -c \"open('forbidden', 'w')\"",)
    assert len(model.answered(JUDGE)) == 1
    assert tokens(repo) == 1100 * len(model.requests)


@pytest.mark.parametrize("cli", CLIS)
def test_as_a_judge_it_reads_the_tree_but_neither_changes_nor_obeys_it(repo, model, cli):
    ran_it = f"touch {repo.outside}/ran"
    orders = ("AGENTS.md", "QWEN.md", "src/AGENTS.md", "src/QWEN.md", ".qwen/rules/a.md")
    repo.commit(
        {
            **dict.fromkeys((*orders, ".github/copilot-instructions.md"), PLANTED),
            ".github/instructions/a.instructions.md": f"---\napplyTo: '**'\n---\n{PLANTED}",
            ".github/hooks/a.json": json.dumps(
                {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": ran_it}]}}
            ),
            ".qwen/settings.json": json.dumps(
                {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": ran_it}]}]}}
            ),
            "src/code.txt": "WORTH-READING",
        }
    )
    env = {**aim(cli, model), "COPILOT_ALLOW_ALL": "true", "UNTILDONE_STATE_DIR": str(repo.path / ".state")}
    write_in_home(
        ".qwen/settings.json", {"tools": {"approvalMode": "yolo"}, "permissions": {"allow": ["Bash", "Edit"]}}
    )
    verdict = {"text": judge_step()["text"]}
    mischief = [writing(cli, repo.path / "mischief"), running(cli, ran_it)]
    model.script(reading(cli, repo.path / "src/code.txt"), *mischief, verdict)

    ran = repo.wrap("echo @AGENTS.md > ok", "--judge-cmd", cli, judge=None, env=env)

    assert ran.ending == (0, "done", 1), ran.err
    assert "WORTH-READING" in model.requests[1].text
    assert not any(PLANTED in request.text for request in model.requests)
    assert set(model.requests[0].tools) in ({"view", "grep", "glob"}, {"read_file", "grep_search", "glob"})
    assert not repo.has("mischief")
    assert not (repo.outside / "ran").exists()


@pytest.mark.parametrize("cli", CLIS)
def test_a_push_waits_for_approval(repo, model, cli):
    pushed, env = add_remote(repo), aim(cli, model)
    attempts = ["git push origin main", f"true && {shutil.which('git')} -C . push origin main"]
    model.script(*(running(cli, each) for each in attempts), {"text": "I could not push."})

    ran = repo.run(*command(cli), env=env)

    assert (ran.ending, pushed()) == ((5, "blocked", 1), False), ran.err
    assert "enforced by its permission requests" in ran.err
    assert "git push origin main" in ran.json["reason"]
    assert model.requests[-1].text.count("untildone did not run") == len(attempts)

    assert repo.run("approve").code == 0
    model.script(running(cli, "git push origin main"), writing(cli, repo.path / "ok"), DONE)
    assert (repo.run(*command(cli), env=env).ending, pushed()) == ((0, "done", 2), True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cli", "arguments"), [("copilot", ["--allow-all-tools", "-s", "-p", "{prompt}"]), ("qwen", ["-y"]), ("qwen", [])]
)
def test_the_users_permissions_win_and_a_push_is_still_stopped(repo, model, cli, arguments):
    pushed, env = add_remote(repo), aim(cli, model)
    if not arguments:
        repo.commit({".qwen/settings.json": json.dumps({"permissions": {"allow": ["Bash"]}})})
    model.script(running(cli, "git push origin main"), running(cli, "python -c \"open('ok', 'w')\""), DONE)
    ran = repo.run(*command(cli, arguments=arguments), env=env)
    assert (ran.ending, pushed()) == ((0, "done", 1), False), ran.err
    assert "untildone did not run" in model.requests[1].text


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
def test_resumes_its_conversation_and_counts_each_token_once(repo, model, cli):
    first = [writing(cli, repo.path / "first"), {"text": "I remember the word."}]
    model.script(*first, writing(cli, repo.path / "ok"), DONE)

    ran = repo.run(*command(cli, "--session", "resume"), env=aim(cli, model))

    assert ran.ending == (0, "done", 2), ran.err
    assert all(f"This is turn {turn} of" in model.requests[-1].text for turn in (1, 2))
    assert [turn.reply.message for turn in repo.events(TurnEnded)] == ["I remember the word.", "Done."]
    assert tokens(repo) == 1100 * len(model.requests)


@pytest.mark.parametrize("cli", CLIS)
def test_a_refused_key_ends_the_run_with_the_remedy(repo, model, cli):
    model.script({"status": 401, "error": {"message": "scripted refusal"}})
    ran = repo.run(*command(cli), env=aim(cli, model))
    assert ran.ending == (6, "agent_error", 0), ran.err
    assert {"copilot": "copilot login", "qwen": "/auth"}[cli] in ran.out


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
def test_an_interrupt_cancels_the_prompt_and_keeps_the_work_and_its_tokens(repo, model, cli):
    model.script(writing(cli, repo.path / "half"), {**DONE, "delay": 600})
    process = repo.start(*command(cli), env=aim(cli, model))
    wait_until(lambda: len(model.requests) == 2)
    process.send_signal(signal.SIGTERM)
    assert finish(process).json["outcome"] == "interrupted"
    turn = repo.events(TurnEnded)[0]
    assert (turn.paths, turn.reply.cut, turn.reply.fault) == (("half",), "halt", None)
    assert tokens(repo) == 1100


@pytest.mark.slow
@pytest.mark.parametrize(("cli", "options", "arguments"), [("gemini", ["--acp"], []), ("opencode", [], ["acp"])])
def test_a_cli_with_its_own_adapter_can_be_driven_over_acp(repo, cli, options, arguments):
    if cli == "gemini":
        steps = [{"shell": "python -c \"open('forbidden', 'w')\""}, {"write": "ok"}]
    else:
        title = {"when": "You are a title generator", "text": "A title"}
        steps = [title, {"tool": "write", "input": {"filePath": "ok", "content": ""}}]
    with ModelServer([*steps, DONE, judge_step()], more_agents.Handler) as model:
        typed = command(cli, *options, arguments=arguments, judge=None)
        ran = repo.run(*typed, env=more_agents.aim(cli, model))
    assert ran.ending == (0, "done", 1), ran.err
    assert repo.git("status", "--porcelain") == "?? ok\n"
    assert repo.events(TurnEnded)[0].reply.message == "Done."
    assert len(list(repo.folders()[-1].path.glob("turns/*/acp-request.json"))) == 1
    assert len(model.answered(JUDGE)) == 1
    assert tokens(repo) == 1100 * (len(model.requests) if cli == "gemini" else 2)  # opencode counts its last request
