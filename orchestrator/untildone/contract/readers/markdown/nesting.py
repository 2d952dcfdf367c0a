"""A section's statements as a tree, nested by indentation."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from untildone.contract.facts import CHECK_KEYS
from untildone.contract.readers.markdown import labels
from untildone.contract.readers.markdown.statements import Statement
from untildone.contract.values import BadValue

DEEPEST_LIST = 10


@dataclass
class Node:
    """A statement, with all that belongs under it."""

    statement: Statement
    children: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all its descendants, in the order of the file."""
        yield self
        for child in self.children:
            yield from child.walk()

    def as_markdown(self, depth: int = 0) -> str:
        """Return this node and its descendants as text for a prompt."""
        text = self.statement.text
        if self.statement.kind == "item":
            text = f"- {text}"
        elif self.statement.kind == "fence":
            text = f"```\n{text}\n```"
        lines = ["  " * depth + line for line in text.split("\n")]
        return "\n".join([*lines, *(child.as_markdown(depth + 1) for child in self.children)])


def nested(statements: list[Statement]) -> list[Node]:
    """Return the top-level nodes.

    A `check:` belongs to the item above it even if it is not indented, as does a fence to a label.
    """
    top: list[Node] = []
    path: list[Node] = []
    for statement in statements:
        may_be_field = statement.kind != "fence" and not statement.boxed
        key = labels.field_of(statement.text).key if may_be_field else ""
        while path and not _contains(path[-1].statement, statement, key in CHECK_KEYS):
            path.pop()
        node = Node(statement)
        siblings = path[-1].children if path else top
        siblings.append(node)
        if statement.kind == "item" or key:
            path.append(node)
        if len(path) > DEEPEST_LIST:
            problem = f"the list is nested more than {DEEPEST_LIST} deep"
            raise BadValue(problem, "Flatten it.", statement.line)
    return top


def _contains(parent: Statement, child: Statement, child_is_check: bool) -> bool:
    _, key, value = labels.field_of(parent.text)
    if key and not value and child.kind == "fence":
        return True
    if parent.kind != "item":
        return False
    if child.depth > parent.depth + 1:
        return True
    parent_is_check = key in CHECK_KEYS and not parent.boxed
    return child_is_check and not parent_is_check and child.depth >= parent.depth
