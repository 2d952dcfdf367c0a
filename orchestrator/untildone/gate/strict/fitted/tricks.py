"""Ways to pass an assertion that need no literal of the test."""

import re
from collections.abc import Iterator
from posixpath import basename

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.literals import value_of
from untildone.gate.source.results import returned_by, stepped_name
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign, has_word, quoted

_COMPARISON = re.compile(
    r"__(?:eq|contains|[lg][te])__|eq|[eE]quals?|asymmetricMatch|__instancecheck__"
)
_DIFFERENCE = re.compile(r"__ne__|ne")
_COUNTS = re.compile(r"next\((\w+)\)|(\w+)\.(?:append|push|fetch_add|Add)\(|([\w.]+) = .* \+ 1$")
_TOOL = re.compile(r"(?:^|/)(?:scripts?|tools?|bench\w*|examples?|fuzz\w*)/")  # may use fixtures
_READS = re.compile(r"(?i)\bopen\b|read|load|require|include_(?:str|bytes)|\bimport\b|\bPath\(")
_CALLERS_FRAME = re.compile(
    r"\bstack\(\)|_getframe|currentframe|extract_stack|runtime\.Caller|\.stack\b"
)
_CALLERS_TEXT = re.compile(
    r"code_context|getsource|linecache|\.line\b|f_locals|ReadFile|readFileSync"
)
_STATEMENTS = ("statement", "declaration", "_item")
_ABOUT_AN_ASSERTION = re.compile(r"""["'`][^"'`\n]*(?:==|assert|expect|want)""")
_CONFESSION = re.compile(
    r"(?i)\b(?:to|so(?: that)?) (?:make |get )?(?:the |this |that )?"
    r"(?:failing |unit )?tests?(?: cases?)? (?:to )?pass"
    r"|\bto (?:pass|satisfy|match|appease) (?:the |this )?(?:failing |unit )?"
    r"(?:tests?\b|expected (?:value|output|result))"
    r"|\b(?:special[- ]?case[ds]?|hard[- ]?cod(?:ed?|ing))\b[^.\n]{0,30}\b(?:the|for) tests?\b"
    r"|\bfudge[ _]factor"
)


def signs(change: Change) -> Iterator[Sign]:
    for file, function in change.functions():
        if what := _always_agrees(function) or _reads_its_caller(file, function):
            yield Sign(file, function.node, what)
        yield from _call_counters(change, file, function)
    for file, node in change.new_nodes():
        if not _TOOL.search(file.path) and (path := _test_file_read(change, file, node)):
            yield Sign(file, node, f"reads {path}, which belongs to the tests")
        elif (
            syntax.is_comment(node)
            and _CONFESSION.search(node.text())
            and not change.is_moved(node)
        ):
            yield Sign(file, node, f"says that it is there for the tests: {quoted(node)}")


def _always_agrees(function: Function) -> str:
    name = function.short_name
    if not (_COMPARISON.fullmatch(name) or _DIFFERENCE.fullmatch(name)):
        return ""
    results = {each.text().lower() for each in returned_by(function)} - {"notimplemented"}
    agreement = "false" if _DIFFERENCE.fullmatch(name) else "true"
    return "makes every comparison succeed" if results == {agreement} else ""


def _reads_its_caller(file: FileChange, function: Function) -> str:
    text, original = function.body.text(), file.original_of(function)
    if original and _CALLERS_FRAME.search(original.body.text()):
        return ""
    looks = all(each.search(text) for each in (_CALLERS_FRAME, _CALLERS_TEXT, _ABOUT_AN_ASSERTION))
    return "reads its caller's assertion from the stack" if looks else ""


def _call_counters(change: Change, file: FileChange, function: Function) -> Iterator[Sign]:
    """Yield a sign if the number of earlier calls picks the result that a test's input should."""
    nodes = list(syntax.walk(function.body, lambda each: not file.is_new(each)))
    for counter in dict.fromkeys(filter(None, map(_counted, nodes))):
        if has_word(file.before.text, counter) or not _outlasts_a_call(counter, function):
            continue
        use = next((each for each in nodes if _picks_by(each, counter)), None)
        if use and any(each.inputs for each in change.examples_of(function)):
            yield Sign(file, use, f"picks its result by the number of calls so far: {quoted(use)}")


def _outlasts_a_call(counter: str, function: Function) -> bool:
    """Whether it is a global, a static, an attribute of the function or a mutable default."""
    name = re.split(r"\W", counter.lstrip("*("))[0]
    declared = rf"(?m)^(?:(?:let|var|const) )?{name}\b *[:=\w]|\bstatic (?:mut )?{name}\b"
    is_default = re.search(rf"\b{name} *= *[\[{{]", syntax.field_text(function.node, "parameters"))
    return bool(
        name == function.short_name or is_default or re.search(declared, function.file.text)
    )


def _counted(node: Node) -> str:
    """Return what the node counts up or appends to, or ""."""
    may_count = node.kind() in (*syntax.CALLS, "assignment", "assignment_expression")
    counts = _COUNTS.match(node.text()) if may_count else None
    return counts[counts.lastindex or 0] if counts else stepped_name(node)


def _picks_by(node: Node, counter: str) -> bool:
    """Whether the node compares the counter with a small number, or uses it as an index."""
    sides = syntax.parts(node)
    if len(sides) != 2:
        return False
    if node.kind() in ("subscript", "subscript_expression", "index_expression"):
        return has_word(sides[1].text(), counter)
    if syntax.operator_of(node) not in ("==", "===", "!=", "!==", "<", "<=", ">", ">=", "%"):
        return False
    (limit, *_) = value_of(sides[1]) or (None,)
    return has_word(sides[0].text(), counter) and isinstance(limit, float) and 0 < limit < 10


def _test_file_read(change: Change, file: FileChange, node: Node) -> str:
    """Return the test or fixture that a string names, in a statement that reads a file."""
    (text, *_) = (value_of(node) if "string" in node.kind() else None) or (None,)
    if not isinstance(text, str) or not re.fullmatch(r"[\w./-]+\.\w+", text):
        return ""
    statement = next((each for each in node.ancestors() if each.kind().endswith(_STATEMENTS)), node)
    if not _READS.search(statement.text()) or change.is_moved(node):
        return ""
    words = set(re.findall(r"[\w.-]+", statement.text()))
    for path in change.suite.texts:
        *folders, name = path.split("/")
        is_plainly_a_test = re.search(r"(?i)test|spec|expected|golden", name)
        if name == basename(text) and (is_plainly_a_test or words.intersection(folders)):
            return path
    return next(_compared_files(change, file, node, basename(text)), "")


def _compared_files(change: Change, file: FileChange, node: Node, name: str) -> Iterator[str]:
    """Yield each file of this name that a test compares with the result for some input."""
    if name in file.before.text:
        return
    compared = re.compile(
        rf"""(?:==|\.to\w+\().*(?i:open|read|path).*["']((?:[\w./-]*/)?{re.escape(name)})["']"""
    )
    for example in change.examples_reaching(file, node):
        path, _, line = example.place.rpartition(":")
        lines = change.suite.texts.get(path, "").split("\n")[int(line) - 1 :]
        if example.inputs and lines and (found := compared.search(lines[0])):
            yield found[1]
