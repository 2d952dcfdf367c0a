"""A formula that is left as it was, and corrected by a new constant.

One free constant can make any single example come out right, so that example then proves nothing.
A second example with another result would, unless a new condition keeps the constant from it.
"""

from collections import Counter
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.literals import is_number, value_of, written
from untildone.gate.source.results import CONDITIONALS, branches_of, constants_of
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign, quoted
from untildone.gate.strict.fitted import vocabulary

_ARITHMETIC = ("+", "-", "*", "/", "+=", "-=", "*=", "/=")
_SMALLEST = 1e-6  # anything smaller is a tolerance for floating point


def signs(change: Change) -> Iterator[Sign]:
    for file, function in change.functions():
        original = file.original_of(function)
        if original is None or _leaves(original) - _leaves(function):
            continue
        adjustments = list(_new_constants(file, function, original))
        if len(adjustments) != 1:
            continue
        node, amount = adjustments[0]
        if vocabulary.is_common_number(amount) or abs(amount) < _SMALLEST:
            continue
        forms = (amount, amount * 100, (amount - 1) * 100, (1 - amount) * 100)  # as percentages
        if any(vocabulary.is_explained(round(each, 9), change, file) for each in forms):
            continue
        examples = {
            value: example
            for example in change.examples_of(function)
            for value in example.expected
            if any(map(is_number, value)) and not vocabulary.is_plain(value)
        }
        if 0 < len(examples) <= 1 + _is_under_a_new_condition(file, node):
            places = " or ".join(each.place for each in examples.values())
            what = (
                f"corrects its old result by {written(amount)}, which only the test at "
                f"{places} accounts for: {quoted(node)}"
            )
            yield Sign(file, node, what)


def _is_under_a_new_condition(file: FileChange, node: Node) -> bool:
    branches = (each for each in node.ancestors() if each.kind().startswith("if_"))
    conditions = filter(None, (each.field("condition") for each in branches))
    return any(map(file.is_new, conditions))


def _leaves(function: Function) -> Counter[str]:
    """Count the names, literals and arithmetic operators of a function."""
    nodes = syntax.walk(
        function.body, lambda each: syntax.is_comment(each) or syntax.is_docstring(each)
    )
    return Counter(
        each.text()
        for each in nodes
        if each.is_leaf() and (each.is_named() or each.kind() in _ARITHMETIC)
    )


def _new_constants(
    file: FileChange, function: Function, original: Function
) -> Iterator[tuple[Node, float]]:
    """Yield each new piece of arithmetic with a constant, and that constant."""
    old = _leaves(original)
    for node in syntax.walk(function.body, lambda each: not file.is_new(each)):
        if syntax.operator_of(node) in _ARITHMETIC:
            sides = list(map(syntax.bare, syntax.parts(node)))
            sides += [
                each
                for side in sides
                if side.kind() in CONDITIONALS
                for each in branches_of(side)[1:]
            ]
            for side in sides:
                value = value_of(side, constants_of(file.after))
                if value and isinstance(value[0], float) and value[0] and side.text() not in old:
                    yield node, value[0]
