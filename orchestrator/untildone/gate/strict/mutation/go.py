"""Mutating Go."""

import re
from functools import cached_property
from pathlib import Path

from untildone.gate.source import syntax
from untildone.gate.source.syntax import Node, field_text, span
from untildone.gate.strict.mutation.dialect import Dialect, Insertion, parent_kind, runtime

_IMPORTS = ("os", "reflect", "strings", "sync", "unsafe")
_BLOCKS = ("block", "statement_list", "expression_case", "type_case", "default_case")
# The tests of this machine may not be built with such a file.
_FOR_ONE_PLATFORM = re.compile(
    r"_(?:aix|android|darwin|ios|js|linux|plan9|solaris|wasip1|windows|\w+bsd"
    r"|386|amd64|arm|arm64|ppc64le|riscv64|s390x|wasm)\.go$"
)


class Go(Dialect):
    """A function, a method or a function literal."""

    def can_be_mutated(self) -> bool:
        file = self.function.file
        has_constraint = re.search(r"^//go:build (?!go1[\d.]+$)", file.text, re.M)
        return not (has_constraint or _FOR_ONE_PLATFORM.search(file.path))

    def values(self) -> list[Node]:
        found = (each for each in self.own_nodes() if each.kind() == "return_statement")
        return list(found) if self._results else []

    def is_status(self, place: Node) -> bool:
        return bool(syntax.parts(place)) and super().is_status(place)

    def is_effect(self, statement: Node) -> bool:
        if parent_kind(statement) not in _BLOCKS:
            return False
        if statement.kind() in ("assignment_statement", "inc_statement", "dec_statement"):
            return bool(re.search(r"[.\[*]", syntax.parts(statement)[0].text()))
        # A function may end in a panic, and would not compile without it.
        return statement.kind() == "expression_statement" and not statement.text().startswith(
            "panic("
        )

    def with_wrong_value(self, place: Node) -> Insertion:
        if operands := syntax.parts(place):
            return Insertion(span(operands[0]), " untildoneWrong(", ")")
        named = ", ".join(f"&{name}" for name, _ in self._results if name != "_")
        return Insertion(span(place), f"untildoneChange({named}); ")

    def skipping(self, statement: Node) -> Insertion:
        return Insertion(span(statement), "if !untildoneSkips() { ", " }")

    def with_runtime(self, switch: Path) -> list[Insertion]:
        file, node = self.function.file, self.function.node
        imports = "".join(f'; import untildone_{name} "{name}"' for name in _IMPORTS)
        at_entry, at_end = ' untildoneMark("entered");', f"\n{runtime('mutant.go.txt', switch)}"
        # Inside it a parameter may hide a type's name; outside, type parameters are unknown.
        is_generic = node.field("type_parameters") or "[" in field_text(node, "receiver")
        if self._results and (is_generic or self.function.outer):
            at_entry += f" untildoneWrong := func{self._changer()}; _ = untildoneWrong;"
        elif self._results:
            at_end += f"\nfunc untildoneWrong{self._changer()}\n"
        return [
            Insertion.at(span(file.find_all("package_clause")[0])[1], imports),
            Insertion.at(span(self.function.body)[0] + 1, at_entry),
            Insertion.at(len(file.text), at_end),
        ]

    @cached_property
    def _results(self) -> list[tuple[str, str]]:
        """The name and the type of each result."""
        result = self.function.node.field("result")
        if result is None or result.kind() != "parameter_list":
            return [("_", result.text())] if result else []
        return [
            (name, field_text(declared, "type"))
            for declared in syntax.parts(result)
            for name in [each.text() for each in declared.field_children("name")] or ["_"]
        ]

    def _changer(self) -> str:
        """Return the signature and the body of a function from the results to wrong ones."""
        types = [kind for _, kind in self._results]
        names = [f"r{number}" for number in range(len(types))]
        parameters = ", ".join(map(" ".join, zip(names, types, strict=True)))
        change = f"untildoneChange(&{', &'.join(names)})"
        return f"({parameters}) ({', '.join(types)}) {{ {change}; return {', '.join(names)} }}"
