"""The one budget of a pass, and each job's share of it."""

from collections.abc import Iterable

from untildone.commands.issue.owed import Allowance
from untildone.contract.model import Settings
from untildone.core.phrases import format_duration, money
from untildone.core.replies import Usage

_LEAST_COST = 1e-6  # less is a rounding error


class PassBudget:
    """Cost and tokens are reserved before a job starts, so jobs together get no more than all."""

    def __init__(self, settings: Settings) -> None:
        self.spent = Usage()  # by the jobs that have ended
        self._settings = settings
        self._worked = 0.0
        self._waited = 0.0

    def pass_time(self, seconds: float, are_waiting: Iterable[bool]) -> None:
        """Charge time once, however many jobs spent it. `are_waiting` has an item for each."""
        states = set(are_waiting)
        if True in states:
            self._waited += seconds
        if states != {True}:
            self._worked += seconds

    @property
    def has_waited_too_long(self) -> bool:
        return self._waited > self._settings.max_wait + 1  # a job's own wait may end just then

    def used_up(self) -> str:
        """Return which budget is used up, in words, or ""."""
        settings = self._settings
        if self._worked >= settings.max_time:
            return f"its time budget of {format_duration(settings.max_time)}"
        if settings.max_cost and (self.spent.cost or 0) + _LEAST_COST >= settings.max_cost:
            return f"its cost budget of {money(settings.max_cost)}"
        if settings.max_tokens and self.spent.tokens >= settings.max_tokens:
            return f"its budget of {settings.max_tokens:,} tokens"
        return ""

    def share(self, running: Iterable[tuple[Allowance, Usage]], starting: int) -> Allowance | None:
        """Return the share of one of `starting` jobs, or None if nothing is free.

        `running` has the share of each job under way, and what it has spent.
        """
        settings = self._settings
        cost = (settings.max_cost or 0) - (self.spent.cost or 0)
        tokens = (settings.max_tokens or 0) - self.spent.tokens
        for share, spent in running:
            cost -= max(share.cost or 0, spent.cost or 0)
            tokens -= max(share.tokens or 0, spent.tokens)
        is_reserved = (settings.max_cost and cost < _LEAST_COST) or (
            settings.max_tokens and tokens < 1
        )
        if is_reserved or self.used_up():
            return None
        return Allowance(
            turns=settings.max_turns,
            seconds=settings.max_time - self._worked,
            wait=max(0.0, settings.max_wait - self._waited),
            cost=cost / starting if settings.max_cost else None,
            tokens=max(1, tokens // starting) if settings.max_tokens else None,
        )
