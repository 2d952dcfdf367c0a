"""Reading a run from its beginning, and following it from another process."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator

from untildone.contract.model import Contract
from untildone.core.events import Event
from untildone.core.state import initial_state
from untildone.store.codec import encode
from untildone.store.folders import RunFolder
from untildone.store.journal import Journal
from untildone.store.runs import Run

_POLL_SECONDS = 0.2


def open_at_start(folder: RunFolder) -> Run:
    """Return the run as it began, so that `catch_up` yields all of its later events."""
    started = Run.open(folder).state.start  # this refuses a journal that is damaged or too new
    return Run(folder, initial_state(started), len(_first_line(folder)))


def follow(run: Run, on_idle: Callable[[], None] = lambda: None) -> Iterator[Event]:
    """Yield each new event, and apply it to `run.state`, until the supervisor exits."""
    while True:
        is_live = run.folder.is_live()  # before reading, so that the last events are not missed
        yield from run.catch_up()
        if not is_live:
            return
        on_idle()
        time.sleep(_POLL_SECONDS)


def contract_hash(run: Run) -> str:
    """Hash the contract as it was stored, so that fields added later do not change the hash."""
    return run.state.revisions.contract_hash or _hash(
        json.loads(_first_line(run.folder))["contract"]
    )


def hash_of_contract(contract: Contract) -> str:
    """Hash a contract that is about to be stored."""
    return _hash(json.loads(encode(contract)))


def _hash(stored: object) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def _first_line(folder: RunFolder) -> bytes:
    return next(Journal(folder.journal).read())
