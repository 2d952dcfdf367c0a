"""How much of each budget is used."""

from collections.abc import Iterator
from typing import NamedTuple

from untildone.core.phrases import format_duration, money
from untildone.core.state import State


class BudgetUse(NamedTuple):
    """One budget, ready to show."""

    name: str
    used: str  # `3/20`
    share: float | None  # None where there is no cap


def budget_uses(state: State, now: float) -> Iterator[BudgetUse]:
    """Yield the use of each budget. A working run's time counts up to `now`."""
    spend, caps = state.budget.spend, state.caps
    yield BudgetUse("turns", f"{spend.turns:,}/{caps.turns:,}", spend.turns / caps.turns)

    seconds = spend.seconds
    if not state.lifecycle.ending and not state.budget.wait:
        seconds += max(0, now - state.budget.now)
    used = f"{format_duration(int(seconds))}/{format_duration(caps.seconds)}"
    yield BudgetUse("time", used, seconds / caps.seconds)

    cost = spend.usage.cost
    used = "?" if cost is None else f"~{money(cost)}"
    if caps.cost:
        yield BudgetUse("cost", f"{used}/{money(caps.cost)}", (cost or 0) / caps.cost)
    elif cost:
        yield BudgetUse("cost", used, None)

    tokens = spend.usage.tokens
    if caps.tokens:
        yield BudgetUse("tokens", f"{tokens:,}/{caps.tokens:,}", tokens / caps.tokens)
    elif tokens:
        yield BudgetUse("tokens", f"{tokens:,}", None)
