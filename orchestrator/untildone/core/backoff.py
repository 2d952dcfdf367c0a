"""When to try a model again after it has failed."""

from untildone.contract.model import Record
from untildone.core.replies import Fault, Reply

_FIRST_RETRY_SECONDS = 2.0
_FIRST_RETRY_OF_UNDATED_LIMIT_SECONDS = 60.0
_FIRST_RETRY_OF_UNKNOWN_ERROR_SECONDS = 5.0
_FIRST_RETRY_OF_BARE_EXIT_SECONDS = 1.0  # most often a wrong command, and someone is watching
_LONGEST_RETRY_SECONDS = 1800.0


class Backoff(Record, frozen=True):
    """A model's last failure, and the time of its next try."""

    fault: Fault
    streak: int  # usage limits in a row, or other failures in a row
    retry_at: float

    @property
    def complaint(self) -> str:
        """What to tell the model about its last answer, or "" if the fault was not the answer's."""
        return self.fault.message if self.fault.kind == "other" else ""


def backoff_after(earlier: Backoff | None, fault: Fault, now: float) -> Backoff:
    """Return the backoff after one more failure. The delay doubles with each in a row."""
    is_limit = fault.kind == "limit"
    streak = 1
    if earlier and (earlier.fault.kind == "limit") == is_limit:
        streak = earlier.streak + 1
    if not fault.passes_with_time:
        return Backoff(fault, streak, now)
    is_undated = is_limit and fault.resets_at is None
    first = _FIRST_RETRY_OF_UNDATED_LIMIT_SECONDS if is_undated else _FIRST_RETRY_SECONDS
    # A reset time that has just passed means a short retry.
    return Backoff(fault, streak, max(_retry_at(first, streak, now), (fault.resets_at or 0) + 1))


def backoff_after_instant_failure(reply: Reply, streak: int, now: float) -> Backoff:
    """Return the backoff of an agent that failed at once. An unknown cause may yet pass."""
    if reply.fault is None:
        fault = Fault("other", f"exit {reply.exit_code}")
        return Backoff(fault, streak, _retry_at(_FIRST_RETRY_OF_BARE_EXIT_SECONDS, streak, now))
    first = _FIRST_RETRY_OF_UNKNOWN_ERROR_SECONDS if reply.fault.kind == "other" else 0
    return Backoff(reply.fault, streak, _retry_at(first, streak, now))


def _retry_at(first_delay: float, streak: int, now: float) -> float:
    jitter = 0.75 + (now * 1000 % 1000) / 2000  # from the clock, so that a replay is exact
    return now + min(first_delay * 2.0 ** min(streak - 1, 16), _LONGEST_RETRY_SECONDS) * jitter
