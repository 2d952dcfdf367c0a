"""What to do after an agent or a judge has failed: try again, wait, use a fallback, or end."""

from untildone.core import endings
from untildone.core.backoff import Backoff
from untildone.core.events import Ending
from untildone.core.state import State
from untildone.core.steps import TakeTurn, Wait

INSTANT_FAILURES = 3
JUDGE_TRIES = 3
TRANSIENT_TRIES = 6


def judge_is_out_of_tries(backoff: Backoff) -> bool:
    """Whether to stop asking the judge. A usage limit is waited for however often it recurs."""
    fault = backoff.fault
    return fault.is_fatal or (fault.kind != "limit" and backoff.streak >= JUDGE_TRIES)


def wait_or_end(
    who: str, backoff: Backoff, *, now: float, waited: float, max_wait: float
) -> Wait | Ending:
    """Wait for the next try, or end as `limited` if that would exceed --max-wait."""
    fault, wait = backoff.fault, backoff.retry_at - now
    cause = f"{who} {'hit a usage limit' if fault.kind == 'limit' else 'met a transient error'}"
    if waited + wait <= max_wait:
        return Wait(backoff.retry_at, f"{cause}: {fault.message}")
    return endings.limited(cause, fault, wait, max_wait)


def run_waits_or_ends(state: State, who: str, backoff: Backoff) -> Wait | Ending:
    """Apply `wait_or_end` with the run's own clock and limit."""
    budget, max_wait = state.budget, state.settings.max_wait
    return wait_or_end(who, backoff, now=budget.now, waited=budget.waited, max_wait=max_wait)


def agent_failure(state: State) -> Ending | None:
    """Return the ending if neither waiting nor a fallback will get a turn done."""
    own = state.memory.agent_backoffs.get(_own_agent(state))
    if own and own.fault.is_fatal:
        return endings.agent_cannot_work(own.fault)
    if own and own.fault.passes_with_time and not _usable_agents(state):
        return endings.agent_keeps_failing(own)
    if state.progress.instant_failures >= INSTANT_FAILURES and state.last_reply:
        return endings.agent_fails_at_once(state.last_reply, INSTANT_FAILURES)
    return None


def turn_or_wait(state: State) -> TakeTurn | Wait | Ending:
    """Give the turn to the first agent that is not in backoff, or wait for the earliest."""
    own = state.memory.agent_backoffs.get(_own_agent(state))
    if own and not own.fault.passes_with_time:
        return _retry_after_instant_failure(state, own)
    backoffs = []
    for agent, backoff in _usable_agents(state).items():
        if backoff is None or backoff.retry_at <= state.budget.now:
            return _turn(state, agent)
        backoffs.append(backoff)
    return run_waits_or_ends(state, "the agent", min(backoffs, key=lambda each: each.retry_at))


def _retry_after_instant_failure(state: State, backoff: Backoff) -> TakeTurn | Wait:
    """Try the same agent again. This is no limit, so a wait past --max-wait is left out."""
    wait = backoff.retry_at - state.budget.now
    if 0 < wait <= state.settings.max_wait - state.budget.waited:
        return Wait(backoff.retry_at, f"the agent failed at once: {backoff.fault.message}")
    return _turn(state, _own_agent(state))


def _turn(state: State, agent: int) -> TakeTurn:
    task = next((task.id for task in state.policy.ready_tasks()), None)
    return TakeTurn(agent, task, state.policy.wants_fresh_context())


def _own_agent(state: State) -> int:
    return state.hired.agent if state.hired else 0


def _usable_agents(state: State) -> dict[int, Backoff | None]:
    """Return the agent and its fallbacks, without those that waiting will not bring back."""
    usable = {}
    for agent in (_own_agent(state), *range(1, 1 + len(state.settings.fallback))):
        backoff = state.memory.agent_backoffs.get(agent)
        if backoff is None or _is_worth_waiting(backoff):
            usable[agent] = backoff
    return usable


def _is_worth_waiting(backoff: Backoff) -> bool:
    kind = backoff.fault.kind
    return kind == "limit" or (kind == "transient" and backoff.streak < TRANSIENT_TRIES)
