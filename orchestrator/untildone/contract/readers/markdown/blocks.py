"""Markdown as people type it, as a flat list of blocks.

A CommonMark parser is too strict for this. It folds a `•` item, an `a)` item, and a label or a `Verify:` line under a
list into the item above, cuts a table cell at a `|` in backticks, and takes an indented list for code.
"""

import re
import textwrap
from dataclasses import dataclass
from typing import Literal

from untildone.contract.readers.markdown.labels import is_field, label_in
from untildone.errors import Invalid

LABEL = 7  # the level of a heading that is only a bold or a colon-ended line

_FENCE = re.compile(r"(\s*)((?:[-*+]|\d{1,4}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$))\s*([\w+-]*)")
_QUOTE = re.compile(r"(?: {0,3}> ?)*")
_CODE_OR_COMMENT = re.compile(r"(?<!`)(`{1,3})(?!`).{1,2000}?\1|<!--")
_HEADING = re.compile(r" {0,3}(?:(#{1,6})\s|(#{2,6}|#(?=[A-Z]))|<h([1-6])>)(.*)")
_RULE = re.compile(r"\s*([-=*_])(?: ?\1){2,}\s*|==|--|\s*</?(?:details|div|p|br|ul|ol)\b[^<>]*>\s*")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:|\s]+")
_PICTURE = "[\u2022\u2023\u2043\xb7\u2190-\u21ff\u25a0-\u27bf\u2b00-\u2bff\uf0a7\uf0b7\U0001f300-\U0001faff]\ufe0f?"
_BULLET = re.compile(
    rf"[-*+\u2013\u2014](?:\s+|$|(?=\[))|-(?=[^\W\d]{{3}})|{_PICTURE}\s*|\d\ufe0f?\u20e3\s*"
    r"|\(?(?:\d{1,3}(?:\.\d{1,3}){0,3}|[a-zA-Z]|[ivx]{2,4})[.)](?:\s+|$)|\d{1,3}[.)](?=[^\W\d]|\[)"
    r"|\d{1,3}(?:\.\d{1,3}){1,3}\s+(?=[A-Z])|(?=(?:\*\*)?(?:C|AC|R|REQ|FR)-?\d{1,3}(?:\*\*)?[:.)])"
)
_BOX = re.compile(r"(?:\\?\[\s?[^\]\\]?\s?\\?\](?!\()|[\u2610-\u2612\u2705\u2b1c]\ufe0f?)\s*")


@dataclass
class Block:
    kind: Literal["heading", "item", "text", "field", "fence", "row"]
    line: int
    text: str
    depth: int = 0  # a heading's level; else the indentation
    boxed: bool = False
    language: str = ""


def blocks_of(source: str, file: str) -> list[Block]:
    return _Scanner(source.split("\n"), file).scan()


class _Scanner:
    def __init__(self, lines: list[str], file: str) -> None:
        self._lines = lines
        self._file = file
        self._number = 0  # of the line last taken
        self._blocks: list[Block] = []
        self._wrapped: list[str] = []  # the lines of the last block, while more may follow

    def scan(self) -> list[Block]:
        while self._number < len(self._lines):
            self._number += 1
            line = _QUOTE.sub("", self._lines[self._number - 1], count=1)
            if fence := _FENCE.match(line):
                self._add(self._fence(fence, quoted=line != self._lines[self._number - 1]))
            else:
                number = self._number
                self._read(self._without_comments(line).rstrip(), number)
        self._close()
        return self._blocks

    def _read(self, line: str, number: int) -> None:
        text = line.lstrip().lstrip("\u200b\ufeff")
        indent = len(line[: len(line) - len(text)].expandtabs(4))
        last = self._blocks[-1] if self._wrapped else None
        box = _BOX.match(text)
        bullet = None if box else _BULLET.match(text)
        if not text or _RULE.fullmatch(line):
            self._close()
        elif (
            last
            and last.kind == "field"
            and sum(each.count("`") for each in self._wrapped[:20]) % 2
        ):
            self._wrapped.append(text)
        elif heading := _HEADING.fullmatch(line):
            level = int(heading[3] or len(heading[1] or heading[2]))
            self._add(
                Block("heading", number, re.sub(r"\s#+$|</h\d>$", "", heading[4]).strip(), level)
            )
        elif self._is_row(text):
            self._add(None if _TABLE_RULE.fullmatch(text) else Block("row", number, text, indent))
        elif is_field(text):
            self._add(Block("field", number, text, indent), wraps=True)
        elif level := self._underline(text, indent):
            self._add(Block("heading", number, text, level))
        elif indent < 2 and label_in(
            text, bulleted=bool(bullet or box), continues=last is not None
        ):
            self._add(Block("heading", number, text, LABEL))
        elif box or bullet:
            rest = text[bullet.end() :] if bullet else text
            box = _BOX.match(rest)
            self._add(
                Block("item", number, rest[box.end() :] if box else rest, indent, bool(box)),
                wraps=True,
            )
        elif last and last.kind != "field":
            self._wrapped.append(text)
        else:
            self._add(Block("text", number, text, indent), wraps=True)

    def _is_row(self, text: str) -> bool:
        if "|" not in text:
            return False
        goes_on = (
            bool(self._blocks)
            and self._blocks[-1].kind == "row"
            and self._blocks[-1].line >= self._number - 2
        )
        follows_at_once = (
            goes_on and bool(self._lines[self._number - 2].strip()) and not is_field(text)
        )
        return (
            follows_at_once
            or bool(_TABLE_RULE.fullmatch(self._next_line()))
            or (text[0] == text[-1] == "|")
        )

    def _underline(self, text: str, indent: int) -> int:
        """The level of the heading that the next line makes of `text`, or 0."""
        below = self._next_line().rstrip()
        if (
            indent
            or self._wrapped
            or text[:2] in ("- ", "* ", "+ ")
            or not re.fullmatch(r"={2,}|-{2,}", below)
        ):
            return 0
        if (
            below[0] == "-" and _BULLET.match(text) and not label_in(text)
        ):  # the only item of a list, above a rule
            return 0
        return 1 if below[0] == "=" else 2

    def _next_line(self) -> str:
        return self._lines[self._number] if self._number < len(self._lines) else ""

    def _fence(self, opening: re.Match[str], quoted: bool) -> Block:
        start, closing = self._number, re.compile(rf"\s*{opening[3]}+\s*")
        body: list[str] = []
        while self._number < len(self._lines):
            self._number += 1
            line = self._lines[self._number - 1]
            if closing.fullmatch(line := _QUOTE.sub("", line, count=1) if quoted else line):
                text = textwrap.dedent("\n".join(body))
                return Block(
                    "fence", start, text, len(opening[1].expandtabs(4)), language=opening[4].lower()
                )
            body.append(line)
        raise Invalid(
            f"{self._file}:{start}: this fence is never closed, so it hides the rest.", "Close it."
        )

    def _without_comments(self, line: str) -> str:
        kept, position = [], 0
        while "<!--" in line and (found := _CODE_OR_COMMENT.search(line, position)):
            kept.append(line[position : found.end() if found[1] else found.start()])
            position, start = found.end(), self._number
            while not found[1] and (end := line.find("-->", position)) < 0:
                if self._number == len(self._lines):
                    cause = (
                        f"{self._file}:{start}: this comment is never closed, so it hides the rest."
                    )
                    raise Invalid(cause, "Close it with -->.")
                line, position, self._number = self._lines[self._number], 0, self._number + 1
            position = position if found[1] else end + 3
        return "".join(kept) + line[position:]

    def _add(self, block: Block | None, wraps: bool = False) -> None:
        self._close()
        self._blocks += [block] if block else []
        self._wrapped = [block.text] if block and wraps else []

    def _close(self) -> None:
        if self._wrapped:
            self._blocks[-1].text = " ".join(self._wrapped).strip()
        self._wrapped = []
