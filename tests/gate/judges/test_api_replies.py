"""What model APIs really answer, read through the official SDKs from a server on loopback."""

import json

import anthropic.types
import openai.types.chat
import pytest

from tests.support.model_dialects import anthropic as message_for
from tests.support.model_dialects import chat, responses
from tests.support.model_server import Handler, ModelServer
from tests.support.real_agents import KEY
from untildone.agents.adapter import Finished, Said, Used
from untildone.gate.judge.providers import PROVIDERS, read_event
from untildone.gate.judge.request import request

DONE = json.dumps({"verdict": "done", "reason": "looks right"})
CODE = "".join(f"+def add_{n}(left, right):\n+    return left + right\n" for n in range(300))  # 4,500 tokens or so
ONLY_RESPONSES = {"message": "This model is only supported in v1/responses and not in v1/chat/completions."}


class Verbatim(Handler):
    """Adds the step {"body": …}, which is sent as it is, with HTTP 200."""

    def answer(self, step, body, build):
        if "body" in step:
            self.reply(200, step["body"])
        else:
            super().answer(step, body, build)


def a_message(**changes):
    body = message_for({"text": DONE}, {"model": "m"}, None, 1000, 100)[0] | changes
    return {"body": body}


def a_chat(message=(), **changes):
    body = chat({"text": DONE}, {"model": "m"}, None, 1000, 100)[0]
    body["choices"][0]["message"].update(message)
    body["choices"][0].update(changes)
    return {"body": body}


def a_response(**changes):
    return {"body": responses({"text": DONE}, {"model": "m"}, None, 1000, 100)[0] | changes}


def only_responses(*steps):
    return [{"status": 404, "error": ONLY_RESPONSES}, *steps]


@pytest.fixture
def server():
    with ModelServer(handler=Verbatim) as model:
        yield model


@pytest.fixture
def variables(server):
    urls = {each.url_variable: server.url + ("/v1" if each.sdk == "openai" else "") for each in PROVIDERS.values()}
    return urls | {each.key_variables[0]: KEY for each in PROVIDERS.values()}


@pytest.fixture
def ask(server, variables, monkeypatch):
    """Returns what the supervisor makes of one request: the text, the tokens and the fault."""
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    def run(provider, *steps, prompt="Is it done?"):
        server.script(*steps)
        line = json.dumps(request(provider, "m", prompt))
        signals = {type(signal): signal for signal in read_event(json.loads(line))}
        tokens = signals[Used].usage.tokens if Used in signals else 0
        return signals.get(Said, Said("")).text, tokens, signals[Finished].fault

    return run


def test_anthropics_thinking_has_room_and_is_left_out(ask, server):
    thinking = {"type": "thinking", "thinking": '{"verdict": "continue"}', "signature": "x"}
    reply = a_message(content=[thinking, {"type": "redacted_thinking", "data": "x"}, {"type": "text", "text": DONE}])
    assert ask("anthropic", reply) == (DONE, 1100, None)
    assert server.requests[0].body["max_tokens"] == 32_000


def test_the_scripted_bodies_are_of_the_sdks_own_types():
    assert anthropic.types.Message.model_validate(a_message()["body"]).content[0].text == DONE
    assert openai.types.chat.ChatCompletion.model_validate(a_chat()["body"]).choices[0].message.content == DONE


@pytest.mark.parametrize(
    ("error", "room"),
    [
        ("max_tokens: 32000 > 4096, which is the maximum allowed number of output tokens for m", 4096),
        ("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length", 10_000),
        ("Invalid max_tokens value", 8192),
    ],
)
def test_a_model_with_less_room_is_given_what_it_has(ask, server, error, room):
    assert ask("anthropic", {"status": 400, "error": {"message": error}}, {"text": DONE}) == (DONE, 1100, None)
    assert server.requests[1].body["max_tokens"] == room


@pytest.mark.parametrize(
    "message",
    [
        {"reasoning_content": '{"verdict": "continue"}'},
        {"content": [{"type": "thinking", "thinking": []}, {"type": "text", "text": DONE}]},
    ],
)
def test_other_apis_get_no_limit_and_their_thinking_is_left_out(ask, server, message):
    assert ask("openai", a_chat(message)) == (DONE, 1100, None)
    assert set(server.requests[0].body) == {"model", "messages"}


@pytest.mark.parametrize(
    ("provider", "steps", "why"),
    [
        ("anthropic", [{"text": DONE, "stop": "max_tokens"}], "ran out of tokens"),
        ("anthropic", [a_message(stop_reason="model_context_window_exceeded")], "ran out of tokens"),
        ("anthropic", [a_message(stop_reason="refusal", content=[])], "declined"),
        ("openai", [a_chat({"content": None}, finish_reason="length")], "ran out of tokens"),
        ("openai", [a_chat(finish_reason="content_filter")], "content_filter"),
        ("openai", [a_chat({"content": None, "refusal": "I cannot help."})], "I cannot help."),
        ("openrouter", [a_chat(finish_reason="error")], "stopped before the end"),
        ("openai", only_responses({"text": DONE, "stop": "max_tokens"}), "ran out of tokens"),
        ("openai", only_responses(a_response(status="cancelled")), "cancelled"),
    ],
)
def test_an_unfinished_answer_is_a_fault_and_its_tokens_count(ask, provider, steps, why):
    _, tokens, fault = ask(provider, *steps)
    assert tokens == 1100
    assert why in fault.message


@pytest.mark.parametrize(
    ("provider", "steps", "kind", "words"),
    [
        ("openrouter", [{"body": {"error": {"code": 402, "message": "Buy more."}}}], "credit", "Buy more."),
        ("openrouter", [{"body": {"error": {"code": 401, "message": "Who?"}}}], "login", "Who?"),
        (
            "openrouter",
            [a_chat(error={"code": 502, "message": "Provider returned error", "metadata": {"raw": "GPU lost"}})],
            "transient",
            "GPU lost",
        ),
        ("ollama", [{"body": {"error": "the runner has ended"}}], "other", "the runner has ended"),
        ("anthropic", [{"body": {"error": {"type": "overloaded_error", "message": "Busy"}}}], "transient", "Busy"),
        (
            "openai",
            only_responses(a_response(status="failed", error={"code": "server_error", "message": "It broke."})),
            "transient",
            "It broke.",
        ),
        ("openai", [{"body": b"<html>Sign in to the proxy</html>"}], "other", "Sign in to the proxy"),
        ("anthropic", [{"body": {"code": 7, "msg": "no such plan"}}], "other", "no such plan"),
        ("openai", [{"body": {"choices": []}}], "other", "not in the form"),
    ],
)
def test_an_error_that_came_with_http_200(ask, provider, steps, kind, words):
    fault = ask(provider, *steps)[2]
    assert fault.kind == kind
    assert words in fault.message


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (404, ONLY_RESPONSES),
        (404, {"message": "Not Found"}),
        (400, ONLY_RESPONSES),
        (400, {"message": "The chatCompletion operation does not work with the specified model, m."}),
    ],
)
def test_a_model_that_only_the_responses_api_serves(ask, server, status, error):
    reply = a_response()
    reply["body"]["output"].insert(0, {"type": "reasoning", "id": "rs_1", "summary": []})
    assert ask("openai", {"status": status, "error": error}, reply) == (DONE, 1100, None)
    assert [each.path for each in server.requests] == ["/v1/chat/completions", "/v1/responses"]
    assert server.requests[1].body == {"model": "m", "input": "Is it done?", "store": False}


@pytest.mark.parametrize(("status", "requests"), [(404, 2), (400, 1)])
def test_any_other_error_is_reported_as_it_came(ask, server, status, requests):
    fault = ask("ollama", {"status": status, "error": {"message": "pull m first"}}, {"status": 404})[2]
    assert "pull m first" in fault.message
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("prompt", "counted", "is_cut"),
    [
        (CODE, 2050, True),  # half of Ollama's context, and the tokens that it keeps
        (CODE, 4096, True),  # all of it, in older versions
        (CODE * 9, 20_000, True),
        (CODE, 4400, False),
        (CODE, 0, False),
        ("Is it done?", 1024, False),
        ("=" * 80_000 + " " * 80_000, 1900, False),
    ],
    ids=range(7),
)
def test_a_cut_prompt_shows_in_the_token_count(ask, prompt, counted, is_cut):
    fault = ask("ollama", {"text": DONE, "usage": [counted, 100]}, prompt=prompt)[2]
    assert bool(fault) == is_cut


def test_openrouter_is_told_not_to_shorten_the_prompt(ask, server):
    ask("openrouter", {"text": DONE})
    assert server.requests[0].body["plugins"] == [{"id": "context-compression", "enabled": False}]


def test_a_verdict_on_a_cut_prompt_is_no_pass_until_the_context_is_larger(repo, server, variables):
    (repo.outside / "code").write_text(CODE)
    server.script({"text": DONE, "usage": [2050, 100]})
    ran = repo.wrap("cp $OUT/code ok", judge="ollama/m", env=variables)
    assert ran.ending == (7, "gate_error", 1)
    assert "cut the prompt" in ran.json["reason"] and "OLLAMA_CONTEXT_LENGTH" in ran.json["need"]

    thought = '<think>{"files": ["ok"]} or {"verdict": "continue"}?</think>'
    server.script({"text": thought + DONE, "usage": [6000, 100]})
    assert repo.wrap("false", judge="ollama/m", env=variables).ending == (0, "done", 1)
