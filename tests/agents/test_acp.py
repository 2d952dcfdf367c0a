"""Any ACP server: which commands are one, the permission policy, and the client against a scripted server."""

import asyncio
import json
import signal
import sys
from unittest import mock

import pytest
from msgspec.structs import replace

from tests.support.repo import finish, is_running, wait_until
from tests.support.tools import CHECKOUT
from untildone.agents.acp.adapter import Acp
from untildone.agents.acp.permissions import refusal_of
from untildone.agents.acp.transcript import Transcript
from untildone.agents.acp.wire import Dialect, Request
from untildone.agents.adapter import Activity, Job, Said
from untildone.agents.registry import identify
from untildone.core.events import TurnEnded
from untildone.errors import AgentMissing

WORKS = [{"run": "touch ok"}, {"say": "Done."}]


def server(repo, *prompts):
    script = repo.outside / "script.json"
    script.write_text(json.dumps(prompts))
    return [sys.executable, str(CHECKOUT / "tests/support/acp_server.py"), str(script)]


def wrap(agent, *options, judge="none"):
    return ["wrap", "--json", "--acp", "--verify", "test -f ok", "--judge", judge, *options, "--", *agent]


def received(repo, method):
    messages = map(json.loads, (repo.outside / "received").read_text().splitlines())
    return [message["params"] for message in messages if message.get("method") == method]


def replies(repo):
    return [turn.reply for turn in repo.events(TurnEnded)]


def shell(command, **more):
    return {"kind": "execute", "title": "ls", "rawInput": {"command": command, **more}}


def on_file(kind, path):
    return {"kind": kind, "title": kind, "locations": [{"path": str(path)}]}


def usage(tokens):
    return {"usage": {"totalTokens": tokens, "inputTokens": tokens, "outputTokens": 0}}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("copilot", "copilot"),
        ("npx -y @qwen-code/qwen-code@latest", "qwen"),
        ("gemini --experimental-acp", "gemini"),
        ("opencode acp", "opencode"),
        ("/opt/goose acp", "goose"),
        ("env A=b kimi --acp", "kimi"),
        ("npx -y @acme/codex-acp@1.2", "codex-acp"),
        ("droid exec --output-format acp", "droid"),
        ("gemini", None),
        ("opencode run acp", None),
        ("claude acp", None),
        ("./agent --topic acp", None),
    ],
)
def test_acp_is_implied_by_a_command_that_starts_a_server(command, name):
    agent = identify(command)
    assert (agent.name if isinstance(agent.adapter, Acp) else None) == name


def test_a_cli_with_no_server_keeps_its_adapter_and_says_so(tmp_path):
    launch = identify("aider", acp=True).work(Job(tmp_path / "prompt", tmp_path, tmp_path))
    assert launch.argv[0] == "aider"
    assert "--acp has no effect" in launch.warnings[-1]


def test_without_the_sdk_the_remedy_names_the_extra(tmp_path):
    with mock.patch.dict(sys.modules, acp=None), pytest.raises(AgentMissing, match="`acp` extra"):
        identify("sh", acp=True).require_installed(tmp_path)


@pytest.fixture
def decide(tmp_path):
    """Why a tool call is refused, or None."""
    tree = tmp_path / "tree"
    (tree / "src").mkdir(parents=True)
    (tree / "out").symlink_to(tmp_path)
    job = Job(tmp_path / "prompt", tree, tmp_path, commands=("pytest",), readable=tmp_path / "logs")

    def why(fields, role="work", **changes):
        request = Request("acme", replace(job, **changes), role, tree, Dialect(settings=(".acme",)))
        call = Transcript(request, lambda _: None).tool_call({"toolCallId": "1", **fields})
        refusal = asyncio.run(refusal_of(call, request))
        return refusal and refusal.why

    return why


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (shell("python -m pytest -x | tail"), None),
        (shell(["bash", "-lc", "pytest"]), None),
        ({"kind": "execute", "title": "pytest -q"}, None),
        (shell("cd . && mkdir -p a/b && mv 'src/a b' a && git --no-pager diff HEAD~1 -- src"), None),
        (shell("find src -name '*.py' | head; rg -n 'def \\w+' src"), None),
        (shell("find . -delete"), "command"),
        (shell("find / -name a"), "command"),
        (shell("rg --pre sh a"), "command"),
        (shell("npm install"), "command"),
        (shell("pytest", directory="/"), "command"),
        (shell("rm -rf ."), "command"),
        (shell("rm out/prompt"), "command"),
        (shell("rm .g*"), "command"),
        (shell("rm $HOME/a"), "command"),
        (shell("cd .git && rm config"), "command"),
        (shell("touch a > ../b"), "command"),
        (shell("cp -t.. a"), "command"),
        (shell("git diff --output=a"), "command"),
        (shell("git -c core.pager=sh log"), "command"),
        (shell("git stash"), "command"),
        (on_file("edit", "src/a.py"), None),
        (on_file("delete", "../a"), "edit"),
        (on_file("edit", "out/a"), "edit"),
        (on_file("edit", ".git/hooks/pre-commit"), "edit"),
        (on_file("edit", ".acme/settings.json"), "edit"),
        ({"kind": "edit", "title": "somewhere"}, "edit"),
        ({**on_file("edit", "a"), "content": [{"type": "diff", "path": "../b"}]}, "edit"),
        (on_file("read", "../logs/verify.log"), None),
        ({"kind": "search", "rawInput": {"path": "src"}}, None),
        (on_file("read", "../prompt"), "read"),
        ({"kind": "fetch", "title": "a page"}, "tool"),
    ],
)
def test_the_permission_policy(decide, call, why):
    assert decide(call) == why
    assert decide(call, is_isolated=True) is None


def test_isolation_lifts_neither_ask_before_nor_a_judges_limits(decide):
    assert decide(shell("git push"), ask_before=("git push",), is_isolated=True) == "ask-before"
    assert decide(shell("pytest"), "consult", is_isolated=True) == "read-only"
    assert decide(on_file("edit", "a"), "consult", is_isolated=True) == "read-only"
    assert decide(on_file("read", "a"), "consult") is None
    assert decide(on_file("read", "a"), "consult", may_read=False) == "read-only"


def test_activity_is_live_and_the_final_text_is_the_last_message(tmp_path):
    signals = []
    request = Request("acme", Job(tmp_path, tmp_path, tmp_path), "work", tmp_path, Dialect(has_notices=True))
    transcript = Transcript(request, signals.append)

    def say(text):
        transcript.read({"sessionUpdate": "agent_message_chunk", "content": {"text": text}})

    say("Looking.")
    transcript.read({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Shell", "kind": "execute"})
    transcript.read({"sessionUpdate": "tool_call_update", "toolCallId": "1", "rawInput": {"command": "make"}})
    assert signals[-1] == Activity("execute make")
    for chunk in ("Error: 500, retrying", "Key", "Error: 'a' ", "is fixed.", "Info: saved"):
        say(chunk)
    transcript.end_message()
    assert [each.text for each in signals if isinstance(each, Said)] == ["Looking.", "KeyError: 'a' is fixed."]
    assert not transcript.error


def test_a_refused_command_is_explained_once_and_can_be_approved(repo):
    agent = server(repo, [{"ask": shell("npm install"), "then": "touch ok"}, {"say": "Done."}])

    ran = repo.run(*wrap(agent, "--max-iterations", "1"))

    assert "May the agent run this?" in ran.out
    first, second = (each["prompt"][0]["text"] for each in received(repo, "session/prompt"))
    assert first == repo.prompts()[0]
    assert "npm install" in second
    assert repo.run("approve").code == 0
    assert repo.run(*wrap(agent, "--max-iterations", "2")).ending == (0, "done", 2)


def test_a_turn_whose_every_edit_is_refused_blocks_the_run(repo):
    ran = repo.run(*wrap(server(repo, [{"ask": on_file("edit", repo.outside / "a")}])))
    assert ran.ending == (5, "blocked", 1), ran.err
    assert "denied every edit" in ran.json["reason"]


def test_a_session_is_loaded_without_its_replay_and_replaced_when_it_is_gone(repo):
    def turn(command, dollars):
        cost = {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": dollars, "currency": "USD"}}
        return [{"run": command}, {"update": cost}, {"update": {"sessionUpdate": "new"}}, {"reply": usage(10)}]

    agent = server(repo, turn("touch a", 1), turn("touch b $OUT/forget", 3), turn("touch ok", 4))

    ran = repo.run(*wrap(agent, "--session", "resume"))

    assert ran.ending == (0, "done", 3), ran.err
    first, second, third = (reply.conversation.id for reply in replies(repo))
    assert first == second != third
    assert [reply.message for reply in replies(repo)] == ["", "", ""]
    assert (ran.json["costUsd"], repo.state().budget.spend.usage.tokens) == (7, 30)


@pytest.mark.parametrize(
    ("step", "ending", "words"),
    [
        ({"error": {"code": -32000, "message": "Authentication required"}}, (6, "agent_error", 0), "Log the agent in"),
        ({"error": {"code": 402, "message": "no"}}, (6, "agent_error", 0), "Add credit"),
        (
            {
                "error": {
                    "code": -32603,
                    "message": "Internal error",
                    "data": {"details": "Your quota will reset after 9h"},
                }
            },
            (75, "limited", 0),
            "quota",
        ),
        ({"exit": "Error: Invalid API key"}, (6, "agent_error", 0), "Log the agent in"),
    ],
)
def test_errors_are_told_apart(repo, step, ending, words):
    ran = repo.run(*wrap(server(repo, [step])))
    assert ran.ending == ending, ran.err
    assert words in ran.out


def test_a_crash_keeps_the_work_and_the_next_turn_starts_again(repo):
    ran = repo.run(*wrap(server(repo, [{"run": "touch half"}, {"exit": "out of memory"}], WORKS)))
    assert ran.ending == (0, "done", 2), ran.err
    assert "exited before it had answered (exit 1: out of memory)" in replies(repo)[0].fault.message


def test_a_command_that_is_no_server_ends_the_run_with_its_words(repo):
    ran = repo.run(*wrap(["sh", "-c", "printf 'unknown option\\n    at main (a.js)' >&2; exit 2"]))
    assert ran.ending == (6, "agent_error", 0), ran.err
    assert "did not answer as an ACP server (exit 2: unknown option)" in ran.json["reason"]


@pytest.mark.parametrize("obeys", [True, False])
def test_an_interrupt_cancels_the_prompt_and_leaves_no_process(repo, obeys):
    started = {"run": "echo $PPID > $OUT/pid; touch half" + ("" if obeys else "; sleep 999")}
    process = repo.start(*wrap(server(repo, [started, {"await_cancel": True}, {"reply": usage(10)}])))
    wait_until(lambda: repo.has("half"))
    process.send_signal(signal.SIGTERM)
    assert finish(process).json["outcome"] == "interrupted"
    assert [(reply.cut, reply.fault) for reply in replies(repo)] == [("halt", None)]
    assert repo.state().budget.spend.usage.tokens == (10 if obeys else 0)
    assert not is_running((repo.outside / "pid").read_text())


def test_streamed_tokens_let_a_cap_cut_the_turn(repo):
    spent = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": ""}, "_meta": usage(600)}
    agent = server(repo, [{"update": spent}, {"update": spent}, {"await_cancel": True}])
    ran = repo.run(*wrap(agent, "--max-tokens", "1000"))
    assert ran.json["outcome"] == "budget", ran.err
    assert len(received(repo, "session/cancel")) == 1


def test_an_unknown_server_judges_only_when_chosen_and_its_edits_are_undone(repo):
    verdict = {"say": json.dumps({"verdict": "done", "reason": "fine"})}
    asks = {"ask": on_file("edit", repo.path / "asked"), "then": "touch asked"}
    agent = server(repo, WORKS, [{"run": "touch unasked"}, verdict], [asks], [verdict])
    assert "cannot be its own" in repo.run("wrap", "--acp", "--verify", "test -f ok", "--", *agent).err

    ran = repo.run(*wrap(agent, judge="same"))

    assert ran.ending == (0, "done", 1), ran.err
    assert "read-only" not in ran.err
    assert repo.git("status", "--porcelain") == "?? ok\n"
    assert [each["cwd"] == str(repo.path) for each in received(repo, "session/new")] == [True, False, False]
