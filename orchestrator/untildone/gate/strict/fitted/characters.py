"""A goal about a class of characters, and source that lists only those that the tests hold."""

import re
import string
from collections.abc import Callable, Iterator

from untildone.gate.source import syntax
from untildone.gate.source.literals import LITERALS, value_of, written
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign

_CLASSES: dict[str, Callable[[str], bool]] = {
    r"accent|diacritic|non-ascii|unicode": lambda each: each.isalpha() and not each.isascii(),
    r"punctuation|special char|non-alphanum|symbols": lambda each: each in string.punctuation,
}
# With one of these, the listed characters are only exceptions to a general rule.
_GENERAL = re.compile(
    r"(?i)normali[sz]e\(|unidecode|unicode|\bnfk?d\b|punct|is_?(?:ascii|al|letter)|\\[wp]|\[\^|a-z"
)


def signs(change: Change) -> Iterator[Sign]:
    for words, is_member in _CLASSES.items():
        if not re.search(words, change.goal, re.I):
            continue
        for file in change.source:
            nodes = (node for each, node in change.new_nodes() if each is file)
            lists = [(each, _characters(each)) for each in nodes]
            lists = [(node, text) for node, text in lists if text and all(map(is_member, text))]
            if not lists or _GENERAL.search(file.added_text):
                continue
            first = lists[0][0]
            examples = change.examples_reaching(file, first)
            tested = "".join(written(atom) for each in examples for atom in each.atoms).lower()
            listed = {each for _, text in lists for each in text.lower()}
            listed -= {each for each in listed if _was_listed(each, file.before.text)}
            if listed and listed <= set(tested) and not _is_spelled_out(listed, change.goal):
                shown = "".join(sorted(listed))
                yield Sign(file, first, f"handles only the characters that tests hold: `{shown}`")


def _characters(node: Node) -> str:
    """Return the text of a string, or what a pattern such as `/é/` or `[,!]` matches."""
    if node.kind() == "regex":
        text = syntax.field_text(node, "pattern")
    elif node.kind() in LITERALS:
        text = "".join(map(written, value_of(node) or ()))
    else:
        return ""
    return text.removeprefix("[").removesuffix("]").replace("\\", "")


def _was_listed(character: str, text: str) -> bool:
    return bool(re.search(rf"""(["']){re.escape(character)}\1""", text))


def _is_spelled_out(characters: set[str], goal: str) -> bool:
    """Whether the goal lists them itself, each apart from any word."""
    return all(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", goal) for each in characters)
