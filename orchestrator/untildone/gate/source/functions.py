"""The functions of a source file."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from untildone.gate.source import syntax
from untildone.gate.source.languages import Language, language_of
from untildone.gate.source.syntax import Node, field_text

LONGEST_FILE = 1_000_000  # characters; a longer one is generated or bundled
# The nodes that bind a value to a name, each with the field that holds the name.
_BINDINGS = {
    "assignment": "left",
    "assignment_expression": "left",
    "variable_declarator": "name",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
    "var_spec": "name",
}
_RUST_TEST = re.compile(r"#!?\[\s*(?:cfg\((?:all\()?\s*test\b|(?:\w+::)*(?:\w*test|bench)\b)")
_EXPORTS = re.compile(r"^(?:module\.)?exports\b\.?|\.prototype(?=\.)")


@dataclass(frozen=True, eq=False)
class Function:
    """A named function or method, or an anonymous one that is inside no other."""

    file: "SourceFile"
    name: str  # with its class or outer function, as in `Stack.push`; unique in the file
    node: Node
    body: Node  # a block, or the expression of a lambda or an arrow function
    outer: "Function | None"

    @property
    def short_name(self) -> str:
        """The name that a call uses."""
        return self.name.partition("#")[0].rpartition(".")[2] or self.name

    @cached_property
    def lines(self) -> range:
        return syntax.lines_of(self.node)

    @property
    def place(self) -> str:
        """The name and where it is, for a message."""
        return f"{self.name} ({self.file.path}:{self.lines.start})"

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters, without `self`, `cls` or a receiver."""
        listed = self.node.field("parameters") or self.node.field("parameter")
        if listed is None:
            return ()
        not_names = [
            each.field(name) for each in syntax.parts(listed) for name in ("value", "right", "type")
        ]
        skipped = {syntax.span(each) for each in not_names if each}
        nodes = syntax.walk(listed, lambda each: syntax.span(each) in skipped)
        kinds = ("identifier", "shorthand_property_identifier_pattern")
        names = (each.text() for each in nodes if each.kind() in kinds)
        return tuple(name for name in names if name not in ("self", "cls"))

    @cached_property
    def decorators(self) -> tuple[str, ...]:
        """The text of its decorators, or in Rust of its attributes."""
        return decorators_of(self.node)

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of its body, among them the name of everything that it uses."""
        return frozenset(re.findall(r"[\w$]+", self.body.text()))

    @cached_property
    def code(self) -> tuple[str, ...]:
        """Equal for two versions that differ only in layout, comments and inner functions."""
        inner = {syntax.span(each.node) for each in self.file.functions if each.outer is self}
        kinds = self.file.language.functions
        return syntax.code_of(
            self.node, lambda each: each.kind() in kinds and syntax.span(each) in inner
        )

    @cached_property
    def is_test(self) -> bool:
        """Whether it is in a file of tests, or is Rust that is compiled only for tests."""
        return self.file.is_test or self.file.is_in_inline_tests(self.node)

    @cached_property
    def is_public(self) -> bool:
        """Whether code in another module or package is meant to call it."""
        if self.outer or self.is_test:
            return False
        match self.file.language.family:
            case "python":
                return not any(re.match(r"_(?!_\w+__)", part) for part in self.name.split("."))
            case "go":
                return all(part[:1].isupper() for part in self.name.split("."))
            case "rust":
                return _is_public_in_rust(self.node)
            case "javascript":
                return self._is_exported()

    def _is_exported(self) -> bool:
        holder = self.node if self.node.field("name") else self.node.parent() or self.node
        if re.search(r"(?:^|\.)[_#]", self.name) or re.match(r"private\b", holder.text()):
            return False
        statement = [self.node, *self.node.ancestors()][-2]
        if re.match(r"export\b|(?:module\.)?exports\b", statement.text()):
            return True
        return self.name.partition(".")[0] in self.file.exported_names


@dataclass(frozen=True, eq=False)
class SourceFile:
    """One version of a file. It is parsed when first asked."""

    path: str
    text: str
    language: Language
    is_test: bool = False

    @cached_property
    def root(self) -> Node:
        return syntax.parse(self.text, self.language)

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        """All of them in the order of the text, so an outer one is before those inside it."""
        found: list[Function] = []
        open_ones: list[Function] = []
        times_named: Counter[str] = Counter()
        for node in self.find_all(*self.language.functions):
            while open_ones and syntax.span(open_ones[-1].node)[1] <= syntax.span(node)[0]:
                open_ones.pop()
            outer = open_ones[-1] if open_ones else None
            body, name = node.field("body"), _name(node, self.language, outer)
            if body and name:
                times_named[name] += 1
                suffix = f"#{times_named[name]}" if times_named[name] > 1 else ""
                found.append(Function(self, name + suffix, node, body, outer))
                open_ones.append(found[-1])
        return tuple(found)

    @cached_property
    def exported_names(self) -> frozenset[str]:
        """The words of JavaScript's `export {…}`, `export default x` and `module.exports = …`."""
        lists = re.compile(r"export\s*(?:\{|=|default\s+\w+\s*;?$)|(?:module\.)?exports\b")
        texts = (each.text() for each in self.root.children())
        return frozenset(
            word for text in texts if lists.match(text) for word in re.findall(r"[\w$]+", text)
        )

    def find_all(self, *kinds: str) -> list[Node]:
        """Return the nodes of these kinds, all of which the grammar must have."""
        return self.root.find_all(any=[{"kind": kind} for kind in kinds])

    def function_around(self, node: Node) -> Function | None:
        """Return the innermost function that holds a node of this file."""
        start, end = syntax.span(node)
        line = syntax.line_of(node)
        for function in reversed(self.functions):
            if line in function.lines:
                first, last = syntax.span(function.node)
                if first <= start and end <= last:
                    return function
        return None

    def is_in_inline_tests(self, node: Node) -> bool:
        """Whether the node is part of a Rust item that is compiled only for tests."""
        return any(start <= syntax.span(node)[0] < end for start, end in self.inline_tests)

    @cached_property
    def inline_tests(self) -> tuple[tuple[int, int], ...]:
        """The offsets of the Rust items that are compiled only for tests."""
        if self.language.family != "rust" or "test" not in self.text:
            return ()
        items = self.find_all("mod_item", "function_item", "impl_item")
        tests = (each for each in items if any(map(_RUST_TEST.match, decorators_of(each))))
        return tuple(map(syntax.span, tests))


def read(path: str, text: str, is_test: bool = False) -> SourceFile | None:
    """Return the file, or None if it is in another language or too long to be hand-written."""
    language = language_of(path, text)
    if language is None or len(text) > LONGEST_FILE:
        return None
    return SourceFile(path, text, language, is_test)


def decorators_of(node: Node) -> tuple[str, ...]:
    """Return the text of the decorators or attributes before a definition."""
    found = []
    before = node.prev()
    while before and (
        before.kind() in ("decorator", "attribute_item") or syntax.is_comment(before)
    ):
        if not syntax.is_comment(before):
            found.append(before.text())
        before = before.prev()
    return tuple(reversed(found))


def _name(node: Node, language: Language, outer: Function | None) -> str:
    """Return a function's full name, or "" for one that is only a part of `outer`."""
    own = _bound_name(node) or field_text(node, "name")
    if not own:
        return "" if outer else _name_of_callback(node)
    names = [own]
    if receiver := node.field("receiver"):
        names += [each.text() for each in receiver.find_all(kind="type_identifier")[:1]]
    for above in node.ancestors():
        if outer and syntax.span(above) == syntax.span(outer.node):
            names.append(outer.name)
            break
        if above.kind() in language.containers or above.kind() == "object":
            names.append(
                field_text(above, "name") or field_text(above, "type") or _bound_name(above)
            )
    return ".".join(name.partition("<")[0] for name in reversed(names) if name)


def _bound_name(node: Node) -> str:
    """Return the name that a function, class or object is assigned to, or ""."""
    holder = node.parent()
    if holder and holder.kind() == "expression_list":  # in Go
        holder = holder.parent()
    if holder is None or holder.kind() not in _BINDINGS:
        return ""
    return _EXPORTS.sub("", field_text(holder, _BINDINGS[holder.kind()])).strip("'\"")


def _name_of_callback(node: Node) -> str:
    """Name an anonymous function after the call that it is given to, as in `app.get('/')`."""
    arguments = node.parent()
    call = arguments and arguments.parent()
    if not (arguments and call and arguments.kind() in ("arguments", "argument_list")):
        return "(anonymous)"
    callee = "".join(field_text(call, "function").split())[-40:]
    first = syntax.parts(arguments)[0]
    return f"{callee}({first.text()[:60] if 'string' in first.kind() else ''})"


def _is_public_in_rust(node: Node) -> bool:
    holder = next((each for each in node.ancestors() if each.kind() != "declaration_list"), node)
    if holder.kind() == "impl_item" and holder.field("trait"):
        return True
    marked = holder if holder.kind() == "trait_item" else node
    return any(each.text() == "pub" for each in marked.children()[:1])
