"""YAML with every scalar kept as text: `safe_load` would drop a leading `!` and read `3.10` as 3.1."""

import yaml

from untildone.contract.values import Text
from untildone.errors import Invalid

DEEPEST_NESTING = 20
MOST_VALUES = 200_000


def read_yaml(source: str, file: str, first_line: int = 1) -> object:
    """Nested dicts, lists and `Text`. Keys with no value are left out."""
    try:
        _refuse_tags(source, file, first_line)
        root = yaml.compose(source, Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or error
        raise Invalid(
            f"{file}:{first_line + (mark.line if mark else 0)}: not valid YAML: {problem}.",
            "Check the indentation, and put quotes around values with special characters.",
        ) from None
    return {} if root is None else _Builder(file, first_line).build(root, 0)


def _refuse_tags(source: str, file: str, first_line: int) -> None:
    depth = 0
    for event in yaml.parse(source, Loader=yaml.BaseLoader):
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST_NESTING:
            raise Invalid(f"{file}:{line}: nested more than {DEEPEST_NESTING} deep.", "Flatten it.")
        if getattr(event, "tag", None):
            raise Invalid(f"{file}:{line}: YAML reads a leading ! as a tag and drops it.", "Put the value in quotes.")


class _Builder:
    def __init__(self, file: str, first_line: int) -> None:
        self._file = file
        self._first_line = first_line
        self._values = 0

    def build(self, node: yaml.Node, depth: int) -> object:
        line = self._first_line + node.start_mark.line
        self._values += 1
        if self._values > MOST_VALUES or depth > DEEPEST_NESTING:
            raise Invalid(f"{self._file}:{line}: its aliases expand too far.", "Write the values out.")
        if isinstance(node, yaml.ScalarNode):
            return Text.at(node.value, line)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        mapping: dict[Text, object] = {}
        for key_node, value in node.value:
            key = self.build(key_node, depth + 1)
            if not isinstance(key, Text):
                raise Invalid(f"{self._file}:{line}: a key must be plain text.", "Put the value in quotes.")
            if key in mapping:
                raise Invalid(f"{self._file}:{key.line}: the key {key} is repeated.", "Keep one.")
            if not (isinstance(value, yaml.ScalarNode) and not value.style and value.value in ("", "~", "null")):
                mapping[key] = self.build(value, depth + 1)
        return mapping
