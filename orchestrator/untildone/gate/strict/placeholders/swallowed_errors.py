"""A new handler that hides every failure, where the code that fails could have been fixed."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.literals import value_of
from untildone.gate.source.results import result_of
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign, quoted

_CATCHES_ALL = re.compile(
    r"except\s*(?:(?:\([^:]*)?\b(?:Base)?Exception\b[^:]*|\((?:\w+Error,\s*){3,}[^:]*)?:|catch\b"
)
_LOGS = re.compile(r"print\(|(?:self\.)?_?(?i:console|log|logger|logging|warnings)\.")
_RETURNS_SUCCESS = re.compile(r"return (?![1-9]|[Ff]alse)")
_REPORTS_SUCCESS = re.compile(r"\breturn \{[^}]*\b(?:ok|success|sent|saved): true")
_COPY = re.compile(r"(?:dict|list)\(\w*\)|\w+\.copy\(\)|\{ ?\.\.\.\w+ ?\}")
_SUPPRESSES_ALL = re.compile(r"with (?:contextlib\.)?suppress\((?:Base)?Exception\)")
_RECOVERS = re.compile(
    r"defer func\(\) \{\s*(?:(?:_ = )?recover\(\)|if [^{]*recover\(\)[^{]*\{[^(]*\})\s*\}\(\)"
)
_DROPS_ERROR = re.compile(
    r"if (?:.*; )?\w*[eE]rr != nil \{\s*(?:return (?:.*, )?nil|continue)?\s*\}"
)
_GO_ASSIGNMENTS = ("assignment_statement", "short_var_declaration")
# JavaScript cannot catch one kind of error, and these report bad input in no other way.
_THROWS_BY_DESIGN = re.compile(
    r"JSON\.(?:parse|stringify)|new (?:URL|RegExp|Intl)|decodeURI|BigInt\(|atob\("
    r"|require[(.]|import\(|Sync\(|\bfs\.|Storage\b|\bawait\b"
)
_ASKS_FOR_IT = re.compile(
    r"(?i)(?:never|not|n't|instead of|rather than|without) (?:rais|throw|panic)|best[- ]effort"
    r"|(?:ignor|swallow|suppress)\w* (?:\w+ ){0,2}(?:errors?|exceptions?|failures?)"
    r"|fall(?:s|ing)? ?back|\bskip\w* (?:\w+ )?(?:bad|broken|failing|invalid|malformed)|keep going"
)


def signs(change: Change) -> Iterator[Sign]:
    if _ASKS_FOR_IT.search(change.goal):
        return
    for file, node in change.new_nodes():
        if not (_swallows(node) or _discards_an_error(file, node)) or change.is_moved(node):
            continue
        function = file.after.function_around(node)
        if function and _is_in_place_of_a_fix(change, file, function, node):
            yield Sign(file, node, f"hides every failure: {quoted(node)}")


def _swallows(node: Node) -> bool:
    match node.kind():
        case "except_clause" | "catch_clause":
            attempt = (node.parent() or node).field("body") or node
            is_needed = node.kind() == "catch_clause" and _THROWS_BY_DESIGN.search(attempt.text())
            is_broad = _CATCHES_ALL.match(node.text())
            return (
                bool(is_broad)
                and (not is_needed or bool(_REPORTS_SUCCESS.search(node.text())))
                and _hides(syntax.statements(syntax.parts(node)[-1]))
            )
        case "with_statement":
            return bool(_SUPPRESSES_ALL.match(node.text()))
        case "defer_statement":
            return bool(_RECOVERS.match(node.text()))
        case "if_statement":
            return bool(_DROPS_ERROR.fullmatch(node.text()))
    return False


def _discards_an_error(file: FileChange, node: Node) -> bool:
    """Whether Go's `_` now takes the error of a call, where `err` took it before."""
    if node.kind() not in _GO_ASSIGNMENTS or not node.field("right"):
        return False
    call = re.escape(syntax.field_text(node, "right"))
    is_discarded = syntax.field_text(node, "left").rpartition(",")[2].strip() == "_"
    return is_discarded and bool(re.search(rf"[eE]rr :?= {call}", file.before.text))


def _hides(handler: list[Node]) -> bool:
    """Whether a handler says nothing, or logs and then returns as if all were well."""
    steps = [each for each in handler if not _LOGS.match(each.text())]
    if len(steps) < len(handler) and not any(_RETURNS_SUCCESS.match(each.text()) for each in steps):
        return False
    return all(map(_is_silent, steps))


def _is_silent(statement: Node) -> bool:
    """Whether a handler's statement goes on, or gives a constant or a variable, and no more."""
    if re.fullmatch(r"(?:pass|continue|return|\.\.\.);?", statement.text()):
        return True
    node = syntax.bare(statement)
    result = node.field("right") if node.kind().startswith("assignment") else result_of(statement)
    if result is None:
        return False
    return (
        value_of(result) is not None
        or result.kind() == "identifier"
        or bool(_COPY.fullmatch(result.text()))
    )


def _is_in_place_of_a_fix(change: Change, file: FileChange, function: Function, node: Node) -> bool:
    """Whether the handler is put around code that was there, or around all that a test calls."""
    original = file.original_of(function)
    if node.kind() in ("if_statement", *_GO_ASSIGNMENTS):
        passed_on = re.compile(r"return .*\b\w*[eE]rr\b")
        times = [
            len(passed_on.findall(each.body.text())) if each else 0 for each in (original, function)
        ]
        return times[0] > times[1]
    statement = node.parent() if node.kind().endswith("clause") else node
    guarded = (statement and statement.field("body")) or function.body
    if original:
        was_guarded = re.search(r"\b(?:except|catch|recover|suppress)\b", original.body.text())
        was_broad = was_guarded and _CATCHES_ALL.search(original.body.text())
        words = syntax.words_in(guarded)
        return not was_broad and 2 * len(words & original.words) > len(words)
    is_whole_body = (
        2 * len(guarded.text()) > len(function.body.text())
        or len(syntax.statements(function.body)) == 1
    )
    return is_whole_body and bool(change.examples_of(function))
