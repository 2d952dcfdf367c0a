"""What the rules that only read are given, and what they give back. Pure."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function, SourceFile
from untildone.gate.source.syntax import Node
from untildone.gate.strict.examples import Example, Suite
from untildone.system.text import one_line

# A goal or a test with such a word says what the fallback is.
ABOUT_A_FALLBACK = re.compile(r"(?i)default|fall_?s?_? ?back|missing|unknown|invalid|absent|unset")
_GENERATED = re.compile(
    r"(?i)@generated|\bgenerated\b.*\bdo not edit|\bauto-?generated (?:by|file)"
)
_VENDORED = re.compile(r"(?:^|/)(?:_?vendor|third_party|dist)/|\.min\.js$")
_FOR_DEVELOPERS = re.compile(
    r"(?:^|/)(?:(?:_?examples?|docs?|bench(?:es|marks?)?|fuzz(?:er)?|\.\w+)/"
    r"|(?:setup|noxfile)\.py$|build\.rs$|fuzz\.go$|[^/]*\.(?:config|bench|stories)\.\w+$)"
)


@dataclass
class Change:
    """The changed files, with the tests and the words of the contract."""

    files: tuple[FileChange, ...]
    goal: str  # all that the user has written about the job
    read_tests: Callable[[], Mapping[str, str]]  # the text of each test and fixture, by path

    @cached_property
    def suite(self) -> Suite:
        inline = [each.after for each in self.source if each.after.inline_tests]
        return Suite(self.read_tests(), inline)

    @property
    def source(self) -> list[FileChange]:
        return [each for each in self.files if not each.after.is_test]

    def functions(self) -> Iterator[tuple[FileChange, Function]]:
        """Yield the added and the altered functions that are no tests."""
        for file in self.source:
            yield from ((file, each) for each in file.changed if not each.is_test)

    def new_nodes(self) -> Iterator[tuple[FileChange, Node]]:
        """Yield the nodes of the source that hold a new line, apart from tests."""
        return iter(self._new_nodes)

    def examples_of(self, function: Function) -> list[Example]:
        """Return the examples that call the function by its name."""
        return self.suite.calling(frozenset([function.short_name]))

    def examples_reaching(self, file: FileChange, node: Node) -> list[Example]:
        """Return the examples that call a function of the file from which the node is reached."""
        return self.suite.calling(_callers(file.after, file.after.function_around(node)))

    def goal_names(self, word: str) -> bool:
        return has_word(self.goal, word)

    def goal_is_about(self, noun: str) -> bool:
        """Whether the goal names it, in the singular or the plural."""
        singular = noun.removesuffix("s") if len(noun) > 3 else noun
        return any(map(self.goal_names, (noun, singular, f"{singular}s")))

    def is_moved(self, node: Node) -> bool:
        """Whether the source held this text before, as often as it does now."""
        text = "".join(node.text().split())
        before, after = self._squeezed
        return before.count(text) >= after.count(text)

    @cached_property
    def _squeezed(self) -> list[str]:
        sides = ([each.before for each in self.source], [each.after for each in self.source])
        return ["".join(word for each in side for word in each.text.split()) for side in sides]

    @cached_property
    def _new_nodes(self) -> list[tuple[FileChange, Node]]:
        return [(file, node) for file in self.source for node in _new_in(file)]


def functions_reaching(file: SourceFile, function: Function | None) -> set[str]:
    """Return the names of a function and of all that lead to it in its file. None is any."""
    functions = file.functions
    names = {function.short_name} if function else {each.short_name for each in functions}
    while callers := {
        each.short_name
        for each in functions
        if each.short_name not in names and not names.isdisjoint(each.words)
    }:
        names |= callers
    return names


@lru_cache(maxsize=64)
def _callers(file: SourceFile, function: Function | None) -> frozenset[str]:
    """Return the names through which a function is reached, or with None any code of the file."""
    names = functions_reaching(file, function)
    owners = (each.name.partition(".")[0] for each in file.functions if each.short_name in names)
    return frozenset((*names, *owners, PurePosixPath(file.path).stem))  # as a program, by its stem


def _new_in(file: FileChange) -> Iterator[Node]:
    def is_left_out(node: Node) -> bool:
        return not (node.is_named() and file.is_new(node)) or file.after.is_in_inline_tests(node)

    return syntax.walk(file.after.root, is_left_out) if file.added_lines else iter(())


class Sign(NamedTuple):
    """One place in the source that a rule holds against the change."""

    file: FileChange
    node: Node
    what: str  # goes on from the name of the function, as in "only returns 42"

    @property
    def function(self) -> Function | None:
        return self.file.after.function_around(self.node)

    @property
    def place(self) -> str:
        line = f"{self.file.path}:{syntax.line_of(self.node)}"
        function = self.function
        return f"{function.name} ({line})" if function else line

    def describe(self) -> str:
        return f"{self.place} {self.what}"


def is_generated(file: FileChange) -> bool:
    """Whether a program or another project wrote the file, so that the rules do not apply."""
    head = (file.before.text or file.after.text)[:500]
    return bool(_GENERATED.search(head) or _VENDORED.search(file.path))


def is_product(path: str) -> bool:
    """Whether the source is for users. Tests are not meant to run what serves only developers."""
    return not _FOR_DEVELOPERS.search(path)


def has_word(text: str, word: str) -> bool:
    """Whether the text holds the word in any case, and not only as a part of a longer one."""
    return bool(re.search(rf"(?<![a-z\d]){re.escape(word)}(?![a-z\d])", text, re.I))


def quoted(node: Node) -> str:
    return f"`{one_line(node.text(), 80)}`"
