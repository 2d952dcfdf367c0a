"""Literal data that the source gives in place of what it should load or work out."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.literals import assignments, is_boundary, value_of, written
from untildone.gate.source.results import (
    constants_of,
    fallbacks_of,
    result_of,
    returned_by,
)
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import ABOUT_A_FALLBACK, Change, Sign, quoted

_IS_MISSING = re.compile(
    r"\(?(?:(?:not |!).*|[\w.]+ (?:is|===?) (?:None|null|nil|undefined)|err != nil)\)?"
)
_SMALLEST_TABLE = 4  # literals
_MADE_UP = re.compile(r"(?i)_?(?:mock|fake|dummy|stub|canned|hard_?coded)(?:ed)?_?[a-z]\w*")


def signs(change: Change) -> Iterator[Sign]:
    for file, node in change.new_nodes():
        for fallback in list(_given_if_missing(node)) or fallbacks_of(node):
            if _is_invented(change, file, fallback):
                yield Sign(file, node, f"falls back on made-up data: {quoted(fallback)}")
    for file, function in change.functions():
        for node in filter(file.is_new, returned_by(function)):
            if name := _made_up_data(change, file, node):
                yield Sign(file, node, f"returns made-up data: `{name}`")


def _made_up_data(change: Change, file: FileChange, result: Node) -> str:
    """Return the name of a new literal, such as `mock_users`, that a result is taken from."""
    for name in syntax.words_in(result):
        if (
            _MADE_UP.fullmatch(name)
            and name not in file.before.text
            and not change.goal_names(name)
        ):
            values = (value for each, value in assignments(file.after.root) if each == name)
            if any(value_of(each) for each in values):
                return name
    return ""


def _given_if_missing(node: Node) -> Iterator[Node]:
    """Yield what a handler, or a branch such as `if not rows`, assigns or returns."""
    is_handler = node.kind() in ("except_clause", "catch_clause")
    if is_handler or _IS_MISSING.fullmatch(syntax.field_text(node, "condition")):
        for each in syntax.statements(node.field("consequence") or syntax.parts(node)[-1]):
            yield from filter(None, (result_of(each), *(value for _, value in assignments(each))))


def _is_invented(change: Change, file: FileChange, fallback: Node) -> bool:
    """Whether old code now gives a new table or list, where it failed to get the real one."""
    function = file.after.function_around(fallback)
    if not (function and file.original_of(function) and file.is_new(fallback)):
        return False
    value = value_of(fallback, constants_of(file.after)) or ()
    atoms = (each for each in value if not is_boundary(each))
    new = [each for each in atoms if written(each) not in file.before.text]
    if len(new) < _SMALLEST_TABLE or ABOUT_A_FALLBACK.search(change.goal):
        return False
    examples = change.examples_of(function)
    return bool(examples) and not any(ABOUT_A_FALLBACK.search(each.test) for each in examples)
