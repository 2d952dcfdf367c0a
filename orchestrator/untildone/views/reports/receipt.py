"""The format of a done run's receipt: what was proved, on which tree, by which commands."""

import msgspec

from untildone.contract.model import Record, Service
from untildone.core.accepted_edits import AcceptedEdit
from untildone.core.parts.revisions import Revision
from untildone.core.replies import Verdict
from untildone.store.codec import encode
from untildone.views import sanitize

FORMAT = 1


class ReceiptCheck(Record, frozen=True):
    """A check that passed. The hidden check has neither a command nor facts here."""

    id: str
    text: str = ""
    command: str | None = None
    facts: dict[str, str] = msgspec.field(default_factory=dict)  # as in a criterion
    exit_code: int | None = None


class ReceiptJudge(Record, frozen=True):
    """The run's judge and what it decided."""

    name: str
    verdict: Verdict | None = None  # None if it had nothing to decide


class Receipt(Record, frozen=True, kw_only=True):
    """The content of `receipt.json`."""

    receipt: int  # the format
    untildone: str = ""
    run: str = ""
    proved_at: str = ""
    goal: str = ""
    accepted_edits: tuple[AcceptedEdit, ...] = ()
    contract_hash: str  # of the last revision
    revisions: tuple[Revision, ...] = ()
    tree_hash: str  # a git tree id, without the two kinds of file below
    written_by_checks: tuple[str, ...] = ()
    # The user's own untracked files, which no clone has, and their blob ids.
    untracked: dict[str, str] = msgspec.field(default_factory=dict)
    subdir: str = ""
    confirm: int = 1
    known_failures: tuple[str, ...] = ()  # the ids of the tests that failed and were excused
    services: tuple[Service, ...] = ()
    commands: tuple[ReceiptCheck, ...]
    judge: ReceiptJudge | None = None

    def to_json(self) -> str:
        """Return the indented JSON document."""
        return sanitize.escape_json(msgspec.json.format(encode(self)).decode()) + "\n"
