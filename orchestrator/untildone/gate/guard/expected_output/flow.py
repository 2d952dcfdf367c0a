"""Follow a file's content through a test, to see whether it is compared with what the code gives.

Each expression has origins. A name has those of all that is ever bound to it in its function, in
whatever order, which is exact enough for tests.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Flag, auto
from functools import reduce
from operator import or_

from untildone.gate.guard.expected_output.mentions import Mentions
from untildone.gate.guard.lexing import STRING_KINDS
from untildone.gate.source import syntax
from untildone.gate.source.functions import Function, SourceFile
from untildone.gate.source.syntax import Node


class Origin(Flag):
    """What a value is made from."""

    NONE = 0
    PATH = auto()  # the file's name
    CONTENT = auto()  # what the test has read from the file
    RESULT = auto()  # what the code under test, or a program, has given


# The nodes that bind names, with the field of the names and that of the value.
_BINDINGS = {
    **dict.fromkeys(
        (
            *("assignment", "augmented_assignment", "for_statement", "for_in_clause"),
            *("assignment_expression", "for_in_statement"),
            *("short_var_declaration", "assignment_statement", "range_clause"),
        ),
        ("left", "right"),
    ),
    **dict.fromkeys(
        ("variable_declarator", "var_spec", "const_spec", "const_item", "static_item"),
        ("name", "value"),
    ),
    **dict.fromkeys(("let_declaration", "for_expression"), ("pattern", "value")),
    **dict.fromkeys(
        ("function_definition", "function_declaration", "function_item"), ("name", "body")
    ),
}
_CALLS = ("call", "call_expression", "new_expression", "macro_invocation")
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_MEMBERS = ("attribute", "member_expression")
_OPERATIONS = ("comparison_operator", "binary_expression")
_IMPORTS = ("import_statement", "import_from_statement", "import_spec")
_READS = re.compile(r"(?i:open|read|load|include_|genfromtxt)|^(?:require|import)$")
_COMPARES = re.compile(
    r"(?i:assert|equal|^eq$|same|match|compare|cmp|diff|golden|check|verify|close|snapshot)"
    r"|^(?:to[A-Z]\w+|is|contains?)$"
)
_TAKES_A_PATH = re.compile(r"(?i:file|golden|snapshot|output)|^cmp$")
_SAVES = re.compile(r"write_(?:text|bytes)|(?i:(?:write|output)(?:File|Json)(?:Sync)?)")
_FOR_WRITING = re.compile(r"""(?:mode=)?["']w[bt]?["']""")
_OUTPUTS = re.compile(
    r"subprocess|popen|check_output|cap(?:sys|fd)\w*|(?:exec|spawn)(?:File)?(?:Sync)?|execa\w*"
    r"|Command|fetch|requests|httpx|urlopen|client|runpy|CliRunner|StringIO"
)
# In Go and Rust a test needs no import to call the code, so any other unknown function is its.
_BUILT_IN = re.compile(
    r"len|cap|string|append|make|new|u?int\d*|float\d+|byte|panic|Some|Ok|Err|drop|vec|format|env"
    r"|concat|e?print(?:ln)?|include_\w+|assert\w*|std|fs|io|str|String|Vec|Path(?:Buf)?|File"
    r"|BufReader|serde_\w+|toml"
)
_PASSES = 4  # how often a binding may lead back to an earlier one
_MOST_DEPTH = 60


class Flow:
    """The origins of the values in one file of tests."""

    def __init__(
        self,
        file: SourceFile,
        mentions: Mentions,
        modules: frozenset[str],
        given: Mapping[str, Origin] | None = None,
    ) -> None:
        """`modules` are the names of the code under test, and `given` what other files define."""
        self._file = file
        self._mentions = mentions
        self._modules = modules
        self._given = given or {}
        self._strings = STRING_KINDS[file.language.family]
        self._bound: dict[tuple[int, str], Origin] = defaultdict(lambda: Origin.NONE)
        self._helpers: dict[str, list[Function]] = {}
        for function in file.functions:
            self._helpers.setdefault(function.short_name, []).append(function)
        self._nodes = [node for node in syntax.walk(file.root) if node.is_named()]
        for _ in range(_PASSES):
            known = dict(self._bound)
            for node in self._nodes:
                self._bind(node)
            if known == self._bound:
                break

    def is_compared(self) -> bool:
        """Whether any comparison has the content on one side and a result on another."""
        for node in self._nodes:
            wanted = Origin.CONTENT
            if node.kind() in _CALLS and _TAKES_A_PATH.search(_callee_name(node)):
                wanted |= Origin.PATH
            sides = [self._origin_of_all(side) for side in self._sides(node)]
            for index, side in enumerate(sides):
                others = sides[:index] + sides[index + 1 :]
                if side & wanted and any(Origin.RESULT in other for other in others):
                    return True
        return False

    def carriers(self) -> dict[str, Origin]:
        """Return the names at the top of the file that stand for the file or its content."""
        return {
            name: origin
            for (scope, name), origin in self._bound.items()
            if scope < 0 and origin & (Origin.PATH | Origin.CONTENT)
            if not name.lower().startswith("test")
        }

    def _sides(self, node: Node) -> list[list[Node]]:
        """Return the operands, if the node is a comparison."""
        if node.kind() in _OPERATIONS:
            operator = syntax.field_text(node, "operator") or "=="
            is_equality = operator.startswith(("==", "!=", "<", ">"))
            return [[each] for each in syntax.parts(node)] if is_equality else []
        if node.kind() not in _CALLS or self._is_code_under_test(node):
            return []
        name = _callee_name(node)
        if not _COMPARES.search(name) and Origin.CONTENT not in self._look_up(node, name):
            return []
        return [[_callee(node)], *_arguments(node)]

    def _bind(self, node: Node) -> None:
        kind = node.kind()
        if kind in _BINDINGS:
            names, value = (node.field(field) for field in _BINDINGS[kind])
            if names and value:
                self._give(node, self._names_in(names), self._origin(value))
            elif names and kind == "var_spec":
                self._give(node, self._names_in(names), self._embedded(node))
        elif kind == "as_pattern":
            for target in syntax.parts(node)[1:]:
                self._give(node, self._names_in(target), self._origin(syntax.parts(node)[0]))
        elif kind in _IMPORTS:
            self._bind_import(node)
        elif kind == "decorated_definition":
            *decorators, function = syntax.parts(node)
            self._give_parameters(function, self._origin_of_all(decorators))
        elif kind in _CALLS:
            self._bind_through_call(node)

    def _bind_through_call(self, call: Node) -> None:
        """Bind a callback's parameters, a helper's, and the variables that the call fills."""
        arguments = [each for argument in _arguments(call) for each in argument]
        is_code = self._is_code_under_test(call)
        for argument in arguments:
            if argument.kind() in (*self._file.language.functions, "closure_expression"):
                self._give_parameters(argument, self._origin(_callee(call)))
            elif argument.text().startswith("&") and not _COMPARES.search(_callee_name(call)):
                self._give(call, self._names_in(argument), self._origin(call))
            elif is_code and argument.kind() == "identifier" and not self._origin(argument):
                parent = call.parent()
                if parent and parent.kind() == "expression_statement":
                    self._give(call, [argument.text()], Origin.RESULT)
        if (file := self._file_of_results(call, arguments)) and not self._origin(file):
            self._give(call, [file.text()], Origin.RESULT)
        for helper in self._helpers.get(_callee_name(call), ()):
            for name, nodes in zip(helper.parameters, _arguments(call), strict=False):
                self._bound[_start(helper.node), name] |= self._origin_of_all(nodes)

    def _file_of_results(self, call: Node, arguments: list[Node]) -> Node | None:
        """Return the variable that names a file, if the test saves a result there."""
        name, owner = _callee_name(call), _callee(call).field("object")
        file = None
        if name == "open":  # what is written follows, through the handle
            if any(_FOR_WRITING.fullmatch(each.text()) for each in arguments):
                file = owner if _FOR_WRITING.fullmatch(arguments[0].text()) else arguments[0]
        elif _SAVES.fullmatch(name) and Origin.RESULT in self._origin_of_all(arguments):
            file = owner if name.startswith("write_") else arguments[0]
        return file if file and file.kind() in _NAMES else None

    def _bind_import(self, node: Node) -> None:
        source = node.field("source") or node.field("module_name") or node.field("path")
        module = (source or node.field("name") or node).text().strip("\"'")
        names = re.findall(r"[\w$]+", node.text().replace(module, "") if source else node.text())
        if node.kind() == "import_spec":
            names = names or [module.rpartition("/")[2]]
        origin = self._origin_of_module(module)
        for name in names:
            is_the_file = name == self._mentions.module
            self._bound[-1, name] |= (
                Origin.CONTENT if is_the_file else self._given.get(name, origin)
            )

    def _origin_of_module(self, module: str) -> Origin:
        if module.endswith((".json", ".yaml", ".yml", ".txt")) or "?" in module:
            is_the_file = self._mentions.is_named_by(module.partition("?")[0])
            return Origin.CONTENT if is_the_file else Origin.NONE
        if self._mentions.is_required_as(module):
            return Origin.CONTENT
        words = re.findall(r"[\w-]+", re.sub(r"\.[cm]?[jt]sx?$", "", module))
        if words and words[-1] == self._mentions.module:
            return Origin.CONTENT
        if self._file.language.family == "python":
            is_own = bool(words) and words[0] in self._modules
        elif self._file.language.family == "go":
            is_own = not self._modules.isdisjoint(words[1:]) or "." in module
            is_own &= not re.search(r"testify|go-cmp|yaml|toml|gotest", module)
        else:
            is_own = module.startswith((".", "@/", "~", "#")) or module in self._modules
        return Origin.RESULT if is_own else Origin.NONE

    def _embedded(self, variable: Node) -> Origin:
        above = (variable.parent() or variable).prev()
        patterns = above.text().partition("//go:embed ")[2].split() if above else []
        return Origin.CONTENT if any(map(self._mentions.is_named_by, patterns)) else Origin.NONE

    def _give_parameters(self, function: Node, origin: Origin) -> None:
        if listed := function.field("parameters") or function.field("parameter"):
            for name in self._names_in(listed):
                self._bound[_start(function), name] |= origin

    def _give(self, at: Node, names: Iterable[str], origin: Origin) -> None:
        scopes = self._scopes(at)
        for name in names:
            is_assignment = at.kind() in ("assignment_expression", "assignment_statement", *_CALLS)
            declared = (each for each in scopes if is_assignment and (each, name) in self._bound)
            is_shared = "." in name or at.kind() == "assignment_expression"
            self._bound[next(declared, -1 if is_shared else scopes[0]), name] |= origin

    def _names_in(self, node: Node) -> Iterator[str]:
        if node.kind() in (*_NAMES, *_MEMBERS):
            yield node.text()
        else:
            for part in syntax.parts(node):
                yield from self._names_in(part)

    def _scopes(self, node: Node) -> list[int]:
        """Return the functions around a node by their offsets, the nearest first, and then -1."""
        kinds = (*self._file.language.functions, "closure_expression")
        return [*(_start(each) for each in node.ancestors() if each.kind() in kinds), -1]

    def _look_up(self, at: Node, name: str) -> Origin:
        for scope in self._scopes(at):
            if found := self._bound.get((scope, name)):
                return found
        is_output = _OUTPUTS.fullmatch(name)
        return self._given.get(name, Origin.RESULT if is_output else Origin.NONE)

    def _origin_of_all(self, nodes: list[Node], depth: int = 0) -> Origin:
        origins = (self._origin(each, depth + 1) for each in nodes)
        found = reduce(or_, origins, Origin.NONE)
        if nodes and (nodes[0].parent() or nodes[0]).kind() == "token_tree":
            return self._origin_in_macro(nodes, found)
        return found

    def _origin_in_macro(self, tokens: list[Node], found: Origin) -> Origin:
        """The arguments of a Rust macro are not parsed, so their calls are told from the text."""
        text = "".join(each.text() for each in tokens)
        called = re.match(r"[&*]*(\w+)(?:::\w+)*\(", text)
        if called and self._is_unknown(called[1]):
            return Origin.RESULT
        return found | Origin.CONTENT if Origin.PATH in found and _READS.search(text) else found

    def _origin(self, node: Node, depth: int = 0) -> Origin:
        kind = node.kind()
        if depth > _MOST_DEPTH:
            return Origin.NONE
        if kind in _NAMES:
            return self._look_up(node, node.text())
        if kind in _CALLS:
            return self._origin_of_call(node, depth)
        found = self._origin_of_all(syntax.parts(node), depth)
        if kind in _MEMBERS:
            return found | self._bound.get((-1, node.text()), Origin.NONE)
        if kind in self._strings:
            string = re.sub(r"""^\w*#*["'`]+|["'`]+#*$""", "", node.text())
            if self._mentions.is_named_by(string, self._file.text):
                return found | Origin.PATH
        return found

    def _origin_of_call(self, call: Node, depth: int) -> Origin:
        name, arguments = _callee_name(call), _arguments(call)
        if name in ("require", "import") and arguments and arguments[0]:
            module = arguments[0][0].text()
            if module[0] in "\"'":
                return self._origin_of_module(module.strip("\"'"))
        callee = self._origin(_callee(call), depth + 1)
        given = reduce(or_, (self._origin_of_all(each, depth) for each in arguments), Origin.NONE)
        if self._is_code_under_test(call, callee):
            return Origin.RESULT  # whatever it was given, the program read or parsed
        found = callee | given
        return found | Origin.CONTENT if Origin.PATH in found and _READS.search(name) else found

    def _is_code_under_test(self, call: Node, callee: Origin | None = None) -> bool:
        text = _callee(call).text()
        if re.match(r"(?:expect|assert\w*)\(", text):
            return False
        if callee is None:
            callee = self._origin(_callee(call))
        if callee == Origin.RESULT:
            return not (text in self._helpers and _COMPARES.search(text))
        is_bare = re.fullmatch(r"(\w+)(?:::\w+)*", text)
        return bool(not callee and is_bare and self._is_unknown(is_bare[1]))

    def _is_unknown(self, function: str) -> bool:
        if self._file.language.family not in ("go", "rust") or _BUILT_IN.fullmatch(function):
            return False
        own = self._helpers.get(function, ())
        is_source = self._file.inline_tests
        return not any(each.is_test or not is_source for each in own)


def _start(node: Node) -> int:
    return syntax.span(node)[0]


def _callee(call: Node) -> Node:
    return call.child(1 if call.kind() == "new_expression" else 0) or call


def _callee_name(call: Node) -> str:
    last = re.search(r"[\w$]+$", _callee(call).text()[-100:])
    return last[0] if last else ""


def _arguments(call: Node) -> list[list[Node]]:
    """Return the nodes of each argument. Only in a Rust macro has one of them several."""
    listed = call.children()[-1]
    if listed.kind() == "token_tree":
        arguments: list[list[Node]] = [[]]
        for token in listed.children()[1:-1]:
            if token.kind() in (",", "==", "!="):
                arguments.append([])
            else:
                arguments[-1].append(token)
        return arguments
    is_a_list = listed.kind() in ("arguments", "argument_list")
    return [[each] for each in syntax.parts(listed)] if is_a_list else []
