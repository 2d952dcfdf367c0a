"""Which changed functions to mutate, and how."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from untildone.core.phrases import listed
from untildone.gate.guard.dependencies import names
from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.languages import Family
from untildone.gate.source.results import result_of
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import is_product
from untildone.gate.strict.mutation.dialect import Dialect, apply
from untildone.gate.strict.mutation.go import Go
from untildone.gate.strict.mutation.javascript import JavaScript
from untildone.gate.strict.mutation.python import Python
from untildone.gate.strict.mutation.rust import Rust

_DIALECTS: dict[Family, type[Dialect]] = {
    "python": Python,
    "javascript": JavaScript,
    "go": Go,
    "rust": Rust,
}
# A new class or error type comes with these, and few tests read them.
_FOR_DIAGNOSIS = (".__repr__", ".Error", ".GoString", ".fmt")
# What begins with a string of its own may be only a word on the progress.
_PRINTS_A_RESULT = re.compile(
    r"(?:print|console\.log|(?:sys|process)\.stdout\.write|(?:click|typer)\.echo|fmt\.Print(?:ln)?)"
    r"""\(\s*+(?!f?["'`)]|.*stderr)|println!\("\{[^}]*\}["]""",
    re.S,
)


@dataclass(frozen=True)
class Fault:
    """The places in one function that one mutant changes, all at once."""

    dialect: Dialect
    values: Sequence[Node] = ()
    effects: Sequence[Node] = ()
    is_in_the_change: bool = True  # otherwise it takes in lines that were there before

    def __bool__(self) -> bool:
        return bool(self.values or self.effects)

    def __len__(self) -> int:
        return len(self.values) + len(self.effects)

    def describe(self) -> str:
        """Return words that complete a sentence about the function."""
        parts = [f"returns a wrong value at {_lines(self.values)}"] if self.values else []
        parts += [f"skips {_lines(self.effects)}"] if self.effects else []
        return " and ".join(parts)

    def text(self, switch: Path) -> str:
        """Return the mutated file."""
        dialect = self.dialect
        edits = [*map(dialect.with_wrong_value, self.values), *map(dialect.skipping, self.effects)]
        return apply(dialect.function.file.text, dialect.with_runtime(switch) + edits)


@dataclass(frozen=True)
class Target:
    """A changed function."""

    change: FileChange
    function: Function

    @property
    def is_new(self) -> bool:
        return self.change.original_of(self.function) is None

    @property
    def only_delegates(self) -> bool:
        """Whether its body is one call, of another function of its file."""
        steps = syntax.statements(self.function.body)
        call = syntax.bare(result_of(steps[0]) or steps[0]) if len(steps) == 1 else None
        if call is None or call.kind() not in syntax.CALLS:
            return False
        others = (each for each in self.function.file.functions if each is not self.function)
        return any(each.short_name == syntax.called_name(call) for each in others)

    def calls(self, other: "Target") -> bool:
        """Whether the other function's name is in this one's code."""
        return other.function.short_name in syntax.code_of(self.function.body)

    def faults(self) -> list[Fault]:
        """Return ever wider faults: in what the change produces, in all of it, and in the rest."""
        dialect = _DIALECTS[self.function.file.language.family](self.function)
        if not dialect.can_be_mutated():
            return []
        receiver = re.findall(r"\w+", syntax.field_text(self.function.node, "receiver"))[:1]
        itself = ("self", "this", *receiver)
        values = [each for each in dialect.values() if _operand(each) not in itself]
        whole = Fault(dialect, values, dialect.effects())
        is_new = self.change.is_new
        changed = Fault(dialect, [*filter(is_new, whole.values)], [*filter(is_new, whole.effects)])
        changed = whole if self.is_new else changed or whole
        widening = (_product(changed), changed, replace(whole, is_in_the_change=False))
        return [
            each
            for smaller, each in pairwise((Fault(dialect), *widening))
            if len(each) > len(smaller)
        ]


def targets(changes: Sequence[FileChange]) -> list[Target]:
    """Return the functions whose bodies are new, those most worth a run first."""
    bodies_before = {
        syntax.code_of(function.body) for change in changes for function in change.removed
    }
    found = [
        Target(change, function)
        for change in changes
        if is_product(change.path) and not names.is_below(change.path, names.GENERATED)
        for function in change.changed
        if not function.is_test and _is_rewritten(change, function, bodies_before)
    ]
    needed = [each for each in found if not each.function.name.endswith(_FOR_DIAGNOSIS)]
    return sorted(needed or (each for each in found if each.is_new), key=_rank)


def is_tested_through(target: Target, caught: Target, new_test_code: str) -> bool:
    """Whether an altered function needs no mutant of its own, since one of `caught` was noticed.

    One of the two calls the other. If the new tests name the callee, they may call or mock it
    without the caller.
    """
    pairs = ((target, caught), (caught, target))
    return not target.is_new and any(
        caller.calls(callee) and callee.function.short_name not in new_test_code
        for caller, callee in pairs
    )


def _is_rewritten(change: FileChange, function: Function, moved: set[tuple[str, ...]]) -> bool:
    """Whether more has changed than the function's name, place or signature."""
    original, body = change.original_of(function), syntax.code_of(function.body)
    return body != syntax.code_of(original.body) if original else body not in moved


def _rank(target: Target) -> tuple[bool, bool, bool, int]:
    new_lines = len(target.change.added_lines.intersection(target.function.lines))
    return not target.is_new, target.only_delegates, not target.function.is_public, -new_lines


def _product(fault: Fault) -> Fault:
    """Keep the values if they carry the result, else what prints it, else every effect.

    A test of a command's output need not look at its `return 0`, and one that looks only at that
    has not tested the command.
    """
    is_computed = not all(map(fault.dialect.is_status, fault.values))
    if is_computed or not fault.effects:
        return Fault(fault.dialect, values=fault.values)
    printing = [each for each in fault.effects if _PRINTS_A_RESULT.match(each.text())]
    return Fault(fault.dialect, effects=printing or fault.effects)


def _operand(place: Node) -> str:
    return place.text().removeprefix("return ")  # in Go the place is the whole statement


def _lines(places: Sequence[Node]) -> str:
    numbers = [str(line) for line in sorted(set(map(syntax.line_of, places)))]
    return f"line{'s' * (len(numbers) > 1)} {listed(numbers)}"
