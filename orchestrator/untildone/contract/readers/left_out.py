"""The parts of a file that are read and not used."""

from untildone.contract.values import line_of
from untildone.system.text import one_line

_SHOWN_CHARACTERS = 70


class LeftOut:
    """Collects those parts, so that each can be named to the user."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}  # by description
        self._keys: set[str] = set()

    def add(self, line: int, what: str, why: str = "") -> None:
        """Name a part of the file. `line` is 0 if it has none."""
        place = f"line {line}: " if line else ""
        reason = f" ({why})" if why else ""
        self._lines[f"{place}{one_line(what, _SHOWN_CHARACTERS)}{reason}"] = line

    def add_key(self, name: str) -> None:
        """Name a key that many records may have, where it first stands."""
        if name not in self._keys:
            self._keys.add(name)
            self.add(line_of(name), name)

    def descriptions(self) -> list[str]:
        """Return a line of text for each part, in the order of the file."""
        return sorted(self._lines, key=self._lines.__getitem__)
