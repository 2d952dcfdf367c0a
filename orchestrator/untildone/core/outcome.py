"""How a run can end."""

from enum import StrEnum


class Outcome(StrEnum):
    """The kind of an ending. Its value and its exit code are public."""

    DONE = "done"
    NOT_DONE = "not_done"
    INVALID = "invalid"
    BUDGET = "budget"
    STALLED = "stalled"
    BLOCKED = "blocked"
    AGENT_ERROR = "agent_error"
    GATE_ERROR = "gate_error"
    PAUSED = "paused"
    STOPPED = "stopped"
    INTERNAL_ERROR = "internal_error"
    BUSY = "busy"
    LIMITED = "limited"
    INTERRUPTED = "interrupted"

    @property
    def exit_code(self) -> int:
        """The exit code. For `interrupted`, add the signal's number."""
        return _EXIT_CODES[self]

    @property
    def needs_an_answer(self) -> bool:
        """Whether the same command ends the same way until the user has done something."""
        return self in (Outcome.STALLED, Outcome.BLOCKED)


_EXIT_CODES = {
    Outcome.DONE: 0,
    Outcome.NOT_DONE: 1,
    Outcome.INVALID: 2,
    Outcome.BUDGET: 3,
    Outcome.STALLED: 4,
    Outcome.BLOCKED: 5,
    Outcome.AGENT_ERROR: 6,
    Outcome.GATE_ERROR: 7,
    Outcome.PAUSED: 8,
    Outcome.STOPPED: 8,
    Outcome.INTERNAL_ERROR: 70,
    Outcome.BUSY: 75,
    Outcome.LIMITED: 75,
    Outcome.INTERRUPTED: 128,
}
