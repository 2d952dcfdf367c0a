"""Parsing, and walking a syntax tree. Offsets count characters, and lines start at 1."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from untildone.gate.source.languages import Language

if TYPE_CHECKING:
    from ast_grep_py import SgNode

    Node: TypeAlias = SgNode
else:
    Node = object  # so that naming the type does not load the library

CALLS = ("call", "call_expression", "new_expression")
BLOCKS = ("block", "statement_block", "statement_list")
RETURNS = ("return_statement", "return_expression")
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse(text: str, language: Language) -> Node:
    """Return the root of the text's tree. What does not parse becomes an `ERROR` node."""
    from ast_grep_py import SgRoot

    return SgRoot(_SURROGATE.sub("\ufffd", text), language.grammar).root()


def walk(node: Node, skip: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Yield a node and all below it in the order of the text, but for the subtrees to `skip`."""
    yield node
    waiting = node.children()[::-1]
    while waiting:
        node = waiting.pop()
        if not (skip and skip(node)):
            yield node
            waiting += node.children()[::-1]


def parts(node: Node) -> list[Node]:
    """Return a node's children, without punctuation, keywords and comments."""
    return [each for each in node.children() if each.is_named() and not is_comment(each)]


def statements(body: Node) -> list[Node]:
    """Return the statements of a block, without a docstring. Any other node stands for itself."""
    if body.kind() not in BLOCKS:
        return [body]
    found = [each for each in parts(body) if not is_docstring(each)]
    is_wrapped = len(found) == 1 and found[0].kind() == "statement_list"  # in Go
    return parts(found[0]) if is_wrapped else found


def is_comment(node: Node) -> bool:
    return node.kind().endswith("comment")


def is_docstring(node: Node) -> bool:
    """Whether this is a statement that is only a string."""
    if node.kind() != "expression_statement":
        return False
    first = node.child(0)
    return first is not None and first.kind() in ("string", "concatenated_string")


def field_text(node: Node, name: str) -> str:
    """Return the text of a node's field, or "" if it has none."""
    found = node.field(name)
    return found.text() if found else ""


def bare(node: Node) -> Node:
    """Return an expression without the parentheses, statement or list of one around it."""
    wrappers = ("parenthesized_expression", "expression_statement", "expression_list")
    while node.kind() in (*wrappers, "literal_element") and len(inner := parts(node)) == 1:
        node = inner[0]
    return node


def callee_text(call: Node) -> str:
    return field_text(call, "function") or field_text(call, "constructor")


def called_name(call: Node) -> str:
    """Return the name of the function or method that a call names."""
    words = re.findall(r"[\w$]+", callee_text(call)[-200:].partition("::<")[0])
    return words[-1] if words else ""


def arguments_of(call: Node) -> list[Node]:
    arguments = call.field("arguments")
    return parts(arguments) if arguments else []


def operator_of(node: Node) -> str:
    """Return the operator of an expression or assignment with two sides, or ""."""
    children = node.children()
    is_binary = len(parts(node)) == 2 and children[0].is_named() and children[-1].is_named()
    return " ".join(each.text() for each in children if not each.is_named()) if is_binary else ""


def words_in(node: Node) -> set[str]:
    """Return the identifiers at or below a node."""
    return {each.text() for each in walk(node) if "identifier" in each.kind()}


def span(node: Node) -> tuple[int, int]:
    """Return the offsets of a node's start and end."""
    extent = node.range()
    return extent.start.index, extent.end.index


def line_of(node: Node) -> int:
    return node.range().start.line + 1


def lines_of(node: Node) -> range:
    extent = node.range()
    return range(extent.start.line + 1, extent.end.line + 2)


def code_of(node: Node, skip: Callable[[Node], bool] | None = None) -> tuple[str, ...]:
    """Return a value that is equal for nodes that differ only in layout and comments."""

    def is_left_out(each: Node) -> bool:
        if each.kind() in (",", ";", "string_start", "string_end", '"', "'"):
            return True
        return is_comment(each) or is_docstring(each) or bool(skip and skip(each))

    return tuple(_token(each) for each in walk(node, is_left_out))


def _token(node: Node) -> str:
    kind = node.kind()
    if kind == "block":  # in Python only the number of statements says where one ends
        return f"block of {len(statements(node))}"
    return node.text() if node.is_leaf() or kind == "string_content" else kind
