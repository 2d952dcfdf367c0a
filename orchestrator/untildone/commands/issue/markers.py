"""The hidden first line by which untildone knows its own comments, on any machine."""

import contextlib
import hashlib
import re

import msgspec

from untildone.contract.model import Record

_LINE = re.compile(r"<!-- untildone (\{.*\}) -->")


class Marker(Record, frozen=True, omit_defaults=True):
    """What one of our comments is."""

    key: str  # a digest: no two comments on an issue have the same
    asks: str = ""  # of a question: the digest of the keys that the work was for
    # Those that a reply may approve: each key, and its content's digest.
    findings: dict[str, str] = msgspec.field(default_factory=dict)

    def line(self) -> str:
        return f"<!-- untildone {msgspec.json.encode(self).decode()} -->"


def marker_in(body: str) -> Marker | None:
    """Return the marker that a text starts with. A quote of our comment has none."""
    if found := _LINE.match(body):
        with contextlib.suppress(msgspec.DecodeError):
            return msgspec.json.decode(found[1], type=Marker)
    return None


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
