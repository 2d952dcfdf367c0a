"""What a run has spent, and how much it may spend."""

from msgspec.structs import replace

from untildone.contract.model import Record, Settings
from untildone.core.events import Opened, WaitStarted
from untildone.core.phrases import count, format_duration, money
from untildone.core.replies import Usage

SHORTEST_GRACE_SECONDS = 30.0
LONGEST_GRACE_SECONDS = 600.0


class Spend(Record, frozen=True):
    """Turns, time, cost and tokens used so far."""

    turns: int = 0
    seconds: float = 0.0  # without backoff, and without the time between starts
    usage: Usage = Usage()


class Caps(Record, frozen=True):
    """The totals at which the run stops."""

    turns: int
    seconds: float
    cost: float | None
    tokens: int | None


class Budget(Record, frozen=True):
    """The run's clock and spending. All workers draw on the same one."""

    now: float  # the time of the last event
    spend: Spend = Spend()
    granted_at: Spend = Spend()  # the spend when the budget was last renewed
    turn_cap: int | None = None  # set by `untildone budget`
    calls: int = 0  # of an agent, including those that cost no turn
    wait: WaitStarted | None = None  # the backoff under way
    waited: float = 0.0  # since the last start
    seconds_at_start: float = 0.0  # the time spent before the last start
    ran_out: bool = False  # in this start, a step was cut short for time

    def caps(self, settings: Settings) -> Caps:
        base = self.granted_at
        return Caps(
            turns=self.turn_cap or base.turns + settings.max_turns,
            seconds=base.seconds + settings.max_time,
            cost=settings.max_cost and (base.usage.cost or 0) + settings.max_cost,
            tokens=settings.max_tokens and base.usage.tokens + settings.max_tokens,
        )

    def used_up(self, settings: Settings) -> str | None:
        """Return which budget is used up, in words, or None if another turn may start."""
        caps = self.caps(settings)
        if self.spend.turns >= caps.turns:
            return f"its budget of {count(caps.turns, 'turn')}"
        if self.spend.seconds >= caps.seconds:
            return f"its time budget of {format_duration(caps.seconds)}"
        return self.overspent(settings)

    def overspent(self, settings: Settings) -> str | None:
        """Return the same for cost and tokens alone, which also cut a running turn short."""
        caps, usage = self.caps(settings), self.spend.usage
        cost = usage.cost or 0
        if caps.cost and cost >= caps.cost:
            return f"its cost budget of {money(caps.cost)} (an estimated {money(cost)} spent)"
        if caps.tokens and usage.tokens >= caps.tokens:
            return f"its budget of {caps.tokens:,} tokens ({usage.tokens:,} spent)"
        return None

    def is_past_grace(self, settings: Settings, now: float) -> bool:
        """Whether checks and judges must end too. Each start gets the grace, to run its gate."""
        deadline = max(self.caps(settings).seconds, self.seconds_at_start)
        return self.spend.seconds + now - self.now > deadline + grace_seconds(settings)

    def advanced_to(self, now: float, is_running: bool) -> "Budget":
        """Move the clock, and charge the time to the wait or to the work."""
        elapsed = max(0.0, now - self.now)
        if not is_running:
            return replace(self, now=now)
        if self.wait:
            return replace(self, now=now, waited=self.waited + elapsed)
        spend = replace(self.spend, seconds=self.spend.seconds + elapsed)
        return replace(self, now=now, spend=spend)

    def opened(self, event: Opened, old: Settings) -> "Budget":
        """Renew the budget if a person resumed the run."""
        cap = self.turn_cap
        is_used_up = cap is not None and cap <= self.spend.turns
        if (event.resumed and is_used_up) or old.max_turns != event.settings.max_turns:
            cap = None
        granted_at = self.spend if event.resumed else self.granted_at
        return Budget(
            now=self.now,
            spend=self.spend,
            granted_at=granted_at,
            turn_cap=cap,
            calls=self.calls,
            seconds_at_start=self.spend.seconds,
        )

    def revised(self, old: Settings, new: Settings) -> "Budget":
        """Let an amended number of turns replace one that `untildone budget` has set."""
        return self if old.max_turns == new.max_turns else replace(self, turn_cap=None)

    def out_of_time(self) -> "Budget":
        return replace(self, ran_out=True)

    def turn_started(self) -> "Budget":
        spend = replace(self.spend, turns=self.spend.turns + 1)
        return replace(self, spend=spend, calls=self.calls + 1)

    def turn_refunded(self) -> "Budget":
        return replace(self, spend=replace(self.spend, turns=self.spend.turns - 1))

    def charged(self, usage: Usage) -> "Budget":
        return replace(self, spend=replace(self.spend, usage=self.spend.usage + usage))

    def capped_at(self, turns: int) -> "Budget":
        return replace(self, turn_cap=turns)

    def waiting(self, wait: WaitStarted | None) -> "Budget":
        return replace(self, wait=wait)


def grace_seconds(settings: Settings) -> float:
    """Return how long checks and judges may continue after `--max-time`: a tenth, within limits."""
    return min(max(settings.max_time / 10, SHORTEST_GRACE_SECONDS), LONGEST_GRACE_SECONDS)
