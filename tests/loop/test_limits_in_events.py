"""Limits, logins and spend, as a known CLI reports them. Scripted programs print its events."""

import time

import pytest

from tests.support.fake_cli import arguments_of_call, install, printing, wrap_cli
from untildone.core.events import TurnEnded, TurnStarted

LIMIT = "You've hit your limit · resets 4:50am (Europe/Rome)"
INIT = {"type": "system", "subtype": "init", "session_id": "s1"}
THREAD = {"type": "thread.started", "thread_id": "t1"}
CHANGE = "echo >> progress"
AGREES = '{"verdict": "done", "reason": "fine"}'


def result(text="Done.", **fields):
    return {"type": "result", "subtype": "success", "is_error": False, "result": text, "session_id": "s1", **fields}


def rate_limit(**info):
    return {"type": "rate_limit_event", "rate_limit_info": info}


def codex_failed(message):
    return printing(THREAD, {"type": "turn.failed", "error": {"message": message}}) + "; exit 1"


SUCCESS = f"touch ok; {printing(INIT, result())}"


def test_claudes_rejected_event_gives_the_reset_time(repo):
    reset = int(time.time()) + 9 * 3600
    events = printing(INIT, rate_limit(status="rejected", resetsAt=reset), result(LIMIT, is_error=True))
    assert wrap_cli(repo, install(repo, "claude", events)).ending == (75, "limited", 0)
    assert repo.events(TurnEnded)[0].reply.fault.resets_at == reset


def test_a_limit_in_mid_work_costs_no_turn_and_keeps_the_work(repo):
    limited = printing(INIT, rate_limit(status="rejected", resetsAt=int(time.time())), result(LIMIT, is_error=True))
    claude = install(repo, "claude", f"{CHANGE}; {limited}", SUCCESS)
    assert wrap_cli(repo, claude, "--max-iterations", "1").ending == (0, "done", 1)
    assert repo.has("progress")


def test_work_that_always_ends_in_a_passing_error_uses_turns(repo):
    failed = printing(INIT, result("API Error: 500", is_error=True, api_error_status=500))
    ran = wrap_cli(repo, install(repo, "claude", f"{CHANGE}; {failed}"), "--max-iterations", "2", "--max-wait", "20s")
    assert ran.ending == (3, "budget", 2)


@pytest.mark.parametrize(
    ("name", "events"),
    [
        ("claude", [INIT, rate_limit(status="allowed", overageStatus="rejected", resetsAt=2e9), result()]),
        (
            "claude",
            [
                INIT,
                {"type": "user", "message": {"content": [{"type": "tool_result", "content": LIMIT}]}},
                result(LIMIT),
            ],
        ),
        (
            "codex",
            [
                THREAD,
                {"type": "item.completed", "item": {"type": "command_execution", "aggregated_output": LIMIT}},
                {"type": "error", "message": "Reconnecting... 1/5 (429 Too Many Requests)"},
                {"type": "turn.completed"},
            ],
        ),
    ],
    ids=["overage", "claude-tool-output", "codex-tool-output"],
)
def test_no_false_alarm(repo, name, events):
    ran = wrap_cli(repo, install(repo, name, printing(*events)), "--max-iterations", "1", "--max-wait", "0")
    assert ran.ending == (3, "budget", 1)


def test_codexs_limit_is_waited_out(repo):
    limited = codex_failed("You’ve hit your usage limit. Upgrade to Pro, or try again in 2 seconds.")
    codex = install(repo, "codex", limited, "touch ok")
    assert wrap_cli(repo, codex, "--max-iterations", "1").ending == (0, "done", 1)


@pytest.mark.parametrize(
    ("name", "script", "remedy"),
    [
        ("claude", printing(INIT, result("Not logged in · Please run /login", is_error=True)), "/login, or set"),
        ("claude", printing(INIT, result("Credit balance is too low", is_error=True)), "Add credit"),
        ("claude", printing(INIT, result("No.", is_error=True, api_error_status=401)), "ANTHROPIC_API_KEY"),
        ("claude", printing("Invalid API key · Please run /login"), "ANTHROPIC_API_KEY"),
        ("codex", codex_failed("unexpected status 401 Unauthorized"), "codex login"),
    ],
    ids=["logged-out", "credit", "401", "plain-text", "codex"],
)
def test_login_and_credit_name_the_clis_own_remedy(repo, name, script, remedy):
    ran = wrap_cli(repo, install(repo, name, script))
    assert ran.ending == (6, "agent_error", 0)
    assert remedy in ran.out
    assert repo.count("calls") == 1


def test_a_model_at_capacity_costs_no_turn(repo):
    codex = install(repo, "codex", codex_failed("That model is at capacity for the moment."), "touch ok")
    assert wrap_cli(repo, codex, "--max-iterations", "1").ending == (0, "done", 1)


def test_an_unrecognised_error_backs_off_for_longer_than_a_bare_exit(repo):
    codex = install(repo, "codex", codex_failed("Something new went wrong."), "touch ok")
    ran = wrap_cli(repo, codex)
    assert ran.ending == (0, "done", 2)
    assert repo.events(TurnStarted)[1].at - repo.events(TurnEnded)[0].at >= 3.75
    assert "Something new went wrong." in ran.err


def test_denied_edits_block_after_one_call(repo):
    claude = install(repo, "claude", printing(INIT, result(permission_denials=[{"tool_name": "Edit"}])))
    ran = wrap_cli(repo, [claude, "--permission-mode", "default"])
    assert ran.ending == (5, "blocked", 1)
    assert "--permission-mode acceptEdits" in ran.out


def test_a_full_context_goes_on_in_a_fresh_one(repo):
    full = printing(INIT, result("Prompt is too long", is_error=True, terminal_reason="prompt_too_long"))
    claude = install(repo, "claude", f"{CHANGE}; {printing(INIT, result())}", full, SUCCESS)
    assert wrap_cli(repo, claude, "--session", "resume").ending == (0, "done", 2)
    assert ["--resume" in arguments_of_call(repo, number) for number in (1, 2, 3)] == [False, True, False]


def test_max_cost_trips(repo):
    claude = install(repo, "claude", f"{CHANGE}; {printing(INIT, result(total_cost_usd=40))}")
    ran = wrap_cli(repo, claude, "--max-cost", "50")
    assert ran.ending == (3, "budget", 2)
    assert ran.json["costUsd"] == 80
    assert "estimated" in ran.json["reason"]


def test_a_turn_that_overspends_and_passes_is_done(repo):
    claude = install(repo, "claude", f"touch ok; {printing(INIT, result(total_cost_usd=40))}")
    assert wrap_cli(repo, claude, "--max-cost", "5").ending == (0, "done", 1)


def test_the_judges_spend_counts(repo):
    refusal = printing(INIT, result(AGREES.replace("done", "continue"), total_cost_usd=40))
    ran = wrap_cli(repo, install(repo, "claude", SUCCESS, refusal), "--max-cost", "5", judge="same")
    assert ran.ending == (3, "budget", 1)
    assert ran.json["costUsd"] == 40


def test_a_cli_judges_limit_is_waited_out(repo):
    limited = printing(INIT, rate_limit(status="rejected", resetsAt=int(time.time())), result(LIMIT, is_error=True))
    claude = install(repo, "claude", SUCCESS, limited, printing(INIT, result(AGREES)))
    assert wrap_cli(repo, claude, judge="same").ending == (0, "done", 1)
    assert repo.count("calls") == 3


@pytest.mark.parametrize(
    ("name", "event", "cap"),
    [
        ("claude", {"type": "assistant", "message": {"id": "m", "usage": {"input_tokens": 900}}}, "--max-tokens=500"),
        ("opencode", {"type": "step_finish", "part": {"reason": "tool-calls", "cost": 40}}, "--max-cost=5"),
    ],
)
def test_a_cap_cuts_a_turn_short(repo, name, event, cap):
    assert wrap_cli(repo, install(repo, name, f"{printing(event)}; sleep 999"), cap).ending == (3, "budget", 1)
    assert repo.events(TurnEnded)[0].reply.cut == "budget"


def test_the_banner_says_which_caps_cannot_be_enforced(repo):
    codex = install(repo, "codex", "touch ok")
    banner = wrap_cli(repo, codex, "--max-cost", "5", "--max-tokens", "9", "--fallback", "sh -c true").err
    banner = banner.partition("turn 1/")[0]
    assert "--max-cost cannot be enforced: sh" in banner
    assert "cannot be enforced: codex" not in banner
    assert "--max-tokens cannot be enforced: sh" in banner


def test_the_banner_names_a_key_that_overrides_a_login_and_never_its_value(repo):
    ran = wrap_cli(repo, install(repo, "claude", SUCCESS), env={"ANTHROPIC_API_KEY": "dummy-value-of-the-key"})
    assert "ANTHROPIC_API_KEY is set" in ran.err
    assert "dummy-value" not in ran.err + ran.out


def test_the_banner_names_a_key_that_the_judge_would_bill(repo):
    judge = f"{install(repo, 'claude', printing(INIT, result(AGREES)))} --model opus"
    ran = repo.wrap("touch ok", judge=judge, env={"ANTHROPIC_API_KEY": "dummy-value-of-the-key"})
    assert (ran.ending, ran.err.count("ANTHROPIC_API_KEY is set, so claude bills")) == ((0, "done", 1), 1)
