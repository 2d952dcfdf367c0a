"""How much of each budget is used."""

from collections.abc import Iterator
from typing import NamedTuple

from untildone.core.phrases import format_duration, money
from untildone.core.state import State


class Budget(NamedTuple):
    name: str
    used: str  # `3/20`
    share: float | None  # None where there is no cap


def budgets(state: State, now: float) -> Iterator[Budget]:
    """The clock is run on from the last event to `now`."""
    spend, caps = state.budget.spend, state.caps
    seconds = spend.seconds + (
        0 if state.lifecycle.ending or state.budget.wait else max(0, now - state.budget.now)
    )
    cost, tokens = spend.usage.cost, spend.usage.tokens
    yield Budget("turns", f"{spend.turns:,}/{caps.turns:,}", spend.turns / caps.turns)
    yield Budget(
        "time",
        f"{format_duration(int(seconds))}/{format_duration(caps.seconds)}",
        seconds / caps.seconds,
    )
    if caps.cost:
        yield Budget(
            "cost",
            f"{'?' if cost is None else '~' + money(cost)}/{money(caps.cost)}",
            (cost or 0) / caps.cost,
        )
    elif cost:
        yield Budget("cost", f"~{money(cost)}", None)
    if caps.tokens:
        yield Budget("tokens", f"{tokens:,}/{caps.tokens:,}", tokens / caps.tokens)
    elif tokens:
        yield Budget("tokens", f"{tokens:,}", None)
