"""A contract's blocks as statements: wrapped lines are joined, and labels and fields are found."""

import re
from dataclasses import dataclass
from typing import Literal

from untildone.contract.readers.markdown.blocks import Block, parse
from untildone.contract.readers.markdown.labels import is_field, is_label
from untildone.contract.values import BadValue

LABEL_LEVEL = 7  # of a heading that is only a bold line, or a line that ends in a colon

_ZERO_WIDTH = re.compile(r"^([ \t]*)[\u200b\ufeff]+", re.MULTILINE)


@dataclass
class Statement:
    """One unit of a contract. A field is a line such as `Verify: …`."""

    kind: Literal["heading", "item", "text", "field", "fence", "row"]
    line: int
    text: str
    depth: int = 0  # a heading's level; else the indentation
    boxed: bool = False
    language: str = ""
    cells: tuple[str, ...] = ()
    numbered: bool = False
    continues: bool = False  # it is directly under a line of text or an item


def statements_of(source: str) -> list[Statement]:
    """Parse the body of a contract. Raise `BadValue` if a fence or a comment is never closed."""
    blocks, unclosed_comment = parse(_ZERO_WIDTH.sub(r"\1", source))
    if unclosed_comment:
        problem = "this comment is never closed, so it hides the rest"
        raise BadValue(problem, "Close it with -->.", unclosed_comment)
    if unclosed := next((block for block in blocks if not block.closed), None):
        problem = "this fence is never closed, so it hides the rest"
        raise BadValue(problem, "Close it.", unclosed.line)
    return statements_in(blocks)


def statements_in(blocks: list[Block]) -> list[Statement]:
    """Return the statements that parsed blocks make."""
    statements: list[Statement] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind == "rule":
            continue
        above = statements[-1] if block.continues and statements else None
        if above and above.kind == "heading":
            above = None
        statement = _statement(block, above, following)
        if statement:
            statement.continues = block.continues
            statement.numbered = block.bullet[:1].isdigit()
            statements.append(statement)
        elif above:
            above.text = f"{above.text} {block.written}".strip()
    return statements


def _statement(block: Block, above: Statement | None, following: Block | None) -> Statement | None:
    """Return what a block starts, or None if it is a wrapped line of the statement above."""
    line, written, indent = block.line, block.written, block.indent
    if block.kind == "fence":
        return Statement("fence", line, block.text, indent, language=block.language)
    if above and above.kind == "field" and above.text.count("`") % 2:
        return None  # the field's command continues
    if block.kind == "heading" and not block.underlined and indent < 4:
        return Statement("heading", line, block.text, block.level)
    if is_field(written) and not written.startswith("|"):
        return Statement("field", line, written, indent)
    if block.kind == "row":
        return Statement("row", line, written, indent, cells=block.cells)
    if block.underlined:
        return Statement("heading", line, written, block.level)
    level = 0 if above else _underlined_level(block, following)
    if level:
        return Statement("heading", line, written, level)
    is_item = block.kind == "item"
    may_be_label = indent < 2 and not (block.box and block.box.span)
    if may_be_label and is_label(written, bulleted=is_item, continues=above is not None):
        return Statement("heading", line, written, LABEL_LEVEL)
    if is_item:
        return Statement("item", line, block.text, indent, boxed=block.box is not None)
    if above and above.kind != "field":
        return None
    return Statement("text", line, written, indent)


def _underlined_level(block: Block, following: Block | None) -> int:
    """Return the heading level of an underlined line that Markdown takes for an item, or 0."""
    if not following or following.kind != "rule" or not following.continues:
        return 0
    if block.indent or block.bullet.strip() in ("-", "*", "+"):
        return 0
    if re.fullmatch("={2,}", following.written):
        return 1
    is_dashes = re.fullmatch("-{2,}", following.written)
    return 2 if is_dashes and (block.kind != "item" or is_label(block.written)) else 0
