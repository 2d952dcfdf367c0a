"""A Markdown contract: a title, a `Verify:` line, and a list under a heading such as "Done when"."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from untildone.contract.values import Text
from untildone.contract.yaml_reader import read_yaml

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_DONE_HEADING = re.compile(r"done|criteria|requirements", re.IGNORECASE)
_LABELLED_CODE = re.compile(r"^(verify|check|exists):\s*(`+)(.+)\2\s*$", re.IGNORECASE | re.MULTILINE)


def read_markdown(source: str, file: str) -> dict[str, object]:
    keys: dict[str, object] = {}
    if front := _FRONT_MATTER.match(source):
        if isinstance(given := read_yaml(front[1], file, first_line=2), dict):
            keys |= given
        source = "\n" * front[0].count("\n") + source[front.end() :]
    criteria, heading = [], ""
    for block in SyntaxTreeNode(MarkdownIt().parse(source)).children:
        if block.type == "heading":
            heading = _text(block)
            if block.tag == "h1":
                keys.setdefault("goal", heading)
        elif block.type == "paragraph":
            for labelled in _LABELLED_CODE.finditer(_text(block)):
                if labelled[1].lower() == "verify":
                    keys["verify"] = labelled[3]
        elif block.type.endswith("_list") and _DONE_HEADING.search(heading):
            criteria += [_criterion(item) for item in block.children if item.children]
    return keys | ({"doneCriteria": criteria} if criteria else {})


def _criterion(item: SyntaxTreeNode) -> dict[str, str]:
    criterion = {"text": re.sub(r"^\[.\]\s*", "", _text(item.children[0]))}
    for node in item.walk():
        if node.type == "paragraph" and (labelled := _LABELLED_CODE.match(_text(node))):
            criterion[labelled[1].lower()] = labelled[3]
    return criterion


def _text(block: SyntaxTreeNode) -> Text:
    return Text.at(block.children[0].content if block.children else "", block.map[0] + 1 if block.map else 0)
