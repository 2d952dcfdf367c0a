"""What all workers know about one issue. It is kept on the remote, as JSON.

Every release must read the records of earlier ones: add fields with defaults, and rename none.
Raise `FORMAT` when an older release would misread a record, since that makes it refuse.
"""

import msgspec

from untildone.contract.model import Record
from untildone.core.parts.budget import Spend
from untildone.errors import Invalid
from untildone.store.codec import encode

FORMAT = 1


class Holder(Record, frozen=True):
    """The worker that has claimed an issue."""

    id: str
    expires: float  # on the forge's clock


class Attempt(Record, frozen=True):
    """Work that was begun, and that no ending of its own has closed yet."""

    keys: tuple[str, ...]  # of what it is to answer
    tip: str  # the record's tip when it began


class IssueRecord(Record, frozen=True):
    """The claim on an issue, and what has been spent on it and answered."""

    format: int = FORMAT
    holder: Holder | None = None
    spend: Spend = Spend()  # by all workers, ever
    granted_turns: int = 0  # the turns spent when the last attempt began
    rounds: int = 0  # on the pull request, since the count last started
    answered: tuple[str, ...] = ()  # the keys of labellings, comments, reviews and CI failures
    unresolved: tuple[str, ...] = ()  # those that work was tried on, and fell short
    attempt: Attempt | None = None
    is_proved: bool = False  # proved work has been published
    tip: str = ""  # the commit that we last pushed
    accepted: str = ""  # the digest of the issue's text that was last worked on
    pull_request: int | None = None
    past_pull_request: int = 0  # the last one that ended before the issue was started afresh
    read_until: float = 0  # what people did up to this time, on the forge's clock, needs no work
    outcome: str = ""  # of the last work; "" while it is under way, and after a crash
    reason: str = ""


class _Version(Record, frozen=True):
    format: int


def to_text(record: IssueRecord) -> str:
    return encode(record).decode()


def from_text(text: str, ref: str) -> IssueRecord:
    """Return the record that the remote's `ref` holds, or raise `Invalid`."""
    try:
        if msgspec.json.decode(text, type=_Version).format > FORMAT:
            raise Invalid(f"A newer untildone wrote {ref} on the remote.", "Upgrade untildone.")
        return msgspec.json.decode(text, type=IssueRecord)
    except msgspec.DecodeError as error:
        raise Invalid(
            f"The remote's {ref} holds no record of untildone's: {error}.",
            f"`git push origin :{ref}` deletes it, and so forgets what was spent and answered.",
        ) from None
