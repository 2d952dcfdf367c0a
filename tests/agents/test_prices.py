"""Prices, and the estimate of a call from its events and its transcript."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.fake_cli import install, printing, wrap_cli
from tests.support.real_agents import write_in_home
from untildone.agents.adapter import Job
from untildone.agents.adapters.claude_meter import ClaudeMeter
from untildone.agents.prices import Tokens, price_of
from untildone.core.events import TurnEnded
from untildone.core.replies import Conversation, Usage
from untildone.system.paths import config_dir

INIT = {"type": "system", "subtype": "init", "session_id": "s1"}


def request(name, model="claude-haiku-4-5", at=None, **usage):
    timestamp = datetime.fromtimestamp(at or time.time() + 1, UTC).isoformat()
    return {"type": "assistant", "timestamp": timestamp, "message": {"id": name, "model": model, "usage": usage}}


def own_prices(text):
    return write_in_home(config_dir() / "prices.yaml", text)


@pytest.mark.parametrize(
    "name",
    [
        "claude-haiku-4-5",
        "Claude-Haiku-4-5[1m]",
        "claude-haiku-4-5@20251001",
        "anthropic/claude-haiku-4-5",
        "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    ],
)
def test_each_kind_of_token_has_its_rate_under_any_spelling_of_the_model(name):
    price = price_of(name)
    costs = [price.cost(Tokens(**{kind: 1_000_000})) for kind in Tokens._fields]
    assert (costs, price.borrowed_from) == ([1, 5, 0.1, 1.25, 2], "")


def test_a_version_that_is_not_listed_takes_the_price_of_the_one_before():
    assert price_of("claude-haiku-4-9-20270101").borrowed_from == "claude-haiku-4-5"
    assert price_of("claude-sonata-9") is price_of("house-model") is price_of("") is None


def test_the_rate_for_a_long_prompt_is_not_charged_on_a_sum_of_requests():
    price = price_of("claude-sonnet-4-5")
    assert (price.cost(Tokens(1_000_000)), price.cost(Tokens(1_000_000), is_one_request=False)) == (6, 3)


def test_the_users_price_wins_and_cached_tokens_default_to_its_input():
    own_prices("GPT-5:\n  input: $2\n  output: .5\nlocal:7b: {input: 0, output: 0, cache_read: 0}\n")
    assert price_of("openai/gpt-5").cost(Tokens(*[1_000_000] * 5)) == 8.5
    assert price_of("local:7b").cost(Tokens(5, 5)) == 0


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("- gpt-5", ":1: this must map models to prices"),
        ("a: {input: 1, output: 1}\nb: 3", ":2: b needs a mapping with input, output"),
        ("a: {input: 1}", ":1: a has no price for output"),
        ("a:\n  input: 1\n  ouput: 1", ":3: a has the unknown key 'ouput'"),
        ("a:\n  input: -1\n  output: 1", ":2: a > input must be the dollars for a million tokens"),
    ],
)
def test_a_mistake_in_the_users_prices_starts_nothing(repo, text, complaint):
    file = own_prices(text)
    ran = wrap_cli(repo, install(repo, "codex", "touch ok"))
    assert (ran.code, repo.count("calls"), repo.folders()) == (2, 0, [])
    assert f"{file}{complaint}" in ran.json["reason"]


def test_the_table_is_loaded_late_and_opens_no_socket():
    script = """
import sys
from untildone.agents import registry, prices
assert "genai_prices" not in sys.modules
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
assert prices.price_of("gpt-5").cost(prices.Tokens(1_000_000)) == 1.25
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_turns_that_time_out_use_up_max_cost(repo):
    events = printing(INIT, request("m1", input_tokens=4_000_000))
    claude = install(repo, "claude", f"echo >> progress; {events}; sleep 999")
    ran = wrap_cli(repo, claude, "--max-cost", "5", "--timeout", "3s")
    assert (ran.ending, ran.json["costUsd"]) == ((3, "budget", 2), 8)
    assert repo.events(TurnEnded)[0].reply.cut == "timeout"


def test_a_borrowed_price_is_named_only_under_max_cost(repo):
    claude = install(repo, "claude", printing(INIT, request("m1", "claude-haiku-4-9", input_tokens=9)))
    caveat = "no price is known for claude-haiku-4-9, so it is estimated as claude-haiku-4-5"
    assert caveat not in wrap_cli(repo, claude, "--max-iterations", "1").err
    assert caveat in wrap_cli(repo, claude, "--max-iterations", "1", "--max-cost", "5", "--fresh").err


class TestClaudesMeter:
    def meter(self, *events, conversation=None):
        meter = ClaudeMeter(["claude"], Job(Path(), Path(), Path(), conversation))
        for event in (INIT, *events):
            list(meter.read(event))
        return meter

    def append(self, text):
        file = Path.home() / ".claude/projects/p/s1.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as transcript:
            transcript.write(text)

    def test_requests_whose_events_interleave_count_once_each(self):
        first, second = request("a", input_tokens=1_000_000), request("b", input_tokens=2_000_000)
        assert self.meter(first, second, first, second).total() == Usage(3, 3_000_000)

    def test_old_broken_and_half_written_lines_are_passed_over(self):
        meter, line = self.meter(), json.dumps(request("new", output_tokens=1_000_000)) + "\n"
        others = [request("old", at=1, input_tokens=5), request("odd", input_tokens="many"), ["usage"]]
        self.append('"usage" {\n' + "".join(json.dumps(each) + "\n" for each in others) + line[:-9])
        assert meter.poll() == []
        self.append(line[-9:])
        assert [signal.usage for signal in meter.poll()] == [Usage(5, 1_000_000)]

    def test_a_result_covers_the_lines_not_yet_read_but_not_later_requests(self):
        result = {"type": "result", "model_usage_since_last_result": {"m": {"costUSD": 0.5, "inputTokens": 2_000_000}}}
        meter = self.meter(request("a", input_tokens=1_000_000), result, request("c", input_tokens=1_000_000))
        self.append(json.dumps(request("b", input_tokens=1_000_000)) + "\n")
        meter.poll()
        assert meter.total() == Usage(1.5, 3_000_000)

    @pytest.mark.parametrize(("total", "earlier"), [(0, None), (None, None), (1, Conversation("s1", Usage(4)))])
    def test_a_total_that_lost_a_crash_keeps_the_estimate(self, total, earlier):
        events = request("a", input_tokens=1_000_000), {"type": "result", "total_cost_usd": total}
        assert self.meter(*events, conversation=earlier).total() == Usage(1, 1_000_000)
