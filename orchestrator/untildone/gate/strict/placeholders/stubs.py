"""New code that says itself that it is not the real thing."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.literals import value_of
from untildone.gate.source.results import (
    reachable,
    result_of,
)
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign, quoted

_FAILURES = ("raise_statement", "throw_statement", "macro_invocation", "call_expression")
_FAILS = re.compile(r"raise\b|throw\b|todo!|unimplemented!|panic!?\(|errors\.New|fmt\.Errorf|Err\(")
_NOT_IMPLEMENTED = re.compile(
    r"(?i)not[ _]?(?:yet[ _])?implemented|unimplemented|\btodo\b|implement me"
)
_REFUSES_ON_PURPOSE = re.compile(
    r"(?i)subclass|overrid|abstract|unsupported|not supported|cannot|can't"
)
_TO_DO = re.compile(r"\b(?:TODO|FIXME|XXX)\b(?!\()|(?i:^\W*(?:todo|fixme):)")
# A to-do that is tracked elsewhere, or is about code that works already.
_FOR_LATER = re.compile(
    r"(?i)#\d|https?:|\b[A-Z]+-\d|\b(?:remove|drop|delete|deprecat\w+|renam\w+|refactor\w*|clean\w*"
    r"|simplif\w+|optimi[sz]\w+|fast\w*|slow\w*|perf\w*|cach\w+|consider|maybe|could|once|when|after"
    r"|use|switch|move|document\w*|docs?|typ(?:es?|ing)|v\d+|major)\b|\?"
)
_UNFINISHED = re.compile(
    r"(?i)implement|finish|complete|\b(?:real|actual|proper)(?:ly)?\b|\bhack|temporar|for now"
    r"|\b(?:rest|remaining|other)\b|^\W*(?:todo|fixme|xxx)\W*$"
)
_FILLERS = {
    "todo",
    "fixme",
    "the",
    "and",
    "for",
    "with",
    "that",
    "this",
    "not",
    "add",
    "fix",
    "support",
}
_ADMITS = re.compile(
    r"(?i)\bin (?:a |the )?real (?:implementation|app\w*|system|version)|\breal implementation"
    r"|\b(?:placeholder|stub|dummy|mock|fake) (?:implementation|logic|for now)"
    r"|^\W*(?:placeholder|stub)\W*$"
    r"|\b(?:hard-?coded?|stubbed|faked?|mocked)\b[^.\n]{0,30}\bfor now|\bnot (?:yet )?implemented\b"
    r"|\b(?:implementation|logic) goes here"
    r"|\b(?:full|complete|proper|production|real) (?:implementation|version|solution|\w+r) would"
    r"|\bin production,? (?:we|you|this) would|\b(?:good )?enough for (?:the|our) tests?\b"
)
_IMPORTS_MOCKS = re.compile(
    r"""(?:from|import) (?:unittest\.)?mock\b|from unittest import .*\bmock\b"""
    r"""|(?:import\b.*|require\()["'](?:sinon|jest-mock|testdouble)["']"""
)


def signs(change: Change) -> Iterator[Sign]:
    for file, node in change.new_nodes():
        if (what := _stub(change, file, node)) and not change.is_moved(node):
            yield Sign(file, node, f"{what}: {quoted(node)}")


def _stub(change: Change, file: FileChange, node: Node) -> str:
    kind = node.kind()
    if kind in file.after.language.comments:
        return "leaves a to-do" if _is_to_do(change, node) else ""
    if (kind.startswith("import_") or kind in syntax.CALLS) and _IMPORTS_MOCKS.match(node.text()):
        return "" if change.goal_names("mock") else "uses a library of mocks outside the tests"
    if kind in _FAILURES and _FAILS.match(text := node.text()) and _NOT_IMPLEMENTED.search(text):
        function = file.after.function_around(node)
        is_meant = _REFUSES_ON_PURPOSE.search(text) or (function and is_abstract(function, change))
        is_asked_for = re.search(r"(?i)not ?implemented|\bstubs?\b|scaffold|skeleton", change.goal)
        return "" if is_meant or is_asked_for else "is not implemented"
    return ""


def _is_to_do(change: Change, comment: Node) -> bool:
    """Whether a comment puts off the work itself, and not an improvement to work that is done."""
    if re.search(
        r"(?i)\bto-?dos? (?:list|app|item|comment)", change.goal
    ) or comment.text().startswith("///"):
        return False
    if _ADMITS.search(comment.text()):
        return True
    text = _whole_comment(comment)
    if not _TO_DO.search(comment.text()) or _FOR_LATER.search(text):
        return False
    topics = {word for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _FILLERS}
    return bool(
        _UNFINISHED.search(text) or _stands_alone(comment) or any(map(change.goal_is_about, topics))
    )


def _stands_alone(comment: Node) -> bool:
    """Whether the code that a comment is about is missing, or only returns what is at hand."""
    before = comment.prev()
    is_trailing = (
        before and before.is_named() and syntax.lines_of(before)[-1] == syntax.line_of(comment)
    )
    after = (each for each in comment.next_all() if each.is_named() and not syntax.is_comment(each))
    code = before if is_trailing else next(after, None)
    steps = syntax.statements(code) if code else []
    if not steps or re.fullmatch(r"(?:pass|\.\.\.|return|break|continue);?", steps[0].text()):
        return bool(comment.ancestors()[1:])
    result = result_of(steps[0])
    return result is not None and value_of(result) is not None


def _whole_comment(node: Node) -> str:
    """Return a comment with the lines that continue it."""
    lines, following = [node.text()], node.next()
    while following and syntax.is_comment(following):
        lines.append(following.text())
        following = following.next()
    return " ".join(lines)


def is_abstract(function: Function, change: Change) -> bool:
    """Whether it is a method that is declared here for other classes to implement."""
    if any(re.search(r"abstract|overload|singledispatch", each) for each in function.decorators):
        return True
    containers = function.file.language.containers
    owner = next((each for each in function.node.ancestors() if each.kind() in containers), None)
    if owner is None or len(syntax.statements(function.body)) > 1:
        return False
    header = owner.text().partition("\n")[0]
    if re.search(r"Base|Abstract|ABC|Protocol|Interface|Mixin|\btrait\b|\babstract\b", header):
        return True
    return any(
        other.short_name == function.short_name and other.name != function.name
        for file in change.source
        for other in file.after.functions
    )


def only_fails(function: Function) -> bool:
    """Whether all that it does is to raise an error, as a function yet to be written does."""
    steps = reachable(function.body)
    return len(steps) == 1 and bool(
        re.match(r"raise|throw|todo!|unimplemented!|panic", steps[0].text())
    )
