"""The one Markdown parse, under contracts, checklists and bug reports.

markdown-it finds the fences, headings, lists, tables, quotes and rules. `parse` returns them as a
flat list of blocks with their source positions, so that a reader can name a line or change a mark.

People type Markdown more loosely than CommonMark allows, so:

- The parser sees each line without its indentation. Otherwise an indented list would be code or
  part of the paragraph above. Each block has its `indent`, and readers nest by that.
- `##Title` and `<h2>Title</h2>` are respelled as headings, and a `|` in backticks is escaped.
- A line of a paragraph that starts with `•`, `a)`, a checkbox or the like is an item too.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from untildone.contract.readers.markdown.markers import Box, markers_at

_HIDDEN = "\0"  # replaces each character of a comment, so that columns do not move
_CODE_SPAN = r"(?<!`)(`{1,3})(?!`).{1,2000}?\1"
_CODE_OR_COMMENT = re.compile(rf"{_CODE_SPAN}|(?s:<!--.*?(?:-->|\Z))")
_MARGIN = re.compile(r"^[\s>\0]+")
_QUOTE = re.compile(r"(?: {0,3}> ?)*")
_LOOSE_HASHES = re.compile(r"^(#{2,6}(?!#)|#(?=[A-Z]))")
_HTML_HEADING = re.compile(r"<h([1-6])>(.*?)(?:</h\d>)?")
_LOOSE_RULE = re.compile(r"={2,}|--|</?(?:details|div|p|br|ul|ol)\b[^<>]*>")
_BULLET_BEFORE_FENCE = re.compile(r"(?:[-*+]|\d{1,4}[.)]) +(?=`{3,}[^`]*$|~{3,}[^~]*$)")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=(?:[ \t]*+(?:#.*)?\n)*+[$\w \"'-]{1,60}:)")
_FRONT_MATTER_END = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)


@dataclass
class Block:
    """A heading, a list item's first line, a line of text, a table row, a fence or a rule."""

    kind: Literal["heading", "item", "text", "row", "fence", "rule"]
    line: int  # counted from 1
    last_line: int
    margin: str  # the indentation and quote marks before it
    column: int  # where it starts in its source line
    written: str  # its first line, without the margin and comments
    text: str  # without heading marks, bullet or box; of a fence, its content
    continues: bool = False  # it is directly under a line of text or an item
    level: int = 0  # of a heading
    underlined: bool = False  # a heading made by the line below it
    bullet: str = ""  # with the spaces after it
    box: Box | None = None
    cells: tuple[str, ...] = ()  # of a row
    language: str = ""  # of a fence
    closed: bool = True  # of a fence

    @property
    def indent(self) -> int:
        """The width of its indentation, after any quote marks."""
        return len(_QUOTE.sub("", self.margin, count=1).expandtabs(4))


class Document(NamedTuple):
    """A parsed file."""

    blocks: list[Block]
    unclosed_comment: int | None  # its line; such a comment hides nothing


class FrontMatter(NamedTuple):
    """The YAML between two `---` lines at the top of a file."""

    text: str
    first_line: int  # of the YAML
    body: str | None  # the file with the front matter blanked; None if it is never closed


def parse(source: str, *, hide_comments: bool = True) -> Document:
    """Return the blocks of a text, in order."""
    source = source.replace("\xa0", " ").replace(_HIDDEN, "\ufffd")
    lines = re.split(r"\r\n|\r|\n", source)
    visible = lines
    unclosed_comment = None
    if hide_comments and "<!--" in source:
        visible, unclosed_comment = _without_comments(lines)
    blocks = list(_Parse(lines, visible).blocks())
    return Document(blocks, unclosed_comment)


def front_matter(source: str) -> FrontMatter | None:
    """Return the front matter, if the file starts with `---` and a key."""
    start = _FRONT_MATTER.match(source)
    if not start:
        return None
    first_line = start[0].count("\n") + 1
    end = _FRONT_MATTER_END.search(source, start.end())
    if not end:
        return FrontMatter("", first_line, None)
    body = "\n" * source.count("\n", 0, end.end()) + source[end.end() :]
    return FrontMatter(source[start.end() : end.start()], first_line, body)


class _Parse:
    """Turns markdown-it's tokens into blocks. An `index` counts the lines that the parser sees."""

    def __init__(self, lines: list[str], visible: list[str]) -> None:
        self._lines = lines
        self._visible = visible
        self._starts = _text_lines(visible)

    def blocks(self) -> Iterator[Block]:
        tokens = _PARSER.parse("".join(_respelled(start) for start in self._starts))
        previous = None
        for token, following in zip(tokens, tokens[1:] + tokens[-1:], strict=True):
            for block in self._blocks_of(token, following):
                if previous and previous.kind in ("item", "text"):
                    block.continues = previous.last_line + 1 == block.line
                previous = block
                yield block

    def _blocks_of(self, token: Token, following: Token) -> list[Block]:
        start, end = token.map or (0, 0)
        match token.type:
            case "fence":
                return [self._fence(token, start, end)]
            case "heading_open":
                return self._heading(token, following.content, start, end)
            case "hr":
                return [replace(self._starts[start], kind="rule")]
            case "tr_open" if following.type == "th_open":  # with the delimiter row
                return [replace(_row(self._starts[start]), last_line=self._starts[end].last_line)]
            case "tr_open" if "|" in self._starts[start].written:
                return [_row(self._starts[start])]
            case "list_item_open" if following.type == "list_item_close":  # it is empty
                return [self._paragraph_line(start)]
            case "paragraph_open" | "tr_open":
                return [self._paragraph_line(index) for index in range(start, end)]
        return []

    def _fence(self, token: Token, start: int, end: int) -> Block:
        opening = self._starts[start]
        last_line = self._starts[end - 1].last_line
        closed = end - start - token.content.count("\n") == 2
        content = self._lines[opening.line : last_line - 1 if closed else last_line]
        if ">" in opening.margin:
            content = [_QUOTE.sub("", line, count=1) for line in content]
        language = re.split(r"[^\w+-]", token.info.strip())[0].lower()
        text = textwrap.dedent("\n".join(content))
        return replace(
            opening, kind="fence", last_line=last_line, text=text, language=language, closed=closed
        )

    def _heading(self, token: Token, content: str, start: int, end: int) -> list[Block]:
        first = self._starts[start]
        level = int(token.tag[1])
        if end - start == 1:
            column = first.column + len(first.written) - len(first.written.lstrip("# "))
            markers = markers_at(self._visible[first.line - 1], column)
            box = markers.box if markers else None
            text = content if "\\|" in first.written else content.replace("\\|", "|")
            return [replace(first, kind="heading", text=text, level=level, box=box)]
        lines = [self._paragraph_line(index) for index in range(start, end - 1)]
        underline = self._starts[end - 1]
        if len(underline.written) == 1:  # an empty item, or a stray character
            return [*lines, self._paragraph_line(end - 1)]
        if len(lines) == 1 and lines[0].kind == "text" and not first.indent:
            last_line = underline.line
            return [
                replace(first, kind="heading", last_line=last_line, level=level, underlined=True)
            ]
        return [*lines, replace(underline, kind="rule")]  # a paragraph or an item above a rule

    def _paragraph_line(self, index: int) -> Block:
        block = self._starts[index]
        if _LOOSE_RULE.fullmatch(block.written):
            return replace(block, kind="rule")
        if block.written.startswith("|") and block.written.endswith("|"):
            return _row(block)  # of a table with no delimiter row, or with a gap in it
        line = self._visible[block.line - 1]
        markers = markers_at(line, block.column)
        if markers is None:
            return block
        text = line[markers.end :].replace(_HIDDEN, "").strip()
        return replace(block, kind="item", text=text, bullet=markers.bullet, box=markers.box)


def _text_lines(visible: list[str]) -> list[Block]:
    """Return each line as a block of text. A comment that starts within a line extends it."""
    blocks: list[Block] = []
    for number, line in enumerate(visible, 1):
        if line == _HIDDEN and blocks:
            blocks[-1].last_line = number
            continue
        column = len(line) - len(_MARGIN.sub("", line))
        written = line[column:].replace(_HIDDEN, "").rstrip()
        margin = line[:column].replace(_HIDDEN, "")
        blocks.append(Block("text", number, number, margin, column, written, written))
    return blocks


def _respelled(line: Block) -> str:
    """Return a line as the parser sees it."""
    text = _LOOSE_HASHES.sub(r"\1 ", _escape_pipes_in_code(line.written))
    if heading := _HTML_HEADING.fullmatch(text):
        text = f"{'#' * int(heading[1])} {heading[2]}"
    return f"> {text}\n" if ">" in line.margin else f"{text}\n"


def _escape_pipes_in_code(text: str) -> str:
    if "|" not in text:
        return text
    return re.sub(_CODE_SPAN, lambda span: re.sub(r"\\?\|", r"\\|", span[0]), text)


def _row(line: Block) -> Block:
    """Return a line as a row with all its cells. The parser's own row drops the extra ones."""
    cells = escapedSplit(_escape_pipes_in_code(line.written).removeprefix("|"))
    if not cells[-1]:
        cells.pop()
    return replace(line, kind="row", cells=tuple(cell.strip() for cell in cells))


def _without_comments(lines: list[str]) -> tuple[list[str], int | None]:
    """Return the lines with comments hidden, and the line of a comment that is never closed.

    A line that lies wholly within a comment becomes one `_HIDDEN`.
    """
    outside_fences = list(lines)
    for token in _HTML_PARSER.parse("".join(map(_respelled, _text_lines(lines)))):
        if token.type == "fence" and token.map:
            for index in range(*token.map):
                outside_fences[index] = ""
    visible = list(lines)
    text = "\n".join(outside_fences)
    index = position = 0
    for match in _CODE_OR_COMMENT.finditer(text):
        if match[1]:
            continue
        index += text.count("\n", position, match.start())
        position = match.start()
        if not match[0].endswith("-->"):
            return visible, index + 1
        column = position - text.rfind("\n", 0, position) - 1
        parts = match[0].split("\n")
        visible[index] = _hide(visible[index], column, len(parts[0]))
        for inner in range(index + 1, index + len(parts) - 1):
            visible[inner] = _HIDDEN
        if len(parts) > 1:
            last = index + len(parts) - 1
            rest = _hide(visible[last], 0, len(parts[-1]))
            visible[last] = rest if rest.strip(f"{_HIDDEN} \t") else _HIDDEN
    return visible, None


def _hide(line: str, column: int, length: int) -> str:
    return line[:column] + _HIDDEN * length + line[column + length :]


def _item_content(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parser rule: what follows a bullet is text, even in `- # of retries` or `- > 5 ms`."""
    return state.parentType == "list" and rules_block.paragraph(state, start, end, silent)


def _fence_after_bullet(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parser rule: a fence may open on a bullet's line, though its content is not indented."""
    position = state.bMarks[start] + state.tShift[start]
    bullet = _BULLET_BEFORE_FENCE.match(state.src, position, state.eMarks[start])
    if bullet and not silent:
        state.tShift[start] += len(bullet[0])
        rules_block.fence(state, start, end, silent)
    return bullet is not None


def _parser(*, html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": html})
    parser.enable("table").disable(["code", "reference", "inline"])
    parser.block.ruler.before("table", "item_content", _item_content)
    interrupts = ["paragraph", "blockquote", "list"]
    parser.block.ruler.before("fence", "bullet_fence", _fence_after_bullet, {"alt": interrupts})
    return parser


_PARSER = _parser(html=False)  # as HTML, `<details>` would swallow the list under it
_HTML_PARSER = _parser(html=True)  # knows that a fence within a comment is no fence
