"""API judges, through the official SDKs, against a scripted server on loopback."""

import importlib.util
import json

import pytest

from tests.support.model_server import ModelServer
from tests.support.real_agents import KEY, judge_step
from untildone.contract.model import Settings
from untildone.core.events import Judged, WaitStarted
from untildone.errors import Invalid
from untildone.gate.judge.choose import choose

SONNET, GPT = "anthropic/claude-sonnet-4-5", "openai/gpt-5"
both_sdks = pytest.mark.parametrize("spec", [SONNET, GPT])


def judged_by(repo, spec, *steps, options=(), key=KEY, work="touch ok", path="/v1"):
    name = spec.partition("/")[0].upper()
    with ModelServer(steps) as model:
        env = {f"{name}_BASE_URL": model.url + ("" if spec == SONNET else path), f"{name}_API_KEY": key}
        return repo.wrap(work, *options, judge=spec, env=env), model.requests


@pytest.mark.parametrize(
    ("spec", "key", "cost"),
    [
        (SONNET, KEY, 0.0045),
        (GPT, KEY, 0.00225),
        ("openrouter/some/model", KEY, None),
        ("openai/my-own-server", "", None),
        ("ollama/qwen3:8b", "", None),
    ],
)
def test_a_verdict(repo, spec, key, cost):
    ran, [request] = judged_by(repo, spec, judge_step(), key=key, work=f"echo {key} > ok")
    assert ran.ending == (0, "done", 1)
    assert request.body["model"] == spec.partition("/")[2]
    assert key in request.headers.get("x-api-key", "") + request.headers.get("authorization", "")
    assert KEY not in request.text
    assert (repo.state().budget.spend.usage.tokens, ran.json["costUsd"]) == (1100, pytest.approx(cost))
    assert "same model" not in ran.err


@both_sdks
def test_a_refused_key_is_tried_once_and_not_repeated_to_the_user(repo, spec):
    ran, requests = judged_by(repo, spec, {"status": 401, "error": {"message": f"Incorrect API key: {KEY}"}})
    assert (ran.ending, len(requests)) == ((7, "gate_error", 1), 1)
    assert "_API_KEY" in ran.json["need"]
    assert KEY not in ran.out + ran.err + repo.folders()[-1].journal.read_text()


@pytest.mark.parametrize(("spec", "status"), [(SONNET, 529), (GPT, 429)])
def test_a_passing_error_is_waited_out(repo, spec, status):
    step = {"status": status, "headers": {"retry-after": 3}}
    ran, requests = judged_by(repo, spec, step, {"text": judge_step()["text"]})
    assert (ran.ending, len(requests)) == ((0, "done", 1), 2)
    assert repo.events(WaitStarted)[0].until > repo.events(Judged)[0].fault.resets_at


def test_a_server_that_stays_down(repo):
    ran, requests = judged_by(repo, GPT, {"status": 500})
    assert (ran.ending, len(requests)) == ((7, "gate_error", 1), 3)


def test_a_long_wait_is_a_usage_limit(repo):
    step = {"status": 429, "headers": {"retry-after": 7200}}
    ran, requests = judged_by(repo, SONNET, step, options=["--max-wait", "1h"])
    assert (ran.ending, len(requests)) == ((75, "limited", 1), 1)


def test_an_error_that_came_with_http_200_is_shown(repo):
    ran, _ = judged_by(repo, GPT, {"status": 200, "error": {"message": f"no route for {KEY}"}})
    assert ran.ending == (7, "gate_error", 1)
    assert "no route for [redacted" in ran.json["reason"]


def test_it_asks_for_a_file_and_both_requests_count(repo):
    steps = {"text": json.dumps({"files": ["README.md"]})}, {"text": judge_step()["text"]}
    ran, requests = judged_by(repo, GPT, *steps)
    assert ran.ending == (0, "done", 1)
    assert ["A project." in request.text for request in requests] == [False, True]
    assert repo.state().budget.spend.usage.tokens == 2200


@pytest.mark.parametrize("cap", [["--max-tokens", "1000"], ["--max-cost", "0.002"]])
def test_its_spend_uses_up_the_budget(repo, cap):
    ran, _ = judged_by(repo, GPT, judge_step("continue"), options=cap)
    assert ran.ending == (3, "budget", 1)


def test_a_missing_sdk_names_the_extra(repo, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(Invalid, match="`api` extra"):
        choose(Settings(judge=GPT), repo.path)
