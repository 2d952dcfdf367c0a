"""Failures that are not our bug. Each names its cause and the remedy."""


class Refusal(Exception):
    """The base of these failures. `outcome` is the ending that one leads to."""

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


class WriteFailed(StorageError):
    """The operating system refused a write to a work tree."""


class WriteConflict(Refusal):
    """A write to a work tree would destroy what no checkpoint holds, so nothing was written."""

    outcome = "blocked"

    def __init__(self, folder: object, reasons: dict[str, str]) -> None:
        """`reasons` says what stands in the way, for each path from `folder`."""
        self.reasons = reasons
        self.obstacles = "; ".join(f"{path} {why}" for path, why in list(reasons.items())[:5])
        if len(reasons) > 5:
            self.obstacles += f"; and {len(reasons) - 5:,} more"
        super().__init__(
            f"Nothing was written in {folder}, because {self.obstacles}.",
            "Move away what is in the way, then run the same command again.",
        )
