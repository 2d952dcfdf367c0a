"""Building Markdown in which any text stays text."""

import re

from untildone.views import sanitize

_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+=])")
_CODE_SPAN = re.compile(r"(?<!`)`([^`|]+)`(?!`)")


def text(raw: str, width: int = 600) -> str:
    """Return one escaped line, for a heading, a list item or a table cell."""
    return _escaped(sanitize.line(raw, width))


def prose(raw: str, width: int = 600) -> str:
    """Return one escaped line, in which what is between backticks stays code."""
    parts = _CODE_SPAN.split(sanitize.line(raw, width))
    return "".join(f"`{part}`" if index % 2 else _escaped(part) for index, part in enumerate(parts))


def block(raw: str, language: str = "text") -> str:
    """Return a fenced block that its content cannot close."""
    body = sanitize.escape_ci(sanitize.clean(raw).rstrip())
    most_backticks = max(map(len, re.findall("`+", body)), default=0)
    fence = "`" * max(3, most_backticks + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def bullets(entries: list[str]) -> str:
    """Return a list of entries that are escaped already."""
    return "\n".join(f"- {entry}" for entry in entries)


def table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    """Return a table of cells that are escaped already, or "" if it has no rows."""
    if not rows:
        return ""
    rule = ("---",) * len(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def section(heading: str, *paragraphs: str) -> str:
    """Return the paragraphs under a heading, or "" if they are all empty."""
    body = "\n\n".join(filter(None, paragraphs))
    return body and f"## {heading}\n\n{body}"


def _escaped(line: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", line))
