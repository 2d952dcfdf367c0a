"""What became of a run's work on the forge. It is kept beside the journal."""

import contextlib

import msgspec

from untildone.contract.model import Record
from untildone.core.events import Ending
from untildone.store.codec import encode
from untildone.store.folders import RunFolder
from untildone.system.paths import write_atomically

_FILE = "publication.json"


class PullRequestLink(Record, frozen=True):
    """The pull request that a run works for."""

    number: int
    url: str


class Publication(Record, frozen=True):
    """What was pushed and opened, and what kept the last start from doing so."""

    commit: str = ""
    pull_request: PullRequestLink | None = None
    obstacle: Ending | None = None  # it replaces the run's ending in every report


def publication_of(folder: RunFolder) -> Publication:
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((folder.path / _FILE).read_bytes(), type=Publication)
    return Publication()


def note_publication(folder: RunFolder, **changes: object) -> None:
    """Change these fields of the run's record."""
    changed = msgspec.structs.replace(publication_of(folder), **changes)
    write_atomically(folder.path / _FILE, encode(changed))
