"""What the real claude, codex and gemini spend, whether or not their turn reaches its end."""

import signal
from pathlib import Path

import pytest

from tests.support import more_agents, real_agents
from tests.support.model_server import ModelServer
from tests.support.real_agents import judge_step, write_in_home
from tests.support.repo import PATIENCE, finish, wait_until
from untildone.core.events import Spent, TurnEnded
from untildone.system.paths import config_dir

MODELS = {"claude": "claude-haiku-4-5", "codex": "gpt-5", "gemini": "gemini-2.5-flash"}
# For a request of 10,000 tokens in and 2,000 out, and 20,000 more read from the cache, at each provider's list price.
DOLLARS = {"claude": 0.01 + 0.01 + 0.002, "codex": 0.0125 + 0.02 + 0.0025, "gemini": 0.003 + 0.005 + 0.0006}
TOKENS = 32_000
USED = {"usage": [10_000, 2_000]}
WORK, FIX, DONE = {"shell": "ls", **USED}, {"write": "ok", **USED}, {"text": "Done.", **USED}
HANG = {"text": "Too late.", "delay": PATIENCE * 4}
REFUSED = {"status": 401, "error": {"type": "authentication_error", "message": "the token has expired"}}


class WithCache(more_agents.Handler):
    """Adds 20,000 cached tokens to each answer. All but Anthropic count them among the input."""

    def reply(self, status, payload, headers=None, content_type="application/json"):
        if isinstance(payload, bytes):
            for old, new in {
                b'"cache_read_input_tokens": 0': b'"cache_read_input_tokens": 20000',
                b'"cached_tokens": 0': b'"cached_tokens": 20000',
                b'10000, "output_tokens": 2000, "total': b'30000, "output_tokens": 2000, "total',
                b'"total_tokens": 12000': b'"total_tokens": 32000',
                b'"promptTokenCount": 10000': b'"cachedContentTokenCount": 20000, "promptTokenCount": 30000',
                b'"totalTokenCount": 12000': b'"totalTokenCount": 32000',
            }.items():
                payload = payload.replace(old, new)
        super().reply(status, payload, headers, content_type)


@pytest.fixture
def model():
    with ModelServer(handler=WithCache) as server:
        yield server


@pytest.fixture
def start(repo, model):
    def run(cli, *options, name=None, before=(), judge="none"):
        env = (more_agents if cli == "gemini" else real_agents).aim(cli, model)
        config = Path.home() / ".codex/config.toml"
        if cli == "codex":  # with its own retries and its own default model
            config.write_text(config.read_text().partition("request_max")[0].replace('model = "scripted"', ""))
        chosen = [] if name == "" else ["--model", name or MODELS[cli]]
        ours = ["wrap", "--json", "--verify", "test -f ok", "--judge", judge, *options]
        return repo.start(*ours, "--", *before, cli, *chosen, env=env)

    return run


def spent(repo):
    usage = repo.state().budget.spend.usage
    return pytest.approx(usage.cost), usage.tokens


@pytest.mark.parametrize("cli", MODELS)
def test_max_cost_cuts_a_turn_that_never_reaches_its_result(repo, model, start, cli):
    model.script(WORK, WORK, HANG)  # gemini is denied this command, which must not hide the cause
    ran = finish(start(cli, "--max-cost", f"{1.9 * DOLLARS[cli]:.4f}"))
    assert ran.ending == (3, "budget", 1)
    assert spent(repo) == (2 * DOLLARS[cli], 2 * TOKENS)
    assert "estimated" in ran.json["reason"]
    assert "no price" not in ran.err


@pytest.mark.parametrize("cli", ["claude", "codex"])  # gemini cannot resume a first turn that was ended
def test_a_stopped_turn_counts_once_when_its_conversation_is_resumed(repo, model, start, cli):
    model.script(WORK, HANG)
    process = start(cli, "--session", "resume")
    wait_until(lambda: len(model.requests) == 2 and repo.state().budget.spend.usage.tokens == TOKENS)
    process.send_signal(signal.SIGTERM)
    assert finish(process).ending == (143, "interrupted", 1)
    assert spent(repo) == (DOLLARS[cli], TOKENS)

    model.script(FIX, DONE)
    assert finish(start(cli, "--session", "resume")).ending == (0, "done", 2)
    assert len({turn.reply.conversation.id for turn in repo.events(TurnEnded)}) == 1
    assert spent(repo) == (3 * DOLLARS[cli], 3 * TOKENS)


@pytest.mark.parametrize(
    ("cli", "delegation"),
    [
        ("claude", {"tool": "Agent", "input": {"description": "look", "prompt": "Look around."}}),
        ("gemini", {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Look around."}}),
    ],
)
def test_a_subagents_requests_count(repo, model, start, cli, delegation):
    model.script({**delegation, **USED}, WORK, HANG)
    assert finish(start(cli, "--max-cost", f"{1.9 * DOLLARS[cli]:.4f}")).ending == (3, "budget", 1)
    assert spent(repo) == (2 * DOLLARS[cli], 2 * TOKENS)
    assert "test -f ok" not in model.requests[1].text


def test_codexs_subagents_count_though_its_own_total_leaves_them_out(repo, model, start):
    spawn = {"tool": "spawn_agent", "namespace": "collaboration", "input": {"task_name": "look", "message": "Look."}}
    wait = {"tool": "wait_agent", "namespace": "collaboration", **USED}

    def answer(request):
        return DONE if "x-openai-subagent" in request.headers or "wait_agent" in calls_in(request) else wait

    def calls_in(request):
        return [item.get("name") for item in request.body["input"]]

    model.script({**spawn, **USED}, {"from": answer})
    assert finish(start("codex", "--max-iterations", "1", name="")).ending == (3, "budget", 1)
    assert any("x-openai-subagent" in request.headers for request in model.requests)
    assert repo.state().budget.spend.usage.tokens == len(model.requests) * TOKENS


def test_claudes_own_figure_replaces_an_estimate_that_was_too_high(repo, model, start):
    write_in_home(config_dir() / "prices.yaml", "claude-haiku-4-5: {input: 100, output: 100}")
    model.script(FIX, DONE)
    assert finish(start("claude")).ending == (0, "done", 1)
    assert repo.events(Spent)[0].usage.cost > 1
    assert spent(repo) == (2 * DOLLARS["claude"], 2 * TOKENS)


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_the_clis_default_model_has_a_price(repo, model, start, cli):
    model.script(WORK, HANG)
    assert finish(start(cli, "--max-cost", "0.01", name="")).ending == (3, "budget", 1)


def test_an_unknown_model_is_named_once_and_takes_the_users_price(repo, model, start):
    model.script(DONE)
    ran = finish(start("codex", "--max-cost", "5", "--max-iterations", "2", name="house-model"))
    assert ran.err.count("--max-cost cannot be enforced: no price is known for house-model") == 1
    assert str(config_dir() / "prices.yaml") in ran.err
    assert ran.json["costUsd"] is None

    write_in_home(config_dir() / "prices.yaml", "house-model: {input: 2, output: 10, cacheRead: 0.5}")
    model.script(FIX, DONE, judge_step(**USED))
    ran = finish(start("codex", "--max-cost", "5", "--fresh", "--goal", "Make ok.", name="house-model", judge="same"))
    assert (ran.ending, "no price" in ran.err) == ((0, "done", 1), False)
    assert ran.json["costUsd"] == pytest.approx(3 * (0.02 + 0.02 + 0.01))


def test_an_api_judge_takes_the_users_price(repo, model):
    write_in_home(config_dir() / "prices.yaml", "house-model: {input: 2, output: 10}")
    model.script(judge_step(usage=[5_000, 1_000]))
    ran = repo.wrap("touch ok", judge="openai/house-model", env={"OPENAI_BASE_URL": f"{model.url}/v1"})
    assert (ran.ending, ran.json["costUsd"]) == ((0, "done", 1), 0.02)


def test_a_home_that_the_command_itself_sets_is_followed(repo, model, start):
    real_agents.aim("codex", model)
    other = write_in_home("other/config.toml", (Path.home() / ".codex/config.toml").read_text()).parent
    model.script(WORK, HANG)
    ran = finish(start("codex", "--max-cost", "0.01", before=["env", f"CODEX_HOME={other}"]))
    assert (ran.ending, spent(repo)) == ((3, "budget", 1), (DOLLARS["codex"], TOKENS))


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_refusals_that_the_cli_recovers_from_end_nothing(repo, model, start, cli):
    model.script(WORK, REFUSED, WORK, REFUSED, {**WORK, "delay": 1}, REFUSED, {**FIX, "delay": 1}, DONE)
    assert finish(start(cli)).ending == (0, "done", 1)
    [turn] = repo.events(TurnEnded)
    assert turn.reply.is_clean
