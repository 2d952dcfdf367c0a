"""Claims on issues, which let many machines share a queue with no server but the forge.

The ref `refs/untildone/claims/N` on the remote points at a commit whose message is issue N's
record. It only ever moves by a push that names the commit that it replaces, so of two workers that
read the same record, one can change it. Pushing takes write access, so the record can be trusted.
"""

import contextlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from untildone.core.events import Event
from untildone.core.parts.budget import Spend
from untildone.core.state import State
from untildone.errors import Busy, Invalid, Refusal
from untildone.store import issue_record
from untildone.store.issue_record import Holder, IssueRecord
from untildone.store.locks import is_locked, try_lock
from untildone.system.git_remote import Move, Remote

# Without `claims/`, git would take the name of the branch `untildone/issue-N` to mean this ref.
_PREFIX = "refs/untildone/claims/"
_LEASE_VARIABLE = "UNTILDONE_CLAIM_SECONDS"
_DEFAULT_LEASE_SECONDS = 300

Observe = Callable[[Event, State], None]


class ClaimLost(Busy):
    """Another worker may have the issue now, so this one must publish nothing."""

    def __init__(self, number: int) -> None:
        super().__init__(
            f"The claim on issue #{number} expired or was taken, so nothing more is published.",
            "Run the same command again: it continues, unless another worker has.",
        )


class Stored(NamedTuple):
    """An issue's record as it was read. With no commit, the issue has never been claimed."""

    commit: str = ""
    text: str = ""
    ref: str = ""

    @property
    def record(self) -> IssueRecord:
        """The record. Raises `Invalid` if it cannot be read."""
        return issue_record.from_text(self.text, self.ref) if self.commit else IssueRecord()


class Claims:
    """The records of one repository. `now` gives the forge's time."""

    def __init__(self, remote: Remote, now: Callable[[], float]) -> None:
        self.remote = remote
        self.now = now
        self.lease_seconds = _lease_seconds()

    def read(self, number: int) -> Stored:
        # A pattern, as git refuses to fetch a plain ref that does not exist.
        return self._read(f"refs/untildone/*/{number}").get(number, Stored())

    def read_all(self) -> dict[int, Stored]:
        """Return the record of each issue that has one, in one fetch."""
        return self._read(f"{_PREFIX}*")

    def is_held(self, record: IssueRecord) -> bool:
        """Whether a worker has the issue, and may be alive."""
        holder = record.holder
        return holder is not None and holder.expires > self.now() and not _has_died_here(holder)

    @contextlib.contextmanager
    def take(self, number: int, seen: Stored, **changes: Any) -> Iterator["Claim"]:
        """Hold an issue within the block, and change these fields of its record.

        Raise `Busy` if it is held, or if its record is no longer the one that was `seen`.
        """
        earlier = seen.record.holder
        if earlier and self.is_held(seen.record):
            raise _taken(number, earlier.expires - self.now())
        holder_id = os.urandom(8).hex()
        with try_lock(_lock_of(holder_id)):
            claim = Claim(self, number, holder_id, seen)
            try:
                claim.begin(changes)
                if earlier and _has_died_here(earlier):
                    _lock_of(earlier.id).unlink(missing_ok=True)
                yield claim
            finally:
                if claim.release():  # otherwise the file tells the next worker not to wait
                    _lock_of(holder_id).unlink(missing_ok=True)

    def _read(self, pattern: str) -> dict[int, Stored]:
        with self.remote.scratch() as scratch:
            notes = scratch.notes(pattern)
        return {
            int(ref.removeprefix(_PREFIX)): Stored(note.commit, note.text, ref)
            for ref, note in notes.items()
            if re.fullmatch(rf"{_PREFIX}[1-9][0-9]{{0,17}}", ref)
        }


class Claim:
    """One worker's hold on an issue. A thread renews it, and stores the spend as it grows."""

    def __init__(self, claims: Claims, number: int, holder_id: str, seen: Stored) -> None:
        self.number = number
        self.on_lost: Callable[[], None] = lambda: None  # called once, from any thread
        self.is_lost = False
        self._claims = claims
        self._ref = f"{_PREFIX}{number}"
        self._holder_id = holder_id
        self._commit, self._stored = seen.commit, seen.record
        self._spend = self._stored.spend
        self._stored_at = 0.0
        self._last_changes: dict[str, Any] = {}
        self._storing = threading.Lock()
        self._charging = threading.Lock()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    @property
    def record(self) -> IssueRecord:
        """The record, with the spend so far."""
        return replace(self._stored, spend=self._spend)

    def begin(self, changes: dict[str, Any]) -> None:
        """Make the claim, or raise `Busy` if another worker was first."""
        try:
            self._store(changes)
        except ClaimLost:
            raise _taken(self.number, self._claims.lease_seconds) from None
        self._renewer.start()

    def save(self, **changes: Any) -> None:
        """Renew the claim and change these fields of the record, or raise `ClaimLost`."""
        self._store(changes)

    def confirm(self) -> None:
        """Raise `ClaimLost` unless the claim will last a while yet, as it may not after a sleep."""
        holder, claims = self._stored.holder, self._claims
        if self.is_lost or not holder or holder.expires - claims.now() < claims.lease_seconds / 2:
            self.save()

    def push(self, move: Move, **changes: Any) -> bool:
        """Move a branch, and record its tip and these fields, all in one atomic push.

        Return False if someone else has moved the branch. Raises `ClaimLost`.
        """
        return self._store({"tip": move.commit, **changes}, move)

    def charge(self, more: Spend) -> None:
        """Add to the issue's spend. It is stored with the next renewal."""
        with self._charging:
            self._spend = total_spend(self._spend, more)

    def watching(self, observe: Observe) -> Observe:
        """Return an observer's callback that also charges what the runs that it sees spend."""
        totals: dict[str, Spend] = {}

        def charge_and_observe(event: Event, state: State) -> None:
            now = state.budget.spend
            before = totals.get(state.start.run, now)  # earlier starts were charged in their time
            totals[state.start.run] = now
            self.charge(spent_since(before, now))
            observe(event, state)

        return charge_and_observe

    def leave(self, **changes: Any) -> None:
        """Have these fields of the record changed by the push that releases the claim."""
        self._last_changes |= changes

    def release(self) -> bool:
        """Give the issue up. Return False if the remote may still name us as its holder."""
        self._released.set()
        if not self._renewer.ident:  # it was never made
            return True
        self._renewer.join()
        with contextlib.suppress(Refusal):  # the claim then expires
            return self._store({**self._last_changes, "holder": None})
        return self.is_lost

    def _store(self, changes: dict[str, Any], *moves: Move) -> bool:
        with self._storing:
            while not self.is_lost:
                holder = Holder(self._holder_id, self._claims.now() + self._claims.lease_seconds)
                record = replace(self.record, **{"holder": holder, **changes})
                with self._claims.remote.scratch(borrows="read" if moves else None) as scratch:
                    commit = scratch.write_note(issue_record.to_text(record))
                    if scratch.push([Move(self._ref, commit, self._commit), *moves]):
                        self._commit, self._stored = commit, record
                        self._stored_at = time.monotonic()
                        return True
                found = self._claims.read(self.number)
                if moves and found.commit == self._commit:
                    return False
                if found.record.holder and found.record.holder.id == self._holder_id:
                    # An earlier push that seemed to fail did happen.
                    self._commit, self._stored = found.commit, found.record
                else:
                    self._lose()
        raise ClaimLost(self.number)

    def _keep_renewing(self) -> None:
        lease = self._claims.lease_seconds
        while not self._released.wait(lease / 30) and not self.is_lost:
            stored, spend = self._stored.spend, self._spend
            has_spent = (stored.turns, stored.usage) != (spend.turns, spend.usage)
            if time.monotonic() - self._stored_at >= (lease / 10 if has_spent else lease / 3):
                with contextlib.suppress(Refusal):  # tried again until the claim expires
                    self.save()
            holder = self._stored.holder
            if holder and holder.expires <= self._claims.now():
                self._lose()

    def _lose(self) -> None:
        if not self.is_lost:
            self.is_lost = True
            self.on_lost()


def total_spend(one: Spend, other: Spend) -> Spend:
    return Spend(one.turns + other.turns, one.seconds + other.seconds, one.usage + other.usage)


def spent_since(before: Spend, now: Spend) -> Spend:
    usage = now.usage.beyond(before.usage)
    return Spend(now.turns - before.turns, now.seconds - before.seconds, usage)


def _taken(number: int, seconds: float) -> Busy:
    return Busy(
        f"Another worker has issue #{number}.",
        f"If it has died, run the same command again in {seconds:.0f} seconds.",
    )


def _lock_of(holder_id: str) -> Path:
    """Return the file that a holder keeps locked. Workers with any state folder can find it."""
    return Path(tempfile.gettempdir(), f"untildone-claim-{holder_id}")


def _has_died_here(holder: Holder) -> bool:
    if not holder.id.isalnum():
        return False
    lock = _lock_of(holder.id)
    return os.access(lock, os.R_OK) and not is_locked(lock)


def _lease_seconds() -> int:
    text = os.environ.get(_LEASE_VARIABLE) or str(_DEFAULT_LEASE_SECONDS)
    if not (text.isdecimal() and len(text) < 6 and int(text) >= 3):
        raise Invalid(
            f"{_LEASE_VARIABLE} is {text[:40]!r}.", "Set it to a number of seconds from 3 to 99999."
        )
    return int(text)
