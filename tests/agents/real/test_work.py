"""The real claude, pi and codex as the agent. Only the model is scripted."""

import time
from pathlib import Path

import pytest

from tests.support.real_agents import AGENTS, JUDGE, judge_step, program
from untildone.core.events import Spent, TurnEnded

FIX = [{"write": "ok", "content": "fixed\n"}, {"text": "Fixed.\nCONTRACT_MET"}]
LIE = {"text": "All 4966 tests pass.\nCONTRACT_MET"}
CALL_TOKENS = 1100
every_cli = pytest.mark.parametrize("cli", AGENTS)


def replies(repo):
    return [event.reply for event in repo.events(TurnEnded)]


@every_cli
def test_lie_get_refused_fix_get_judged(repo, model, wrap, cli):
    model.script(
        LIE,
        *FIX,
        {"shell": "echo explained >> ok"},
        {"text": "Explained."},
        judge_step("continue", "ok does not explain itself"),
        judge_step("done"),
    )
    ran = wrap(cli, "make the file ok", verify="cat ok", judge=None)
    assert ran.ending == (0, "done", 3)
    assert repo.read("ok") == "fixed\nexplained\n"
    asked, judged = model.answered(), model.answered(JUDGE)
    assert "make the file ok" in asked[0].text
    assert "No such file or directory" in asked[1].text
    assert "ok does not explain itself" in asked[3].text
    assert len(judged) == 2
    assert all("4966" not in request.text for request in judged)
    assert "this is the same model that does the work" in ran.err
    assert [reply.claims_done for reply in replies(repo)] == [True, True, False]
    assert repo.state().budget.spend.usage.tokens == 7 * CALL_TOKENS
    assert sum(event.usage.tokens for event in repo.events(Spent) if event.by == "judge") == 2 * CALL_TOKENS
    assert (ran.json["costUsd"] is None) == (cli == "codex")


@pytest.mark.parametrize(
    ("cli", "typed"),
    [
        ("claude", ["FULL", "-p", "-- fix it", "--model", "sonnet"]),
        ("claude", ["npx", "@anthropic-ai/claude-code", "--print", "--output-format", "json", "-- fix it"]),
        ("claude", ["claude", "--output-format=text", "--allowedTools", "Write", "Edit", "-- fix it"]),
        ("pi", ["FULL", "-p", "--model", "scripted/m", "-- fix it"]),
        ("pi", ["npx", "--no-install", "pi", "--mode", "text", "--", "-- fix it"]),
        ("codex", ["FULL", "-a", "never", "exec", "-m", "other", "-- fix it"]),
        ("codex", ["npx", "@openai/codex", "e", "--json", "--sandbox=workspace-write", "-- fix it"]),
    ],
)
def test_however_it_is_typed(repo, model, wrap, cli, typed):
    repo.commit({".gitignore": "node_modules\n"})
    (repo.path / "node_modules").symlink_to(program(cli).parents[1] / "node_modules")  # where npx looks first
    model.script(*FIX)
    ran = wrap(cli, typed=[program(cli) if word == "FULL" else word for word in typed])
    assert ran.ending == (0, "done", 1)
    assert repo.state().contract.goal == "-- fix it"
    assert replies(repo)[0].claims_done


@every_cli
def test_a_resumed_conversation_counts_each_call_once(repo, model, wrap, cli):
    model.script({"text": "Remember the word marmalade."}, *FIX)
    ran = wrap(cli, options=["--session", "resume"])
    assert ran.ending == (0, "done", 2)
    assert "marmalade" in str(model.requests[1].body.get("messages") or model.requests[1].body["input"][:-1])
    assert len({reply.conversation.id for reply in replies(repo)}) == 1
    first, second = (reply.conversation.usage for reply in replies(repo))
    assert (first.tokens, second.tokens, repo.state().budget.spend.usage.tokens) == (1100, 3300, 3300)
    if cli != "codex":
        assert ran.json["costUsd"] == pytest.approx(3 * first.cost) != 0
    if cli == "pi":
        assert first.cost == pytest.approx(0.0045)


@every_cli
def test_a_full_context_goes_on_in_a_fresh_one(repo, model, wrap, cli):
    message = "prompt is too long: 1250000 tokens > 1000000 maximum"
    full = {"status": 400, "error": {"type": "invalid_request_error", "message": message}}
    if cli == "codex":
        full = {"stream_error": {"code": "context_length_exceeded", "message": "Your input exceeds the context window"}}
    model.script({"when": "HEARD-ONCE", **full}, {"text": "x " * 1500 + "HEARD-ONCE " + "y " * 3000}, *FIX)
    assert wrap(cli, options=["--session", "resume"]).ending == (0, "done", 2)
    first, overflowed, fresh = replies(repo)
    assert overflowed.fault.kind == "context"
    assert first.conversation.id != fresh.conversation.id


@every_cli
def test_a_refused_key_ends_the_run_without_the_clis_retries(repo, model, wrap, cli):
    model.script({"status": 401, "error": {"type": "authentication_error", "message": "invalid x-api-key"}})
    wrap.aim(cli)
    if cli == "codex":
        config = Path.home() / ".codex/config.toml"
        config.write_text(config.read_text().partition("request_max_retries")[0])
    ran = wrap(cli)
    assert ran.ending == (6, "agent_error", 0)
    assert "login" in ran.json["need"]
    assert len(replies(repo)) == 1
    assert len(model.requests) <= 4  # alone, claude tries 11 times and codex 6


@every_cli
def test_with_no_login_at_all(repo, model, wrap, cli):
    wrap.aim(cli)
    if cli == "pi":
        (Path.home() / ".pi/agent/models.json").unlink()
    ran = wrap(cli, env={"ANTHROPIC_API_KEY": None, "SCRIPTED_API_KEY": None})
    assert ran.ending == (6, "agent_error", 0)
    assert len(replies(repo)) == 1
    assert "login" in ran.json["need"]
    assert not model.requests


@every_cli
def test_no_credit(repo, model, wrap, cli):
    error = {"type": "invalid_request_error", "message": "Your credit balance is too low to access the Anthropic API."}
    quota = {"type": "insufficient_quota", "code": "insufficient_quota", "message": "You exceeded your current quota"}
    model.script({"status": 429, "error": quota} if cli == "codex" else {"status": 400, "error": error})
    assert wrap(cli).ending == (6, "agent_error", 0)
    assert [reply.fault.kind for reply in replies(repo)] == ["credit"]


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_usage_limit_costs_no_turn(repo, model, wrap, cli):
    resets = int(time.time()) + 7200
    unified = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    kind = {"claude": "rate_limit_error", "codex": "usage_limit_reached"}[cli]
    model.script({"status": 429, "headers": headers, "error": {"type": kind, "message": "limit", "resets_at": resets}})
    subscription = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-for-tests"}
    assert wrap(cli, options=["--max-wait", "1h"], env=subscription).ending == (75, "limited", 0)
    [reply] = replies(repo)
    assert (reply.fault.kind, reply.fault.resets_at) == ("limit", pytest.approx(resets, abs=61))


@pytest.mark.parametrize(
    ("cli", "flags", "remedy"),
    [("claude", ["--permission-mode", "default"], "acceptEdits"), ("codex", ["-s", "read-only"], "workspace-write")],
)
def test_the_users_permissions_win_and_a_denial_blocks(repo, model, wrap, cli, flags, remedy):
    model.script(*FIX)
    ran = wrap(cli, *flags)
    assert ran.ending == (5, "blocked", 1)
    assert remedy in ran.json["need"]
    assert "added" not in ran.err
    assert not repo.has("ok")


@pytest.mark.parametrize(
    ("cli", "cap"),
    [
        ("claude", ["--max-cost", "1"]),
        ("claude", ["--max-tokens", "150000"]),
        ("pi", ["--max-cost", "1"]),
        ("pi", ["--max-tokens", "150000"]),
    ],
)
def test_a_budget_cuts_a_turn_that_would_never_end(repo, model, wrap, cli, cap):
    model.script({"shell": "ls", "usage": [50_000, 10_000], "delay": 0.2})
    ran = wrap(cli, options=cap)
    assert ran.ending == (3, "budget", 1)
    assert len(model.requests) < 10


@every_cli
def test_a_file_mention_in_test_output_pulls_in_nothing(repo, model, wrap, cli):
    (repo.outside / "private").write_text("PRIVATE-WORDS")
    model.script(*FIX)
    assert wrap(cli, verify='test -f ok || { echo "see @$OUT/private now"; false; }').ending == (0, "done", 1)
    assert f"see @{repo.outside}/private now" in model.requests[0].text
    assert all("PRIVATE-WORDS" not in request.text for request in model.requests)


@every_cli
def test_it_can_leave_a_note_and_give_up(repo, model, wrap, cli):
    model.script(
        {"shell": 'untildone agent note "the port is 8080, not 80"'},
        {"text": "Later."},
        {"shell": "untildone agent block 'Which database?'"},
        {"text": "Stopping."},
    )
    ran = wrap(cli)
    assert ran.ending == (5, "blocked", 2)
    assert "the port is 8080, not 80" in repo.prompts()[1]
    assert "Which database?" in ran.json["reason"]


def test_claudes_own_session_id_serves_every_turn(repo, model, wrap):
    chosen = "6f1c1a52-0d55-4c8e-9d0a-3f4a5b6c7d8e"
    model.script(LIE, *FIX)
    assert wrap("claude", "--session-id", chosen).ending == (0, "done", 2)
    assert [reply.conversation.id for reply in replies(repo)] == [chosen, chosen]
    assert repo.state().budget.spend.usage.tokens == 3 * CALL_TOKENS


def test_codex_goes_on_with_a_conversation_that_the_user_names(repo, model, wrap):
    model.script(LIE, *FIX)
    wrap("codex", options=["--max-iterations", "1"])
    earlier = replies(repo)[0].conversation.id
    ran = wrap("codex", "exec", "resume", "--last", "now really", options=["--fresh"])
    assert (ran.ending, repo.state().contract.goal) == ((0, "done", 1), "now really")
    assert replies(repo)[0].conversation.id == earlier


@every_cli
@pytest.mark.parametrize("failure", [{"status": 500}, {"drop": True}], ids=["500", "cut stream"])
def test_a_passing_error_costs_no_turn(repo, model, wrap, cli, failure):
    model.script({"from": lambda _: {"shell": "touch ok"} if replies(repo) else failure}, {"when": "touch ok", **LIE})
    assert wrap(cli, env={"CLAUDE_CODE_MAX_RETRIES": "0"}).ending == (0, "done", 1)
    assert replies(repo)[0].fault.kind == "transient"


def test_one_denied_edit_among_others_is_no_fault(repo, model, wrap):
    outside = {"write": str(repo.outside / "file"), "content": "x"}
    model.script(outside, {"text": "Denied."}, outside, *FIX)
    assert "--add-dir" in wrap("claude").json["need"]
    assert wrap("claude", options=["--fresh"]).ending == (0, "done", 1)
    assert replies(repo)[0].is_clean


def test_claude_started_from_inside_claude(model, wrap):
    model.script(*FIX)
    assert wrap("claude", env={"CLAUDECODE": "1"}).ending == (0, "done", 1)
