"""The examples in tests: which literals go into a call, and which are expected of it. Pure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from untildone.gate.source import functions, syntax
from untildone.gate.source.functions import SourceFile
from untildone.gate.source.languages import JAVASCRIPT, PYTHON, language_of
from untildone.gate.source.literals import (
    ENTRIES,
    MAPS,
    SEQUENCES,
    Atom,
    Names,
    Value,
    assignments,
    literals_in,
    value_of,
    written,
)
from untildone.gate.source.results import constants_of
from untildone.gate.source.syntax import Node
from untildone.gate.strict.examples_in_text import as_assertions

# The calls of test frameworks, whose arguments are no inputs.
_ASSERTION = re.compile(
    r"to[A-Z]|(?i:assert|expect|should|(?:not)?(?:deep|strict)*equals?$|same$|is$|eql$|approx$)"
)
_MESSAGE = re.compile(r"(?:Error|Fatal|Log|Skip)f?$|(?:raises|patch)$")
_DECLARES_A_TEST = re.compile(r"(?:it|test|describe|Run)$")
_EXPECTED_KEY = re.compile(r"(?i:want|expect|exp$|out|result|answer)")
_LABEL_KEY = re.compile(r"(?i:name|desc|title|id$|label|msg)")
_RUST_BLOCK = re.compile(r"(?:for|if|while|loop|match|unsafe) |\{")
_SPAWNS = re.compile(r"\bsubprocess\b|child_process")
_PROGRAM = re.compile(r"""(\w+)\.(?:py|[cm]?js)["']""")
_MACRO = re.compile(r"\bvec!(?=\[)|(?<=\w)!(?=\()")
_IS_CHECK = re.compile(r"(?i)assert|expect\b|should|require\.|\bt\.\w+\(|==|!=")
_STATEMENTS = ("statement", "declaration")
_LONGEST_DATA_FILE = 100_000
_MOST_FILES = 40  # that are parsed for one question


class Example(NamedTuple):
    """One assertion, or one row of a table of cases."""

    place: str  # file and line
    called: frozenset[str]  # empty for a row of a data file
    inputs: tuple[Value, ...]  # the arguments that are literals
    expected: tuple[Value, ...]
    test: str = ""  # the name of its function

    @property
    def atoms(self) -> Value:
        """All that goes in."""
        return tuple(atom for value in self.inputs for atom in value)

    def takes(self, atom: Atom) -> bool:
        """Whether it goes in, if only as the text of an argument on a command line."""
        return written(atom) in map(written, self.atoms)

    def expects(self, value: Value) -> bool:
        """Whether it is expected, if only as a line of output."""
        return any(
            [written(atom).strip() for atom in each] == [written(atom).strip() for atom in value]
            for each in self.expected
        )


@dataclass
class Suite:
    """The tests and fixtures of a tree. A file is parsed only once its examples may matter."""

    texts: Mapping[str, str]
    inline: Sequence[SourceFile] = ()  # source files that hold tests
    _examples: dict[str, list[Example]] = field(default_factory=dict)
    _by_names: dict[frozenset[str], list[Example]] = field(default_factory=dict)

    def calling(self, names: frozenset[str]) -> list[Example]:
        """Return the examples that call one of these, and those of data files."""
        if names not in self._by_names:
            self._by_names[names] = self._search(names)
        return self._by_names[names]

    def _search(self, names: frozenset[str]) -> list[Example]:
        texts = {**self.texts, **{each.path: each.text for each in self.inline}}
        paths = [
            path
            for path, text in texts.items()
            if (
                len(text) < _LONGEST_DATA_FILE
                if path.endswith(".json")
                else any(name in text for name in names)
            )
        ]
        paths.sort(key=lambda path: path.endswith(".json"))
        for path in paths[:_MOST_FILES]:
            if path not in self._examples:
                self._examples[path] = list(_examples_in(path, texts[path], path in self.texts))
        found = (each for path in paths[:_MOST_FILES] for each in self._examples[path])
        return [each for each in found if not each.called or each.called & names]


def _examples_in(path: str, text: str, is_test: bool) -> Iterator[Example]:
    if path.endswith(".json"):
        yield from _rows(SourceFile(path, f"({text})", JAVASCRIPT), None, {}, frozenset())
        return
    if len(text) < _LONGEST_DATA_FILE and (language_of(path, text) is None or ">>> " in text):
        yield from _of_file(SourceFile(path, as_assertions(text), PYTHON, is_test=True))
    if path.endswith(".rs"):  # the grammar does not look inside a macro
        text = _MACRO.sub(lambda match: " " * len(match[0]), text)
    if file := functions.read(path, text, is_test):
        yield from _of_file(file)


def _of_file(file: SourceFile) -> Iterator[Example]:
    constants = constants_of(file)
    everything = frozenset(re.findall(r"[\w$]+", file.text))
    programs = frozenset(_PROGRAM.findall(file.text) if _SPAWNS.search(file.text) else ())
    kinds = file.language.functions
    for scope in (file.root, *file.find_all(*kinds)):
        if not (file.is_test or file.is_in_inline_tests(scope)):
            continue
        is_top = scope.parent() is None
        own = list(syntax.walk(scope, lambda each: each.kind() in kinds))
        names = dict(constants)
        called = everything if is_top else frozenset(re.findall(r"[\w$]+", scope.text()))
        yield from _rows(file, own, names, called)
        for example in _assertions(file, own, names):
            yield example._replace(called=example.called | programs)


def _assertions(file: SourceFile, nodes: list[Node], names: dict[str, Value]) -> Iterator[Example]:
    """Yield an example for each assertion. One that makes no call is about the calls before it."""
    called: frozenset[str] = frozenset()
    inputs: tuple[Value, ...] = ()
    is_used = False
    for step in _steps(nodes):
        assigned = {name: value_of(node, names) for name, node in assignments(step)}
        if assigned and None not in assigned.values():
            names.update({name: value for name, value in assigned.items() if value is not None})
            continue
        calls, given, expected = _split(step, names, file.language.functions)
        if is_used and given:
            called, inputs = frozenset(), ()
        called, inputs = called | calls, (*inputs, *given)
        is_used = bool(_IS_CHECK.search(step.text()) or not step.kind().endswith(_STATEMENTS))
        if called and is_used:
            yield Example(_place(file, step), called, inputs, expected, _test_around(file, step))


def _steps(nodes: list[Node]) -> Iterator[Node]:
    """Yield the simple statements, and the parts of each `if`'s header, in order."""
    simple = (
        *("expression_statement", "assert_statement", "lexical_declaration", "let_declaration"),
        *("variable_declaration", "short_var_declaration", "assignment_statement"),
    )
    body = nodes[0].field("body")
    if body and body.kind() not in syntax.BLOCKS:
        yield body
    for node in nodes:
        parent = node.parent()
        if node.kind() in simple and not _RUST_BLOCK.match(node.text()):
            yield node
        elif node.kind() == "call_expression" and parent and parent.kind() == "block":
            yield node  # the last expression of a block, in Rust
        elif node.kind() == "binary_expression" and syntax.operator_of(node) in ("!=", "=="):
            above = (each.kind() for each in node.ancestors() if each.kind() != node.kind())
            if next(above, "") == "if_statement":
                yield node


def _split(
    step: Node, names: Names, function_kinds: tuple[str, ...]
) -> tuple[frozenset[str], list[Value], tuple[Value, ...]]:
    """Return what a statement calls, the literals that it gives to those calls, and the others."""
    called: set[str] = set()
    inputs: list[Value] = []
    expected: list[Value] = []
    waiting = [(step, False)]
    while waiting:
        node, is_input = waiting.pop()
        if (value := value_of(node, names)) is not None:
            (inputs if is_input else expected).append(value)
            continue
        below = [(each, is_input) for each in syntax.parts(node)]
        if node.kind() == "assert_statement":
            below = below[:1]
        elif node.kind() in syntax.CALLS:
            name, callee = syntax.called_name(node), node.field("function")
            arguments = syntax.arguments_of(node)
            has_body = any(each.kind() in function_kinds for each in arguments)
            is_message = _MESSAGE.match(name) or (_DECLARES_A_TEST.match(name) and has_body)
            is_tested = not (_ASSERTION.match(name) or is_message)
            called.update([name] if is_tested else [])
            arguments = [] if is_message else arguments
            below = [(callee, is_input)] if callee and not callee.is_leaf() else []
            below += [(each, is_input or is_tested) for each in arguments]
        elif node.kind() in ("subscript", "subscript_expression", "index_expression"):
            below = below[:1]
        elif node.kind() in function_kinds and node.field("body") is not None:
            below = [each for each in below if each[0].kind() not in syntax.BLOCKS]
        waiting += below[::-1]
    return frozenset(called), inputs, tuple(expected)


def _rows(
    file: SourceFile, nodes: list[Node] | None, names: Names, called: frozenset[str]
) -> Iterator[Example]:
    """Yield the rows of each list of lists or records. The last cell is the expected one."""
    for table in syntax.walk(file.root) if nodes is None else nodes:
        if table.kind() not in SEQUENCES or table.kind() == "expression_list":
            continue
        for row in map(syntax.bare, syntax.parts(table)):
            is_call = row.kind() in syntax.CALLS and syntax.called_name(row) == "param"
            if not (is_call or row.kind() in SEQUENCES or row.kind() in MAPS):
                continue
            cells = syntax.arguments_of(row) if is_call else syntax.parts(row)
            cells = [each for each in cells if not _LABEL_KEY.match(_key_of(each))]
            wanted = [each for each in cells if _EXPECTED_KEY.match(_key_of(each))] or cells[-1:]
            given = [each for each in cells if not any(each is other for other in wanted)]
            inputs, expected = (_values(group, names) for group in (given, wanted))
            if inputs and expected:
                yield Example(_place(file, row), called, inputs, expected, _test_around(file, row))


def _values(cells: list[Node], names: Names) -> tuple[Value, ...]:
    nodes = (syntax.parts(each)[-1] if each.kind() in ENTRIES else each for each in cells)
    return tuple(value for node in nodes for _, value in literals_in(node, names))


def _key_of(cell: Node) -> str:
    return syntax.parts(cell)[0].text().strip("'\"") if cell.kind() in ENTRIES else ""


def _place(file: SourceFile, node: Node) -> str:
    return f"{file.path}:{syntax.line_of(node)}"


def _test_around(file: SourceFile, node: Node) -> str:
    function = file.function_around(node)
    return function.name if function else ""
