"""Putting any text into Markdown, where it stays text."""

import re

from untildone.views import safe

_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+=])")


def text(raw: str, width: int = 600) -> str:
    """One line, fit for a heading, a list item or a table cell."""
    return _escaped(safe.line(raw, width))


def prose(raw: str, width: int = 600) -> str:
    """The same, but what stands in a pair of backticks stays code."""
    parts = re.split(r"(?<!`)`([^`|]+)`(?!`)", safe.line(raw, width))
    return "".join(f"`{part}`" if index % 2 else _escaped(part) for index, part in enumerate(parts))


def _escaped(line: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", line))


def block(raw: str, language: str = "text") -> str:
    body = safe.inert(safe.clean(raw).rstrip())
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
    return f"{fence}{language}\n{body}\n{fence}"


def bullets(entries: list[str]) -> str:
    return "\n".join(f"- {entry}" for entry in entries)


def table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))
        if rows
        else ""
    )


def section(heading: str, *paragraphs: str) -> str:
    """Nothing, where there is nothing to put under the heading."""
    body = "\n\n".join(filter(None, paragraphs))
    return body and f"## {heading}\n\n{body}"
