"""Usage limits, transient errors and logins, for any command: they are read from its last lines."""

import itertools
import shlex
import signal
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.fake_cli import in_order, printing
from tests.support.repo import finish, judge_saying, wait_until
from untildone.core.events import TurnEnded, TurnStarted, WaitStarted

SOON = 'echo "Claude AI usage limit reached|$(($(date +%s) + 2))"'
TOMORROW = printing("You’ve hit your usage limit. Upgrade, or try again in 1 day.") + "; exit 1"
OVERLOADED = printing('API Error: 529 {"type":"overloaded_error"}') + "; exit 1"
LOCAL = "Asia/Tokyo"


def shell(script):
    return shlex.join(["sh", "-c", script])


@pytest.mark.parametrize(
    ("form", "zone", "hours", "exit_code"),
    [
        ("You've hit your limit · resets %-I:%M%p (Europe/Rome)", "Europe/Rome", 9, 0),
        ("You've hit your limit · resets %-I:%M%p (Europe/Rome)", "Europe/Rome", 9, 1),
        ("You've hit your limit · resets %b %-d at %-I%p (Europe/Paris)", "Europe/Paris", 100, 1),
        ("You've hit your weekly limit · resets %a %-I:%M%p", LOCAL, 100, 0),
        ("5-hour limit reached ∙ resets %-I%p", LOCAL, 9, 1),
        ("Claude AI usage limit reached|{epoch}", LOCAL, 9, 0),
        ("You’ve hit your usage limit. Upgrade, or try again at %-I:%M %p.", LOCAL, 9, 1),
        ("You’ve hit your usage limit. Upgrade, or try again at %b %-dth, %Y %-I:%M %p", LOCAL, 100, 1),
    ],
)
def test_a_limit_past_max_wait_ends_as_limited(repo, form, zone, hours, exit_code):
    reset = datetime.fromtimestamp((time.time() // 3600 + hours) * 3600, ZoneInfo(zone))
    line = reset.strftime(form).format(epoch=int(reset.timestamp()))
    ran = repo.wrap(f"{printing(line)}; exit {exit_code}", env={"TZ": "JST-9"})
    assert ran.ending == (75, "limited", 0)
    [call] = repo.events(TurnEnded)
    assert abs(call.reply.fault.resets_at - reset.timestamp()) in (0, 3600)  # the hour that comes twice
    assert "Run the same command again in" in ran.out


@pytest.mark.parametrize(
    ("line", "wait"),
    [
        ("You’ve hit your usage limit. Try again in 2 days 17 hours 14 minutes", timedelta(2, hours=17, minutes=14)),
        ("Your quota will reset after 21h34m10s.", timedelta(hours=21, minutes=34, seconds=10)),
    ],
)
def test_a_limit_given_as_a_span(repo, line, wait):
    assert repo.wrap(printing(line)).ending == (75, "limited", 0)
    [start], [end] = repo.events(TurnStarted), repo.events(TurnEnded)
    assert start.at <= end.reply.fault.resets_at - wait.total_seconds() <= end.at


def test_waits_for_the_reset_at_no_cost_in_turns_stall_or_time(repo):
    ran = repo.wrap(in_order(SOON, f"{SOON}; exit 1", "touch ok"), "--max-iterations", "1", "--stall-after", "1")
    assert ran.ending == (0, "done", 1)
    starts, ends, state = repo.events(TurnStarted), repo.events(TurnEnded), repo.state()
    assert [start.turn for start in starts] == [1, 1, 1]
    assert all(start.at > end.reply.fault.resets_at for end, start in zip(ends[:2], starts[1:], strict=True))
    assert state.budget.spend.seconds + state.budget.waited == pytest.approx(
        state.budget.now - state.start.at, abs=0.01
    )
    assert state.budget.waited > 0
    assert "waiting" in ran.err
    assert "usage limit reached" not in repo.prompts()[-1]


def test_a_reset_just_past_is_a_short_retry(repo):
    past = datetime.now(ZoneInfo("Europe/Rome")) - timedelta(minutes=2)
    limit = printing(f"You've hit your limit · resets {past:%-I:%M%p} (Europe/Rome)")
    assert repo.wrap(in_order(limit, "touch ok"), "--max-wait", "10s").ending == (0, "done", 1)


def test_max_wait_bounds_the_sum_of_the_waits(repo):
    ran = repo.wrap(printing("Claude AI usage limit reached|1750708800"), "--max-wait", "5s")
    assert ran.ending == (75, "limited", 0)
    assert 2 <= len(repo.events(TurnEnded)) <= 6


def test_the_next_start_continues_with_the_budget_that_was_left(repo):
    agent = in_order("echo > a", TOMORROW, "echo > b")
    first = repo.wrap(agent, "--max-iterations", "2")
    second = repo.wrap(agent, "--max-iterations", "2")
    assert (first.ending, second.ending) == ((75, "limited", 1), (3, "budget", 2))
    assert first.json["run"] == second.json["run"]


def test_ci_waits_less(repo):
    ran = repo.wrap(printing("Your quota will reset after 1h."), env={"CI": "true"})
    assert ran.ending == (75, "limited", 0)
    assert "--max-wait 15m" in ran.json["reason"]


def test_a_signal_ends_a_wait(repo):
    process = repo.start_wrap(printing("Your quota will reset after 1h."))
    wait_until(lambda: b"waiting" in process.stderr.readline())
    process.send_signal(signal.SIGTERM)
    assert finish(process).ending == (143, "interrupted", 0)


def test_a_passing_error_is_retried_and_costs_no_turn(repo):
    cut = "echo 'ERROR: stream disconnected before completion' >&2; exit 1"
    assert repo.wrap(in_order(OVERLOADED, cut, "touch ok"), "--max-iterations", "1").ending == (0, "done", 1)
    assert repo.count("calls") == 3


def test_a_quota_that_gemini_is_still_retrying_is_not_waited_for(repo):
    retrying = printing("Your quota will reset after 21h34m10s. Retrying after 5000ms...") + "; exit 1"
    assert repo.wrap(in_order(retrying, "touch ok"), "--max-wait", "10s").ending == (0, "done", 1)


@pytest.mark.slow
def test_passing_errors_back_off_a_bounded_number_of_times(repo):
    ran = repo.wrap(OVERLOADED)
    assert ran.ending == (6, "agent_error", 0)
    calls = repo.events(TurnEnded)
    assert len(calls) == 6
    for number, (call, following) in enumerate(itertools.pairwise(calls)):
        assert following.at - call.at >= 0.75 * 2 * 2**number


@pytest.mark.parametrize(
    ("line", "exit_code", "remedy"),
    [
        ("Not logged in · Please run /login", 1, "Log the agent in"),
        ("Invalid API key", 0, "check its API key"),
        ("Credit balance is too low", 1, "Add credit"),
        ('API Error: 401 {"type":"error"}', 0, "check its API key"),
    ],
)
def test_login_and_credit_end_the_run_after_one_call(repo, line, exit_code, remedy):
    agent = in_order(f"{printing(line)}; exit {exit_code}", "touch ok")
    ran = repo.wrap(agent)
    assert ran.ending == (6, "agent_error", 0)
    assert remedy in ran.out
    assert repo.count("calls") == 1
    assert repo.wrap(agent).ending == (0, "done", 1)


@pytest.mark.parametrize(
    "agent",
    [
        "echo 'installed @upstash/ratelimit'",
        "cat limits.md; echo 'I read the file.'",
        "grep -Hn limit limits.md; exit 1",
        "echo $UNTILDONE_ITERATION > progress; cat limits.md",
        "cat; exit 1",
    ],
)
def test_talk_of_a_limit_is_no_limit(repo, agent):
    repo.commit({"limits.md": "You've hit your limit · resets 4:50am (Europe/Rome)\n"})
    ran = repo.wrap(agent, "--max-iterations", "1", "--max-wait", "0", verify="cat limits.md; false")
    assert ran.ending == (3, "budget", 1)


class TestUnrecognisedFailure:
    def test_backs_off_briefly_and_ends_with_what_the_command_said(self, repo):
        ran = repo.wrap("echo 'no such flag' >&2; exit 2")
        assert ran.ending == (6, "agent_error", 3)
        assert "no such flag" in ran.json["reason"]
        starts, ends = repo.events(TurnStarted), repo.events(TurnEnded)
        assert starts[1].at - ends[0].at >= 0.75
        assert starts[2].at - ends[1].at >= 1.5
        assert sum(wait.until - wait.at for wait in repo.events(WaitStarted)) < 4

    def test_is_no_limit_so_neither_max_wait_nor_a_fallback_hides_it(self, repo):
        assert repo.wrap("exit 2", "--max-wait", "0", "--fallback", "touch ok").ending == (6, "agent_error", 3)
        assert not repo.events(WaitStarted)


class TestJudge:
    def test_limits_are_waited_out_and_are_not_tries(self, repo):
        judge = in_order("exit 1", "exit 1", SOON, judge_saying(), counter="asked")
        assert repo.wrap(in_order("touch ok"), judge=judge).ending == (0, "done", 1)
        assert (repo.count("calls"), repo.count("asked")) == (1, 4)

    def test_a_passing_error_is_retried(self, repo):
        assert repo.wrap("touch ok", judge=in_order(OVERLOADED, judge_saying())).ending == (0, "done", 1)

    @pytest.mark.parametrize(
        ("failure", "ending"),
        [
            (TOMORROW, (75, "limited", 1)),
            (printing("Your quota will reset after 21h34m10s."), (75, "limited", 1)),
            (printing("Invalid API key"), (7, "gate_error", 1)),
            (printing("Credit balance is too low"), (7, "gate_error", 1)),
        ],
        ids=["limit", "limit-with-exit-0", "login", "credit"],
    )
    def test_the_next_start_asks_only_the_judge(self, repo, failure, ending):
        agent, judge = in_order("touch ok"), in_order(failure, judge_saying(), counter="asked")
        assert repo.wrap(agent, judge=judge).ending == ending
        assert repo.count("asked") == 1
        assert repo.wrap(agent, judge=judge).ending == (0, "done", 1)
        assert (repo.count("calls"), repo.count("asked")) == (1, 2)

    def test_passing_errors_have_three_tries(self, repo):
        assert repo.wrap("touch ok", judge=in_order(OVERLOADED)).ending == (7, "gate_error", 1)
        assert repo.count("calls") == 3

    def test_a_verdict_about_limits_is_a_verdict(self, repo):
        judge = f"{judge_saying()}; echo 'Rate limit exceeded.'"
        assert repo.wrap("touch ok", "--max-wait", "0", judge=judge).ending == (0, "done", 1)


class TestFallback:
    def agents(self, repo):
        return [start.agent for start in repo.events(TurnStarted)]

    def test_takes_over_with_no_wait(self, repo):
        ran = repo.wrap(TOMORROW, "--fallback", shell(in_order("echo > a", "touch ok")))
        assert ran.ending == (0, "done", 2)
        assert self.agents(repo) == [0, 1, 1]
        assert not repo.events(WaitStarted)

    def test_hands_back_after_the_reset(self, repo):
        agent = in_order(printing("Your quota will reset after 6s."), "touch ok")
        assert repo.wrap(agent, "--fallback", shell("sleep 7; touch a")).ending == (0, "done", 2)
        assert self.agents(repo) == [0, 1, 0]

    def test_when_all_are_limited_the_first_to_reset_goes_on(self, repo):
        ran = repo.wrap(TOMORROW, "--fallback", shell(TOMORROW), "--fallback", shell(in_order(SOON, "touch ok")))
        assert ran.ending == (0, "done", 1)
        assert self.agents(repo) == [0, 1, 2, 2]

    @pytest.mark.parametrize("broken", ["echo 'Not logged in'", "exit 2"])
    def test_one_that_cannot_work_is_set_aside(self, repo, broken):
        assert repo.wrap(TOMORROW, "--fallback", shell(broken)).ending[:2] == (75, "limited")
        assert self.agents(repo) == [0, 1]

    def test_one_that_is_missing_is_found_before_any_turn(self, repo):
        ran = repo.wrap(in_order("touch ok"), "--fallback", "no-such-agent --flag")
        assert ran.ending == (6, "agent_error", 0)
        assert "no-such-agent" in ran.json["reason"]
        assert repo.count("calls") == 0
