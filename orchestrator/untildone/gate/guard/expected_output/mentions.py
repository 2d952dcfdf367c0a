"""Whether a string in a test or a script names a file."""

import posixpath
import re
from fnmatch import fnmatchcase

from untildone.gate.guard.dependencies import names

_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|\$\w+|%[sdv]")
_LONGEST_PATH = 250


class Mentions:
    """The ways in which a string may name one file: in full, by a pattern, or by its folder."""

    def __init__(self, path: str, is_a_module_of_data: bool = False) -> None:
        self.path = path
        # The name by which it is imported, if it is code that holds nothing but values.
        self.module = posixpath.basename(path).partition(".")[0] if is_a_module_of_data else ""
        self._parts = path.split("/")
        self._name = self._parts[-1]
        # Tests name the folders of the source for many reasons, so there only a full name counts.
        self._is_code = bool(names.CODE.search(path))
        self._folders = [] if self._is_code else self._parts[:-1]
        self._suffix = "" if self._is_code else posixpath.splitext(path)[1]
        # `require` and bundlers find a JSON file without its suffix.
        self._stem = self._name.removesuffix(".json") if self._suffix == ".json" else ""

    @property
    def keys(self) -> set[str]:
        """The `key_of` every string that names the file is one of these."""
        if self._is_code:
            return {self._name}
        return {*self._parts, self._stem, self._suffix, "*"} - {""}

    def may_be_in(self, text: str) -> bool:
        """A quick test, which no text that names the file fails."""
        hints = [self._name, self._stem, self.module, *(self._folders or [self._suffix])]
        return any(hint in text for hint in hints if hint)

    def is_imported_in(self, text: str) -> bool:
        """Whether it is a module of data that the text imports."""
        statement = rf"\b(?:import|from|require)\b.*\b{re.escape(self.module)}\b"
        return bool(self.module and re.search(statement, text))

    def is_required_as(self, module: str) -> bool:
        """Whether it is a JSON file, and this its relative path without the suffix."""
        is_relative = module.startswith(("./", "../"))
        is_its_stem = bool(self._stem) and module.endswith(f"/{self._stem}")
        return is_relative and is_its_stem and _ends_with(self._parts, _parts(f"{module}.json"))

    def is_named_by(self, string: str, text: str = "") -> bool:
        """Whether the string may name the file. `text` is that of the file which holds it."""
        if len(string) > _LONGEST_PATH or "\n" in string:
            return False
        parts = _parts(string)
        while len(parts) > 1 and not parts[0].strip("*"):  # a variable that holds a folder
            parts = parts[1:]
        if not parts:
            return False
        if self.is_required_as(string):
            return True
        if parts[-1] == self._name:
            return _ends_with(self._parts, parts) or _ends_with(parts, self._parts)
        if self._is_code:
            return False
        if len(parts) == 1 and (parts[0] == self._suffix or "*" in parts[0]):
            is_for_its_folder = not self._folders or self._folders[-1] in text
            is_specific = bool(parts[0].strip("*."))
            return is_specific and is_for_its_folder and fnmatchcase(self._name, f"*{parts[0]}")
        above = (self._parts[:depth] for depth in range(1, len(self._parts) + 1))
        return any(_ends_with(each, parts) for each in above)


def key_of(string: str) -> str:
    """Return the last part of a path, or `*` if that is a pattern."""
    last = "".join(_parts(string)[-1:])
    return "*" if "*" in last else last


def _parts(string: str) -> list[str]:
    pattern = _PLACEHOLDER.sub("*", string).removesuffix("?raw")
    return [part for part in pattern.split("/") if part not in ("", ".", "..")]


def _ends_with(parts: list[str], patterns: list[str]) -> bool:
    last = parts[-len(patterns) :]
    return len(last) == len(patterns) and all(map(fnmatchcase, last, patterns))
