"""Markdown for a forge, in which no mention, reference, link, image or emoji takes effect."""

import re

from untildone.system.references import JOINER, without_references
from untildone.system.text import clip
from untildone.views import sanitize
from untildone.views.reports import markdown_syntax

# Forges make links and emoji of these after rendering, so escapes do not stop them. Code is safe.
_LINK_OR_EMOJI = re.compile(r":(?=//|[\w+-]{1,60}:)|\bwww(?=\.)|\[(?=\[)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"((?<!`)`[^`|]+`(?!`))")


def inert(raw: str, width: int = 600) -> str:
    """Return one escaped line, in which what is between backticks stays code."""
    parts = _CODE_SPAN.split(plain_line(raw, width))
    parts[::2] = [_LINK_OR_EMOJI.sub(rf"\g<0>{JOINER}", part) for part in parts[::2]]
    return markdown_syntax.prose("".join(parts), 2 * width)


def plain_line(raw: str, width: int) -> str:
    """Return one line for a place that takes no Markdown, such as a title."""
    return without_references(sanitize.line(raw, width))


def block(raw: str, language: str = "text", limit: int = 4000) -> str:
    """Return a fenced block. A squash can make it a commit message, where a fence stops nothing."""
    return markdown_syntax.block(without_references(clip(sanitize.clean(raw), limit)), language)
