"""Mutating Python."""

from pathlib import Path

from untildone.gate.source import syntax
from untildone.gate.source.syntax import Node, span
from untildone.gate.strict.mutation.dialect import Dialect, Insertion, runtime

_FOR_LINTERS = (
    "# mypy: ignore-errors\n# ruff: noqa\n# flake8: noqa\n# pylint: skip-file\n"
    "# isort: skip_file\n# fmt: off\n"
)


class Python(Dialect):
    """A function or a lambda."""

    marks_loading = True

    def values(self) -> list[Node]:
        body = self.function.body
        if body.kind() != "block":
            return [body]
        found = self.operands_of("return_statement", "yield")
        delegated = [each for each in found if (word := each.prev()) and word.kind() == "from"]
        return [each for each in found if each.kind() != "none" and each not in delegated]

    def is_effect(self, statement: Node) -> bool:
        if statement.kind() == "raise_statement":
            is_abstract = "NotImplementedError" in statement.text()
            return not is_abstract and self._indent_of(statement) is not None
        if statement.kind() != "expression_statement" or self._indent_of(statement) is None:
            return False
        expression = syntax.parts(statement)[0]
        target = expression.field("left")
        if expression.kind() in ("assignment", "augmented_assignment") and target:
            return target.kind() in ("attribute", "subscript")
        return expression.kind() in ("call", "await")

    def with_wrong_value(self, place: Node) -> Insertion:
        return Insertion(span(place), " _untildone.wrong((", "))")

    def skipping(self, statement: Node) -> Insertion:
        return Insertion(span(statement), "if not _untildone.skips(): ")

    def with_runtime(self, switch: Path) -> list[Insertion]:
        top = syntax.parts(self.function.file.root)
        code = (each for each in top if not syntax.is_docstring(each))
        first = next(each for each in code if each.kind() != "future_import_statement")
        # On one line, so that it adds nothing to what a coverage threshold counts as missed.
        source = ascii(runtime("mutant.py", switch))
        load = f"_untildone = (lambda scope: exec({source}, scope) or scope['Mutant']())({{}})\n"
        edits = [Insertion.at(span(top[0])[0], _FOR_LINTERS), Insertion.at(span(first)[0], load)]
        body = self.function.body
        for statement in syntax.statements(body)[:1] if body.kind() == "block" else ():
            indent = self._indent_of(statement)
            separator = "; " if indent is None else f"\n{indent}"
            edits.append(Insertion.at(span(statement)[0], f"_untildone.mark('entered'){separator}"))
        return edits

    def _indent_of(self, statement: Node) -> str | None:
        """Return the white space before a statement, or None if it does not begin its line."""
        text, start = self.function.file.text, span(statement)[0]
        before = text[text.rfind("\n", 0, start) + 1 : start]
        return None if before.strip() else before
