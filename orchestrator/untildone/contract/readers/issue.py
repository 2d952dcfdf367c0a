"""Reading an issue or a comment as a person sees it on the forge.

The text is parsed and written again, so whatever a page would not show is left out: HTML comments,
attributes, unused link definitions and footnotes, and invisible characters. Nothing in it is ever
taken as a command or a key.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from untildone.contract.readers.markdown.labels import role_of
from untildone.system.text import plain

_INVISIBLE = re.compile(
    "[\u00ad\u180e\u200b\u200e\u200f\u2060-\u2064\ufeff\U000e0000-\U000e0fff]"
    "|[\u200c\u200d\ufe00-\ufe0f]{3,}"  # one or two of these shape a word or an emoji
)
_UNSHOWN_HTML = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))|<!\[CDATA\[.*?(?:\]\]>|\Z)|<[!?].*?(?:>|\Z)"
    r"|<(script|style|template|noscript|svg|object|iframe|video|rp)\b.*?(?:</\1\s*>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_TAG = re.compile(r"""<(/?[A-Za-z][^\s/>]*)(?:[^>"']|"[^"]*"?|'[^']*'?)*+>?""")
_LONGEST_TAG_NAME = 24  # a short one may be meant as text, as in Vec<String>
_FOOTNOTE = re.compile(r"\[\^[^\]\s]+\](?=:)")
_BOX = re.compile(r"\[[ xX]\] ")
_LONGEST_LABEL = 60


class IssueText(NamedTuple):
    """What is shown of an issue's body."""

    text: str
    criteria: tuple[str, ...]  # the items under a heading such as "Acceptance criteria"


def read_issue(markdown: str) -> IssueText:
    source = visible_line(markdown)
    parser = MarkdownIt("commonmark").enable("table")
    blocks = SyntaxTreeNode(parser.parse(source)).children
    shown = [(node, text) for node in blocks if (text := _block(node).strip("\n")).strip()]
    shown = [(node, text) for node, text in shown if not _is_unused_footnote(text, source)]
    return IssueText("\n\n".join(text for _, text in shown), tuple(_criteria(shown)))


def visible_line(text: str) -> str:
    """Return text that is not Markdown, such as a title, without invisible characters."""
    return _INVISIBLE.sub("", plain(text))


def _is_unused_footnote(text: str, source: str) -> bool:
    label = _FOOTNOTE.match(text)
    return label is not None and source.count(label[0]) == 1


def _criteria(blocks: list[tuple[SyntaxTreeNode, str]]) -> Iterator[str]:
    """Yield the list items of the sections that say when the work is done.

    Boxes elsewhere are no criteria: templates use them for "I have searched the issues".
    """
    level = 0  # of the heading that opened such a section; 7 for a label, and 0 outside one
    for node, text in blocks:
        is_label = node.type == "paragraph" and len(text) <= _LONGEST_LABEL
        if node.type == "heading" and not 0 < level < int(node.tag[1]) < 7:
            level = int(node.tag[1]) if role_of(text) == "done" else 0
        elif node.type == "paragraph" and level in (0, 7):
            level = 7 if is_label and role_of(text) == "done" else 0
        elif node.type.endswith("_list") and level:
            items = (" ".join(_blocks(item).split()) for item in node.children)
            yield from filter(None, (_BOX.sub("", item, 1) for item in items))


def _blocks(node: SyntaxTreeNode) -> str:
    return "\n".join(filter(None, map(_block, node.children)))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "heading":
            return f"{'#' * int(node.tag[1])} {_inline(node)}"
        case "fence" | "code_block":
            fence = node.markup or "````"
            language = next(iter(node.info.split()), "")[:_LONGEST_TAG_NAME]
            return f"{fence}{language}\n{node.content.rstrip()}\n{fence}"
        case "html_block":
            return _html(node.content).strip()
        case "blockquote":
            return "> " + _blocks(node).replace("\n", "\n> ")
        case "list_item":
            marker = f"{node.info}{node.markup} "
            return marker + _blocks(node).replace("\n", "\n" + " " * len(marker))
        case "tr":
            return f"| {' | '.join(map(_inline, node.children))} |"
        case "hr":
            return "---"
        case "paragraph":
            return _inline(node)
    return _blocks(node)


def _inline(node: SyntaxTreeNode) -> str:
    inner = "".join(map(_inline, node.children))
    match node.type:
        case "text":
            return visible_line(node.content)  # a character reference may spell an invisible one
        case "code_inline":
            space = " " * (len(node.markup) > 1)
            return f"{node.markup}{space}{node.content}{space}{node.markup}"
        case "softbreak" | "hardbreak":
            return "\n"
        case "html_inline":
            return _html(node.content)
        case "em" | "strong":
            return f"{node.markup}{inner}{node.markup}"
        case "link":
            address = node.attrs["href"]
            return inner if not inner.strip() or inner == address else f"[{inner}]({address})"
        case "image":
            return f"![]({node.attrs['src']})"
    return inner


def _html(source: str) -> str:
    def bare(tag: re.Match[str]) -> str:
        return f"<{tag[1]}>" if len(tag[1]) <= _LONGEST_TAG_NAME else ""

    return _TAG.sub(bare, _UNSHOWN_HTML.sub("", source))
