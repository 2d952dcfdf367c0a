"""Failures that are not our bug. Each names its cause and the remedy."""


class Refusal(Exception):
    outcome = "invalid"

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class Invalid(Refusal):
    """Bad usage or a bad contract: nothing was started."""


class Busy(Refusal):
    """A live run holds the tree."""

    outcome = "busy"


class AgentMissing(Refusal):
    """The agent's program cannot be started."""

    outcome = "agent_error"


class StorageError(Refusal):
    """The state folder or a checkpoint could not be read or written."""

    outcome = "internal_error"
