"""Mutating Rust. It has no reflection, so a wrong value is written from the declared type."""

import re
from pathlib import Path

from untildone.gate.source import syntax
from untildone.gate.source.syntax import Node, field_text, span
from untildone.gate.strict.mutation.dialect import Dialect, Insertion, runtime

_OURS = "untildone_mutant"
_FOR_LINTERS = "#[allow(warnings, unused, unreachable_pub, unused_qualifications, unused_results)] "
_OWN_SCOPES = ("closure_expression", "async_block", "const_block", "const_item", "static_item")
_CALLS = ("call_expression", "try_expression", "await_expression", "macro_invocation")
_DIVERGES = re.compile(r"(?:panic|unreachable|unimplemented|todo|bail)!|[\w:]*\b(?:exit|abort)\(")
# By the name of a type, an expression for a value other than `v`.
_WRONG = {
    "bool": "!v",
    r"[iu](?:8|16|32|64|128|size)": "v.wrapping_add(1)",
    r"f32|f64": "v + v.abs() + 1.0",
    "char": "if v == 'x' { 'y' } else { 'x' }",
    "String": f"{_OURS}::text(&v)",
    r"&\s*(?:'\w+\s+)?str": f"{_OURS}::leaked(v)",
    r"Cow<(?:'\w+,\s*)?str>": f"{_OURS}::text(&v).into()",
    r"(?:[\w:]*cmp::)Ordering": "v.reverse().then(0.cmp(&1))",
}


class Rust(Dialect):
    """A function or a method."""

    def can_be_mutated(self) -> bool:
        function = self.function
        signature = function.node.text().partition("fn ")[0]
        is_conditional = any(each.startswith("#[cfg(") for each in function.decorators)
        return "const" not in signature.split() and not is_conditional

    def values(self) -> list[Node]:
        if field_text(self.function.node, "return_type") in ("", "()", "!"):
            return []
        returns = (
            each for each in self.own_nodes(*_OWN_SCOPES) if each.kind() == "return_expression"
        )
        found = [operand for each in returns for operand in syntax.parts(each)]
        return [*found, *_last_values(self.function.body)]

    def is_effect(self, statement: Node) -> bool:
        text = statement.text()
        if statement.kind() != "expression_statement" or not text.endswith(";"):
            return False
        expression = syntax.parts(statement)[0]
        if expression.kind() in ("assignment_expression", "compound_assignment_expr"):
            return bool(re.search(r"[.\[*]", field_text(expression, "left")))
        has_attribute = (before := statement.prev()) and before.kind() == "attribute_item"
        return expression.kind() in _CALLS and not _DIVERGES.match(text) and not has_attribute

    def with_wrong_value(self, place: Node) -> Insertion:
        declared = self.function.node.field("return_type")
        if declared and declared.text().endswith("fmt::Result"):  # the text is the real result
            return Insertion(span(place), f"{{ if {_OURS}::skips() {{ Ok(()) }} else {{ ", " } }")
        wrong = _wrong(declared) if declared else ""
        if not declared or not wrong:
            return Insertion(span(place), f"{{ {_OURS}::acts(); ", " }")
        typed = "" if "impl " in declared.text() else f": {declared.text()}"
        choice = f"; if {_OURS}::acts() {{ {wrong} }} else {{ v }} }}"
        return Insertion(span(place), f"{{ let v{typed} = ", choice)

    def skipping(self, statement: Node) -> Insertion:
        return Insertion(span(statement), f"if !{_OURS}::skips() {{ ", " };")

    def with_runtime(self, switch: Path) -> list[Insertion]:
        entry = f"\n{runtime('mutant.rs.txt', switch)}{_OURS}::enter();"
        return [
            Insertion.at(span(self.function.node)[0], _FOR_LINTERS),
            Insertion.at(span(self.function.body)[0] + 1, entry),
        ]


def _last_values(node: Node) -> list[Node]:
    """Return the expressions that can be the value of this one, in its branches if it has any."""
    match node.kind():
        case "block" | "else_clause" | "expression_statement" | "unsafe_block":
            is_a_statement = node.kind() == "expression_statement" and node.text().endswith(";")
            branches = [] if is_a_statement else syntax.parts(node)[-1:]
        case "if_expression":
            branches = list(filter(None, map(node.field, ("consequence", "alternative"))))
        case "match_expression":
            arms = syntax.parts(syntax.parts(node)[-1])
            branches = list(filter(None, (arm.field("value") for arm in arms)))
        case "return_expression" | "loop_expression" | "while_expression" | "for_expression":
            return []
        case kind:
            is_no_value = kind.endswith(("_item", "_declaration", "_statement"))
            return [] if is_no_value or _DIVERGES.match(node.text()) else [node]
    return [value for branch in branches for value in _last_values(branch)]


def _wrong(declared: Node) -> str:
    """Return an expression for a wrong `v` of this type, or "" if none is known."""
    for pattern, expression in _WRONG.items():
        if re.fullmatch(pattern, declared.text()):
            return f"{_OURS}::changed({expression})"
    if declared.kind() == "tuple_type":
        members = [_wrong(each) for each in syntax.parts(declared)]
        fields = (f"{{ let v = v.{at}; {each or 'v'} }}," for at, each in enumerate(members))
        return f"({' '.join(fields)})" if any(members) else ""
    arguments = declared.field("type_arguments")
    first = syntax.parts(arguments)[0] if arguments else None
    inner = _wrong(first) if first else ""
    match field_text(declared, "type").rpartition("::")[2] if first else "":
        case "Option" | "Result" if inner:
            return f"v.map(|v| {inner})"
        case "Option":
            return f"v.and_then(|_| {_OURS}::changed(None))"
        case "Result" if first and first.kind() == "unit_type":
            return f"v.or_else(|_| {_OURS}::changed(Ok(())))"
        case "Vec":
            return f"{_OURS}::shorter(v).into_iter().map(|v| {inner or 'v'}).collect()"
    return ""
