"""What a language must say of its syntax for its functions to be mutated."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from untildone.gate.source import syntax
from untildone.gate.source.functions import Function
from untildone.gate.source.syntax import Node

# No test is expected to notice a line of the log.
_LOGS = re.compile(
    r"(?:\w+\.)*_?(?:log|logger|logging|slog|klog|tracing)(?:\.|::)"
    r"|console\.(?:debug|trace)\b|(?:debug|trace|info|warn|debug_assert\w*)[!(]",
    re.I,
)
# These values only say that a function has ended, or how.
_STATUS = re.compile(
    r"(?:return\b)?(?:\s|,|;|-?\d+|None|null|nil|err|[Tt]rue|[Ff]alse|Ok\(\(\)\))*+"
)


class Insertion(NamedTuple):
    """Text to put around a span of the file. Mutants only add text, so their edits can nest."""

    span: tuple[int, int]
    before: str
    after: str = ""

    @classmethod
    def at(cls, offset: int, text: str) -> "Insertion":
        return cls((offset, offset), text)


class Dialect(ABC):
    """Finds the places to mutate in one function, and writes the edits."""

    marks_loading = False  # the runtime leaves a mark as its file is loaded

    def __init__(self, function: Function) -> None:
        self.function = function

    @abstractmethod
    def values(self) -> list[Node]:
        """Return the places where the function gives a value to its caller."""

    @abstractmethod
    def is_effect(self, statement: Node) -> bool:
        """Whether this is a statement that acts beyond local variables, and can be left out."""

    @abstractmethod
    def with_wrong_value(self, place: Node) -> Insertion:
        """Return the edit for one of `values`."""

    @abstractmethod
    def skipping(self, statement: Node) -> Insertion:
        """Return the edit for one of `effects`."""

    @abstractmethod
    def with_runtime(self, switch: Path) -> list[Insertion]:
        """Return the edits that add the runtime, and mark the function as entered."""

    def can_be_mutated(self) -> bool:
        return True

    def effects(self) -> list[Node]:
        """Return the statements that can be skipped, apart from logging."""
        found = filter(self.is_effect, self.own_nodes())
        return [each for each in found if not _LOGS.match(each.text())]

    def is_status(self, place: Node) -> bool:
        """Whether one of `values` is only a status such as 0, or an argument that was filled in."""
        text = place.text()
        sources = re.findall(rf"\b{re.escape(text)} :?= (\w+);?$", self.function.body.text(), re.M)
        if not {text, *sources}.isdisjoint(self.function.parameters):
            return any(each.text().startswith((f"{text}.", f"{text}[")) for each in self.effects())
        return bool(_STATUS.fullmatch(text))

    def own_nodes(self, *also_skipped: str) -> Iterator[Node]:
        """Yield the nodes of the body, without those of inner functions and classes."""
        language = self.function.file.language
        inner = {*language.functions, *language.containers, *also_skipped}
        return syntax.walk(self.function.body, lambda each: each.kind() in inner)

    def operands_of(self, *kinds: str) -> list[Node]:
        """Return what follows the keyword in the function's own nodes of these kinds."""
        found = (each for each in self.own_nodes() if each.kind() in kinds)
        return [operand for each in found for operand in syntax.parts(each)[:1]]


def runtime(name: str, switch: Path) -> str:
    """Return the text of a file in `runtimes/`, with the switch's path filled in."""
    text = (Path(__file__).with_name("runtimes") / name).read_text()
    return text.replace('"SWITCH"', json.dumps(str(switch), ensure_ascii=False))


def parent_kind(node: Node) -> str:
    parent = node.parent()
    return parent.kind() if parent else ""


def apply(text: str, insertions: list[Insertion]) -> str:
    """Return the text with the insertions. Where they meet, an outer one encloses an inner one."""
    pieces = []
    for number, ((start, end), before, after) in enumerate(insertions):
        pieces.append((start, 1 if start == end else 2, -end, number, before))
        pieces.append((end, 0, -start, -number, after))
    result, done = [], 0
    for offset, *_, piece in sorted(pieces):
        result += [text[done:offset], piece]
        done = offset
    return "".join([*result, text[done:]])
