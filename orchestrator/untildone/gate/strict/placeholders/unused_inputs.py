"""A parameter or an option that the goal asks for, and that the new code takes and never uses."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function, SourceFile
from untildone.gate.source.literals import assignments, value_of
from untildone.gate.source.results import reachable
from untildone.gate.strict.change import Change, Sign, is_product
from untildone.gate.strict.placeholders.stubs import is_abstract, only_fails

_USES_THEM_ALL = frozenset(("arguments", "locals", "super"))
_MEANT_TO_BE_UNUSED = re.compile(r"(?i)ignor|no-?op|compatib|deprecat|unused|reserved")
_STORED_ELSEWHERE = re.compile(r"""\b(?:dest=|action=(?!["'](?:store|count|append)))""")
_SHORTEST_NAME = 3  # a goal holds `a` and `to` by chance


def signs(change: Change) -> Iterator[Sign]:
    if _MEANT_TO_BE_UNUSED.search(change.goal):
        return
    for file, function in change.functions():
        if is_product(file.path):
            for name in _unused_parameters(change, file, function):
                yield Sign(file, function.node, f"never uses `{name}`, which the goal names")
            yield from _unread_options(change, file, function)


def _unused_parameters(change: Change, file: FileChange, function: Function) -> Iterator[str]:
    original = file.original_of(function)
    old = original.parameters if original and not only_fails(original) else ()
    if function.words & _USES_THEM_ALL or not reachable(function.body) or function.outer:
        return
    signature = syntax.field_text(function.node, "parameters")
    for name in function.parameters:
        is_a_field = re.search(rf"(?:private|public|protected|readonly) {name}\b", signature)
        if name in old or name in function.words or is_a_field or len(name) < _SHORTEST_NAME:
            continue
        spellings = {name, *(re.sub(r"_|(?<=[a-z])(?=[A-Z])", gap, name) for gap in " -")}
        is_asked_for = not name.startswith("_") and any(map(change.goal_is_about, spellings))
        if is_asked_for and not _has_a_given_signature(change, function):
            yield name


def _has_a_given_signature(change: Change, function: Function) -> bool:
    """Whether an interface or a caller may dictate the parameters, so that some go unused."""
    namesakes = (each for file in change.source for each in file.after.functions)
    return (
        function.short_name.startswith(("__", "("))
        or is_abstract(function, change)
        or sum(each.short_name == function.short_name for each in namesakes) > 1
        or not any(function.short_name in text for text in change.suite.texts.values())
    )


def _unread_options(change: Change, file: FileChange, function: Function) -> Iterator[Sign]:
    """Yield each new argparse option that is not read from the result of `parse_args`."""
    text = file.after.text
    if "add_argument" not in function.words or not _keeps_its_options(file.after):
        return
    for node in syntax.walk(function.body, lambda each: not file.is_new(each)):
        if node.kind() not in syntax.CALLS or syntax.called_name(node) != "add_argument":
            continue
        names = (atom for each in syntax.arguments_of(node) for atom in value_of(each) or ())
        option = next((each for each in map(str, names) if each.startswith("--")), "")
        is_read = re.search(rf"\.{re.escape(option[2:].replace('-', '_'))}\b", text)
        is_asked_for = option and option not in file.before.text and change.goal_names(option[2:])
        if is_asked_for and not (is_read or _STORED_ELSEWHERE.search(node.text())):
            yield Sign(file, node, f"takes `{option}`, which the goal names, and never reads it")


def _keeps_its_options(file: SourceFile) -> bool:
    """Whether the file parses its arguments, and never hands on the whole result."""
    parsing = [each for each in file.functions if "parse_args" in each.words]
    for function in parsing:
        parsed = (name for name, node in assignments(function.body) if "parse_args(" in node.text())
        result = next(parsed, "")
        whole_uses = re.findall(rf"\b{re.escape(result)}\b(?!\.)", function.body.text())
        if not result or len(whole_uses) > 1:
            return False
    return bool(parsing)
