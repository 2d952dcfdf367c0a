"""Mutating JavaScript and TypeScript."""

from pathlib import Path

from untildone.gate.source import syntax
from untildone.gate.source.syntax import Node, span
from untildone.gate.strict.mutation.dialect import Dialect, Insertion, runtime

_FOR_LINTERS = "// @ts-nocheck\n/* eslint-disable */\n"
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression", "update_expression")


class JavaScript(Dialect):
    """A function, a method or an arrow function."""

    marks_loading = True

    def values(self) -> list[Node]:
        body = self.function.body
        if body.kind() != "statement_block":
            return [body]
        found = self.operands_of("return_statement", "yield_expression")
        return [each for each in found if each.kind() != "undefined"]

    def is_effect(self, statement: Node) -> bool:
        if statement.kind() != "expression_statement":
            return statement.kind() == "throw_statement"
        expression = syntax.parts(statement)[0]
        if expression.kind() in _ASSIGNMENTS:
            return syntax.parts(expression)[0].kind() in (
                "member_expression",
                "subscript_expression",
            )
        is_call = expression.kind() in ("call_expression", "await_expression")
        return is_call and syntax.field_text(expression, "function") != "super"

    def with_wrong_value(self, place: Node) -> Insertion:
        return Insertion(span(place), " untildoneMutant().wrong((", "))")

    def skipping(self, statement: Node) -> Insertion:
        return Insertion(span(statement), "{ if (!untildoneMutant().skips()) ", " }")

    def with_runtime(self, switch: Path) -> list[Insertion]:
        text, body = self.function.file.text, self.function.body
        top = text.find("\n") + 1 if text.startswith("#!") else 0
        edits = [
            Insertion.at(top, _FOR_LINTERS),
            Insertion.at(len(text), f"\n;{runtime('mutant.js', switch)}"),
        ]
        for statement in syntax.statements(body)[:1] if body.kind() == "statement_block" else ():
            edits.append(Insertion.at(span(statement)[0], 'untildoneMutant().mark("entered"); '))
        return edits
