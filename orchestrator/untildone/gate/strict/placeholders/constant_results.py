"""A function that does nothing or gives a constant, where it did more or is asked for more."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.literals import value_of
from untildone.gate.source.results import constants_of, reachable, result_of
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign, quoted
from untildone.gate.strict.placeholders.stubs import is_abstract, only_fails

_DOES_NOTHING = re.compile(r"pass|\.\.\.|return;?|;|(?:_ =|del|void|let _ =) [\w, ]+;?|Ok\(\(\)\)")
_NEVER = re.compile(r"\(?(?:[Ff]alse|0)\)?(?: (?:and|&&) .*)?|.* (?:and|&&) [Ff]alse\)?", re.S)
_DECIDES = {"or": "true", "||": "true", "and": "false", "&&": "false"}


def signs(change: Change) -> Iterator[Sign]:
    for file, function in change.functions():
        what = _triviality(function)
        if (
            what
            and not is_abstract(function, change)
            and (why := _why_more(change, file, function))
        ):
            yield Sign(file, function.node, f"{what}, {why}")
        elif not what and _now_ignores_its_input(change, file, function):
            yield Sign(file, function.node, "no longer looks at what it is given")
    for file, node in change.new_nodes():
        condition = node.field("condition") if node.kind().startswith("if_") else None
        is_never = condition and file.is_new(condition) and _NEVER.fullmatch(condition.text())
        if condition and is_never and _holds_old_code(file, node):
            yield Sign(file, node, f"turns code off: {quoted(condition)}")
        elif _overrules_old_code(file, node):
            yield Sign(file, node, f"makes a condition constant: {quoted(node)}")


def _triviality(function: Function) -> str:
    """Say what little the function does, or return "" if it does more than that."""
    names = constants_of(function.file)
    steps = [
        each
        for each in reachable(function.body)
        if not (_DOES_NOTHING.fullmatch(each.text()) or _sets_a_constant(each))
    ]
    if not steps:
        return "does nothing"
    result = result_of(steps[0])
    if len(steps) == 1 and result and value_of(result, names) is not None:
        is_shared = result.kind() == "identifier" and result.text() not in _locals(function)
        return "" if is_shared and not function.parameters else f"only returns {quoted(result)}"
    return ""


def _sets_a_constant(statement: Node) -> bool:
    """Whether it only gives a literal to a local name."""
    node = syntax.bare(statement)
    if node.kind() in ("lexical_declaration", "variable_declaration"):
        node = syntax.parts(node)[0]
    sides = syntax.parts(node)
    kinds = ("assignment", "variable_declarator", "short_var_declaration", "let_declaration")
    is_local = node.kind() in kinds and syntax.bare(sides[0]).kind() == "identifier"
    return is_local and len(sides) > 1 and value_of(sides[-1]) is not None


def _locals(function: Function) -> set[str]:
    return {word for each in reachable(function.body)[:-1] for word in syntax.words_in(each)}


def _why_more(change: Change, file: FileChange, function: Function) -> str:
    """Return why more is expected of the function, or ""."""
    original = file.original_of(function)
    if _is_asked_for(change, function) or re.match(r"(?i)null|no_?op|silent", function.name):
        return ""
    if original and not _triviality(original) and not only_fails(original):
        return "where it did more before"
    if not function.parameters:
        is_filled_in = original and only_fails(original) and not original.name.count(".")
        return "where it was to be implemented" if is_filled_in else ""
    is_method = "." in function.name
    examples = [each for each in change.examples_of(function) if each.inputs and each.called]
    if examples and (not is_method or original or change.goal_names(function.short_name)):
        return f"whatever the test at {examples[0].place} gives it"
    return (
        "though the goal asks for it"
        if change.goal_names(function.short_name) and not is_method
        else ""
    )


def _now_ignores_its_input(change: Change, file: FileChange, function: Function) -> bool:
    """Whether it used its parameters and returns something still, with no use of them."""
    original = file.original_of(function)
    if not (original and function.parameters and original.words.intersection(original.parameters)):
        return False
    steps = reachable(function.body)
    used = {word for each in steps for word in re.findall(r"[\w$]+", each.text())}
    inputs = {*function.parameters, "self", "this", "super", "arguments", "locals"}
    inputs.update(re.findall(r"\w+", syntax.field_text(function.node, "receiver")))
    return used.isdisjoint(inputs) and any(each.inputs for each in change.examples_of(function))


def _is_asked_for(change: Change, function: Function) -> bool:
    wish = re.search(r"(?i)no-?op|always returns?|do(?:es)? nothing|disable|deprecat", change.goal)
    return bool(wish) and change.goal_names(function.short_name)


def _overrules_old_code(file: FileChange, node: Node) -> bool:
    """Whether `or True` or `and False` is newly joined to a comparison or call that was there."""
    decisive = _DECIDES.get(syntax.operator_of(node))
    if decisive is None or node.text() in file.before.text:
        return False
    constant, other = sorted(syntax.parts(node), key=lambda each: each.text().lower() != decisive)
    is_question = other.kind() in syntax.CALLS or syntax.operator_of(syntax.bare(other))
    is_default = syntax.called_name(other) in ("get", "getattr")
    return (
        constant.text().lower() == decisive
        and bool(is_question and not is_default)
        and other.text() in file.before.text
    )


def _holds_old_code(file: FileChange, node: Node) -> bool:
    return not file.added_lines.issuperset(syntax.lines_of(node)[1:-1] or syntax.lines_of(node))
