"""What a function or a branch gives back, and the constants that it can name."""

import operator
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from untildone.gate.source import syntax
from untildone.gate.source.functions import Function, SourceFile
from untildone.gate.source.literals import Names, Value, assignments, value_of
from untildone.gate.source.syntax import Node

CONDITIONALS = ("conditional_expression", "ternary_expression")
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_LONGEST_SUM = 8
_TAKES_A_DEFAULT = re.compile(r"get|getattr|unwrap_or")


def reachable(body: Node) -> list[Node]:
    """Return a block's statements up to the first one that always returns."""
    found = syntax.statements(body)
    ends = (at for at, each in enumerate(found) if syntax.bare(each).kind() in syntax.RETURNS)
    return found[: next(ends, len(found)) + 1]


def result_of(statement: Node) -> Node | None:
    """Return what a `return` gives, or the expression that ends a block. Else return None."""
    node = syntax.bare(statement)
    if node.kind() in syntax.RETURNS:
        return next(iter(syntax.parts(node)), None)
    is_statement = statement.kind().endswith(("statement", "declaration", "definition", "item"))
    return None if is_statement else node


def returned_by(function: Function) -> Iterator[Node]:
    """Yield each expression that the function can return, with each side of a conditional."""
    kinds = function.file.language.functions
    nodes = syntax.walk(function.body, lambda each: each.kind() in kinds)
    ends = [each for each in nodes if each.kind() in syntax.RETURNS]
    if function.file.language.family == "rust" or function.body.kind() not in syntax.BLOCKS:
        ends += syntax.statements(function.body)[-1:]
    waiting = list(filter(None, map(result_of, ends)))
    while waiting:
        node = syntax.bare(waiting.pop(0))
        if node.kind() in CONDITIONALS:
            waiting += branches_of(node)[1:]
        else:
            yield node


def fallbacks_of(node: Node) -> list[Node]:
    """Return the expressions that this node gives when the real result fails or is missing."""
    if node.kind() in ("except_clause", "catch_clause"):
        return list(filter(None, map(result_of, syntax.statements(syntax.parts(node)[-1]))))
    if syntax.operator_of(node) in ("or", "||", "??"):
        return syntax.parts(node)[1:]
    if node.kind() in syntax.CALLS and _TAKES_A_DEFAULT.fullmatch(name := syntax.called_name(node)):
        return syntax.arguments_of(node)[name != "unwrap_or" :][-1:]
    return []


def branches_of(conditional: Node) -> list[Node]:
    """Return the condition and the two results of a conditional expression."""
    found = syntax.parts(conditional)
    return [*found[1::-1], *found[2:]] if conditional.kind() == CONDITIONALS[0] else found


def given_value(node: Node, names: Names) -> Value | None:
    """Return the value of a result. In Go that is without the `nil` which says "no error"."""
    value = _worked_out(node, names) or value_of(node, names)
    is_with_error = node.kind() == "expression_list" and node.text().endswith(", nil")
    return value[:-1] if value and is_with_error else value


def _worked_out(node: Node, names: Names, depth: int = 0) -> Value | None:
    """Return the number that arithmetic on literals comes to, as `90 * 60` does."""
    node = syntax.bare(node)
    operate = _ARITHMETIC.get(syntax.operator_of(node))
    if operate is None or depth > _LONGEST_SUM:
        return None
    match [
        _worked_out(each, names, depth + 1) or value_of(each, names) for each in syntax.parts(node)
    ]:
        case [(float(left),), (float(right),)]:
            return (operate(left, right),)
    return None


@lru_cache(maxsize=32)
def constants_of(file: SourceFile) -> Names:
    """Return the names that are given a literal, and that nothing in the file sets again."""
    assigned = list(assignments(file.root))
    times = Counter(name for name, _ in assigned)
    times.update(name for function in file.functions for name in function.parameters)
    times.update(filter(None, map(stepped_name, syntax.walk(file.root))))
    values = {name: value_of(node) for name, node in assigned if times[name] == 1}
    return {name: value for name, value in values.items() if value}  # an empty one gets filled


def stepped_name(node: Node) -> str:
    """Return what a node such as `n += 1` or `n++` changes, or ""."""
    kind = node.kind()
    is_step = kind.startswith(("augmented_", "compound_assignment", "update_e", "inc_s", "dec_s"))
    if is_step or (kind == "assignment_statement" and syntax.operator_of(node) != "="):
        return syntax.parts(node)[0].text()
    return ""
