"""The single tests in a file, and what they check. Pure."""

import re
from functools import lru_cache
from typing import NamedTuple

from untildone.gate.source import syntax
from untildone.gate.source.functions import SourceFile, decorators_of
from untildone.gate.source.literals import value_of
from untildone.gate.source.results import reachable
from untildone.gate.source.syntax import Node

_JAVASCRIPT_TEST = re.compile(r"(?:t\.)?x?(?:it|test|specify)\b")
_CHECK = re.compile(
    r"(?i)assert|expect|should|verify|check|raises|throws|notthrow|warns|snapshot|\brequire\.|\bmust"
    r"|\bs*t\.(?!run|log|parallel|skip|helper|end|plan)\w+\(|\(t[,)]"
    r"|\bfail|\braise\b|\bthrow\b|panic|unwrap|\?;"
)
_TAUTOLOGY = re.compile(
    r"(?im)^\s*(?:assert (?:true|1)|assert (\w+) == \1|(?:self\.)?assert(?:true|\.ok|!)?\(true\)"
    r"|expect\((\w+)\)\.to(?:Be|Equal)\(\2\));?\s*$| or True$"
)


class Test(NamedTuple):
    """One test's function, or in JavaScript its call of `test` or `it`."""

    title: str
    node: Node
    body: Node

    @property
    def lines(self) -> range:
        return syntax.lines_of(self.node)


@lru_cache(maxsize=256)
def tests_in(file: SourceFile) -> list[Test]:
    if file.language.family == "javascript":
        calls = file.find_all("call_expression") if file.is_test else []
        return list(filter(None, map(_javascript_test, calls)))
    return [
        Test(each.short_name, each.node, each.body)
        for each in file.functions
        if each.is_test and not each.outer and _is_run(each.short_name, each.node, file)
    ]


def asserts_something(test: Test) -> bool:
    """Whether the test has an assertion, or a call that may hold one, which is not always true."""
    lines = (each.text() for each in reachable(test.body))
    code = "\n".join((*decorators_of(test.node), *lines))
    kept = (line for line in code.split("\n") if not _TAUTOLOGY.search(line))
    return any(map(_CHECK.search, kept))


def _is_run(name: str, node: Node, file: SourceFile) -> bool:
    if file.language.family == "rust":
        return any(re.match(r"#\[(?:\w+::)*\w*test\b", each) for each in decorators_of(node))
    return name.lower().startswith("test") and name != "TestMain"


def _javascript_test(call: Node) -> Test | None:
    arguments = syntax.arguments_of(call)
    if len(arguments) < 2 or not _JAVASCRIPT_TEST.match(syntax.callee_text(call)):
        return None
    body = next(filter(None, (each.field("body") for each in arguments[1:])), None)
    (title, *_) = value_of(arguments[0]) or (arguments[0].text(),)
    return Test(str(title), call, body) if body else None
