"""Between an allowance, which counts from now, and a run's caps, which count from its start."""

from msgspec.structs import replace

from untildone.commands.issue.owed import Allowance
from untildone.contract.model import Settings
from untildone.contract.values import camel_case
from untildone.core.parts.budget import Budget
from untildone.core.state import State
from untildone.store.runs import Run

_CAPS = ("max_turns", "max_time", "max_wait", "max_cost", "max_tokens")


def within(settings: Settings, allowance: Allowance | None, budget: Budget | None) -> Settings:
    """Return settings whose caps leave the allowance, beyond what `budget` has used of them."""
    if allowance is None:
        return settings
    budget = budget or Budget(0.0)
    now, then = budget.spend, budget.granted_at
    used = now.usage.beyond(then.usage)
    return replace(
        settings,
        own_caps=settings.own_caps or {name: getattr(settings, name) for name in _CAPS},
        max_turns=now.turns - then.turns + allowance.turns,
        max_time=now.seconds - then.seconds + allowance.seconds,
        max_wait=allowance.wait,
        max_cost=None if allowance.cost is None else (used.cost or 0) + allowance.cost,
        max_tokens=None if allowance.tokens is None else used.tokens + allowance.tokens,
    )


def with_own_caps(state: State) -> Settings:
    """Return a run's settings for `resume`, which grants the user's budget and not an allowance."""
    caps = state.settings.own_caps.items()
    own = {name: cap for name, cap in caps if camel_case(name) not in state.revisions.settings}
    return replace(state.settings, own_caps={}, **own)


def what_is_left(run: Run) -> Allowance:
    """Return the rest of a run's budget, for a run that takes its place."""
    state = run.state
    caps, spend = state.caps, state.budget.spend
    return Allowance(
        turns=0 if state.budget.overspent(state.settings) else max(0, caps.turns - spend.turns),
        seconds=max(0.0, caps.seconds - spend.seconds),
        wait=max(0.0, state.settings.max_wait - state.budget.waited),
        cost=caps.cost and max(1e-6, caps.cost - (spend.usage.cost or 0)),
        tokens=caps.tokens and max(1, caps.tokens - spend.usage.tokens),
    )
