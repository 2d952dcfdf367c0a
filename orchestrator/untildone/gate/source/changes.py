"""The lines and functions that a change to one file adds, alters or removes."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from functools import cached_property

from untildone.gate.source import syntax
from untildone.gate.source.functions import Function, SourceFile, read
from untildone.gate.source.syntax import Node

_HUNK_START = re.compile(r"([-+])(\d+)")


@dataclass(frozen=True, eq=False)
class FileChange:
    """Two versions of a file. One that does not exist has no text."""

    before: SourceFile
    after: SourceFile

    @property
    def path(self) -> str:
        return self.after.path

    @property
    def added_lines(self) -> frozenset[int]:
        """The numbers of the new and altered lines in `after`. Indentation is disregarded."""
        return self._lines[1]

    @cached_property
    def added_text(self) -> str:
        """Those lines themselves."""
        lines = self.after.text.split("\n")
        return "\n".join(lines[number - 1] for number in sorted(self.added_lines))

    @property
    def removed_lines(self) -> frozenset[int]:
        """The numbers of the lines in `before` that are gone or altered."""
        return self._lines[0]

    @cached_property
    def added(self) -> tuple[Function, ...]:
        """The functions that only `after` has."""
        return tuple(each for each in self.after.functions if each.name not in self._old)

    @cached_property
    def altered(self) -> tuple[Function, ...]:
        """The functions of `after` that differ in more than layout and comments."""
        pairs = ((self.original_of(each), each) for each in self.after.functions)
        return tuple(
            new
            for old, new in pairs
            if old and old.node.text() != new.node.text() and old.code != new.code
        )

    @cached_property
    def removed(self) -> tuple[Function, ...]:
        """The functions that only `before` has."""
        kept = {each.name for each in self.after.functions}
        return tuple(each for each in self.before.functions if each.name not in kept)

    @property
    def changed(self) -> tuple[Function, ...]:
        """The added and the altered functions, in the order of the text."""
        return tuple(sorted((*self.added, *self.altered), key=lambda each: each.lines.start))

    def original_of(self, function: Function) -> Function | None:
        """Return the earlier version of a function of `after`."""
        return self._old.get(function.name)

    def is_new(self, node: Node) -> bool:
        """Whether a node of `after` has a new or altered line."""
        return not self.added_lines.isdisjoint(syntax.lines_of(node))

    def diff(self, function: Function | None = None) -> str:
        """Return a unified diff of one function of `after`, or of the whole file."""
        old, new = self.before.text, self.after.text
        skipped = {"-": 0, "+": 0}
        if function:
            original = self.original_of(function)
            old, new = _whole_lines(original), _whole_lines(function)
            skipped = {
                "-": original.lines.start - 1 if original else 0,
                "+": function.lines.start - 1,
            }

        def in_the_file(number: re.Match[str]) -> str:
            return f"{number[1]}{int(number[2]) + skipped[number[1]]}"

        names = f"a/{self.path}", f"b/{self.path}"
        lines = unified_diff(old.splitlines(), new.splitlines(), *names, lineterm="")
        numbered = (
            _HUNK_START.sub(in_the_file, each) if each[0] == "@" else each for each in lines
        )
        return "".join(f"{line}\n" for line in numbered)

    @cached_property
    def _old(self) -> dict[str, Function]:
        return {each.name: each for each in self.before.functions}

    @cached_property
    def _lines(self) -> tuple[frozenset[int], frozenset[int]]:
        old, new = (
            [line.strip() for line in each.text.split("\n")] for each in (self.before, self.after)
        )
        removed: set[int] = set()
        added: set[int] = set()
        for verb, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
            if verb != "equal":
                removed.update(range(old_start + 1, old_end + 1))
                added.update(range(start + 1, end + 1))
        return frozenset(removed), frozenset(added)


def compare(path: str, before: str, after: str, is_test: bool = False) -> FileChange | None:
    """Return the change between two texts of a file, or None if it cannot be read."""
    file = read(path, max(before, after, key=len), is_test)
    if file is None:
        return None
    return FileChange(*(SourceFile(path, text, file.language, is_test) for text in (before, after)))


def _whole_lines(function: Function | None) -> str:
    if function is None:
        return ""
    lines = function.lines
    return "\n".join(function.file.text.split("\n")[lines.start - 1 : lines.stop - 1])
