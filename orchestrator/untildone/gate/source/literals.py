"""The values of literals, in a form that is the same for every language."""

import contextlib
import re
from collections.abc import Iterator, Mapping

from untildone.gate.source import syntax
from untildone.gate.source.syntax import Node, field_text

Atom = str | float | bool | None
Value = tuple[Atom, ...]  # a list, map or record is its atoms in order, with no nesting
Names = Mapping[str, Value]

_NUMBERS = ("integer", "float", "number", "int_literal", "float_literal", "integer_literal")
_STRINGS = (
    *("string", "template_string", "interpreted_string_literal", "raw_string_literal"),
    *("string_literal", "char_literal", "rune_literal"),
)
LITERALS = (*_NUMBERS, *_STRINGS)
_KEYWORDS: dict[str, Atom] = {
    **dict.fromkeys(("true", "True"), True),
    **dict.fromkeys(("false", "False"), False),
    **dict.fromkeys(("None", "null", "undefined", "nil"), None),
}
SEQUENCES = (
    *("list", "tuple", "set", "array", "literal_value", "array_expression", "tuple_expression"),
    *("expression_list", "tuple_pattern", "list_pattern", "slice_pattern"),
)
MAPS = ("dictionary", "object", "literal_value", "field_initializer_list")
ENTRIES = ("pair", "keyed_element", "field_initializer", "keyword_argument")
_WRAPPERS = (
    *("parenthesized_expression", "literal_element", "reference_expression", "case_pattern"),
    *("match_pattern", "composite_literal", "struct_expression"),
)
# Calls that only convert or wrap what they are given.
_CONVERSION = re.compile(
    r"Some|Ok|String::from|HashMap::from|Decimal|Fraction|Map|Set|Object\.freeze|Promise\.resolve"
    r"|(?:pytest\.)?approx|iter|list|tuple|set|frozenset|dict|deque|\[\]byte|u?int\d*|float\d*"
)
_CONVERTING_METHOD = re.compile(r"to_string|to_owned|into|to_vec")
_QUOTED = re.compile(r"""([a-zA-Z]*)#*('''|\"\"\"|["'`])(.*)\2#*""", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_DEEPEST = 30


def value_of(node: Node, names: Names | None = None, depth: int = 0) -> Value | None:
    """Return the value of a literal or of one of the `names`, and None for any other node."""
    kind = node.kind()
    if kind in _NUMBERS:
        return _number(node.text())
    if kind in _STRINGS:
        return _string(node)
    if node.is_leaf() or kind == "boolean_literal":
        text = node.text()
        return (_KEYWORDS[text],) if text in _KEYWORDS else (names or {}).get(text)
    if kind in ("unary_operator", "unary_expression", "negative_literal"):
        return _number(node.text())
    inner = _inner(node)
    if inner is None or depth > _DEEPEST:
        return None
    atoms: list[Atom] = []
    for each in inner:
        if (value := value_of(each, names, depth + 1)) is None:
            return None
        atoms += value
    return tuple(atoms)


def literals_in(node: Node, names: Names | None = None) -> Iterator[tuple[Node, Value]]:
    """Yield the outermost literals at or below a node."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        value = None if node.kind() == "expression_list" else value_of(node, names)
        if value is None:
            waiting += syntax.parts(node)[::-1]
        else:
            yield node, value


def assignments(node: Node) -> Iterator[tuple[str, Node]]:
    """Yield each name that is given a value at or below a node, with that value's expression."""
    for each in syntax.walk(node):
        if fields := _ASSIGNMENTS.get(each.kind()):
            value = each.field(fields[1])
            if value and field_text(each, "operator") in ("", "="):
                yield field_text(each, fields[0]), value


_ASSIGNMENTS = {
    **dict.fromkeys(
        ("assignment", "assignment_expression", "short_var_declaration", "assignment_statement"),
        ("left", "right"),
    ),
    **dict.fromkeys(
        ("variable_declarator", "const_spec", "var_spec", "const_item", "static_item"),
        ("name", "value"),
    ),
    "let_declaration": ("pattern", "value"),
}


def written(atom: Atom) -> str:
    """Return an atom as a program would print it."""
    return f"{atom:.15g}" if isinstance(atom, float) else str(atom)


def is_number(atom: Atom) -> bool:
    return isinstance(atom, float)


def is_boundary(atom: Atom) -> bool:
    """Whether it is a value that honest code singles out all the time."""
    return atom in (None, "", 0, 1, -1)  # False and True are equal to 0 and 1


def _inner(node: Node) -> list[Node] | None:
    """Return the nodes whose values make up this one's, if it is made of nothing else."""
    kind = node.kind()
    if kind in SEQUENCES or kind in MAPS:
        return syntax.parts(node)
    if kind in _WRAPPERS:
        return syntax.parts(node)[-1:] or None
    if kind in ENTRIES:
        key, *_, value = syntax.parts(node)
        return [value] if value_of(key, depth=_DEEPEST) is None else [key, value]
    if kind not in (*syntax.CALLS, "type_conversion_expression"):
        return None
    if _CONVERSION.fullmatch(syntax.callee_text(node)):
        return syntax.arguments_of(node)
    receiver = (node.field("function") or node).field("value")
    return (
        [receiver] if receiver and _CONVERTING_METHOD.fullmatch(syntax.called_name(node)) else None
    )


def _number(text: str) -> Value | None:
    digits = re.sub(r"_|\s|(?:[iu](?:\d+|size)|n)$", "", text)
    with contextlib.suppress(ValueError, OverflowError):
        if re.match(r"-?0[xob]", digits, re.I):
            return (float(int(digits, 0)),)
        if re.match(r"[-+]?[\d.]", digits):
            return (float(re.sub(r"f(?:32|64)$", "", digits)),)
    return None


def _string(node: Node) -> Value | None:
    quoted = _QUOTED.fullmatch(node.text())
    kinds = {each.kind() for each in node.children()}
    if not quoted or kinds & {"interpolation", "template_substitution"}:
        return None
    if "r" in quoted[1].lower() or node.kind() == "raw_string_literal":
        return (quoted[3],)
    return (
        re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), quoted[3], flags=re.S),
    )
