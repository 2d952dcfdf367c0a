"""Goes into a mutated Python file. It keeps to Python 3.6, and to what tests do not replace."""

import copy
import numbers
import posix
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = "SWITCH"
MOST_FAULTS = 100000  # a loop that a fault keeps going then ends
DEPTH = 4
LETTERS = "abcdefghijklmnopqrstuvwxyza", "ABCDEFGHIJKLMNOPQRSTUVWXYZA", "01234567891"
NEXT = {ord(row[at]): row[at + 1] for row in LETTERS for at in range(len(row) - 1)}


class Mutant:
    """Makes the faults, if the switch exists."""

    def __init__(self) -> None:
        self.marks = {}  # type: dict[str, bool]
        self.faults = 0
        self.mark("loaded")

    def mark(self, name: str) -> bool:
        """Leave a mark, and return whether that was possible."""
        if name not in self.marks:
            try:
                posix.close(posix.open(FOLDER + "/" + name, posix.O_WRONLY | posix.O_CREAT, 0o600))
                self.marks[name] = True
            except OSError:
                self.marks[name] = False
        return self.marks[name]

    def acts(self) -> bool:
        self.faults += 1
        if self.faults > MOST_FAULTS:
            self.mark("spent")
            return False
        return self.mark("entered") and self.mark("reached")

    def skips(self) -> bool:
        return self.acts() and self.mark("changed")

    def wrong(self, value: "Any") -> "Any":
        if not self.acts() or value is None:
            return value
        self.mark("changed")
        other = unlike(value, DEPTH)
        return None if other is value else other


def unlike(value: "Any", depth: int) -> "Any":
    """Return another value of the same type and shape, or the same object if none is known."""
    kind = type(value)
    if kind is bool:
        return not value
    if kind is str:
        return unlike_text(value)
    if kind is bytes:
        return unlike_text(value.decode("latin-1")).encode("latin-1")
    if kind is float:
        return value + abs(value) + 1 if abs(value) < 1e300 else 1.0
    if issubclass(kind, numbers.Number):
        return value + 1
    if not depth:
        return value
    if kind in (list, set, frozenset):
        members = [unlike(each, depth - 1) for each in value]
        return kind(members + (members[-1:] if members and kind is list else [None]))
    if issubclass(kind, tuple):
        members = [unlike(each, depth - 1) for each in value]
        if all(new is old for new, old in zip(members, value)):  # noqa: B905 (Python 3.10)
            return value
        return getattr(kind, "_make", tuple)(members)
    if kind is dict:
        entries = {key: unlike(each, depth - 1) for key, each in value.items()}
        if all(entries[key] is value[key] for key in value):
            return {} if value else {None: None}
        return entries
    return unlike_record(value, depth) if hasattr(kind, "__dataclass_fields__") else value


def unlike_record(record: "Any", depth: int) -> "Any":
    other = record
    for name in record.__dataclass_fields__:
        old = getattr(record, name, None)
        new = unlike(old, depth - 1)
        if new is not old:
            other = copy.copy(other)
            object.__setattr__(other, name, new)
    return other


def unlike_text(text: str) -> str:
    """Change every letter and digit, but keep the folder of a path and the host of a URL."""
    start = re.match(r"(?:\w+://[^/\s]*)?(?:\S*/(?=[^/\s]*$))?", text)
    kept = start.end() if start else 0
    return text[:kept] + text[kept:].translate(NEXT) + ("/x" if "://" in text[:kept] else "x")
