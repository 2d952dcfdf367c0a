"""When to try a model again after it failed."""

from untildone.contract.model import Record
from untildone.core.replies import Fault

_FIRST_RETRY_SECONDS = 2.0
_FIRST_RETRY_OF_UNDATED_LIMIT_SECONDS = 60.0
_LONGEST_RETRY_SECONDS = 1800.0


class Backoff(Record, frozen=True):
    fault: Fault
    streak: int  # limits in a row, or other failures in a row
    retry_at: float


def backoff_after(earlier: Backoff | None, fault: Fault, now: float) -> Backoff:
    streak = (
        earlier.streak + 1
        if earlier and (earlier.fault.kind == "limit") == (fault.kind == "limit")
        else 1
    )
    if not fault.passes_with_time:
        return Backoff(fault, streak, now)
    undated = fault.kind == "limit" and fault.resets_at is None
    first = _FIRST_RETRY_OF_UNDATED_LIMIT_SECONDS if undated else _FIRST_RETRY_SECONDS
    jitter = 0.75 + (now * 1000 % 1000) / 2000  # the clock's milliseconds keep a replay exact
    backoff = min(first * 2 ** min(streak - 1, 16), _LONGEST_RETRY_SECONDS) * jitter
    # A reset time that has just passed means a short retry.
    return Backoff(fault, streak, max(now + backoff, (fault.resets_at or 0) + 1))
