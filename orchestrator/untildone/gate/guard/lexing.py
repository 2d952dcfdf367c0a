"""Tell a file's code from its comments and strings, in any common language."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from untildone.gate.source import functions, syntax

Span = tuple[int, int]

STRING_KINDS = {
    "python": ("string",),
    "javascript": ("string", "template_string", "regex"),
    "go": ("interpreted_string_literal", "raw_string_literal"),
    "rust": ("string_literal", "raw_string_literal"),
}
_HAS_SLASH_COMMENTS = re.compile(
    r"\.(?:[ch](?:pp|xx)?|cc|hh|mm?|cs|java|kts?|scala|swift|dart|php|zig|s?css|less|vue|svelte"
    r"|json[c5]?|[cm]?[jt]sx?|go|rs)$"
)
_STRING = r"""(?P<string>"(?:\\.|[^"\\\n])*+"|(?<!\w)'(?:\\.|[^'\\\n])*+')"""
_WITH_SLASHES = re.compile(rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_WITH_HASHES = re.compile(rf"{_STRING}|(?<!\S)#.*")


class Spans(NamedTuple):
    """Where a file's comments and strings are. A Python docstring counts as both."""

    comments: list[Span]
    strings: list[Span]


def spans_of(path: str, text: str) -> Spans:
    """Return the comments and strings: by the grammar where there is one, else by their marks."""
    if file := functions.read(path, text):
        strings = file.find_all(*STRING_KINDS[file.language.family])
        docstrings = [each for each in strings if syntax.is_docstring(each.parent() or each)]
        comments = [*file.find_all(*file.language.comments), *docstrings]
        texts = [span for each in strings for span in _text_of(each)]
        return Spans(list(map(syntax.span, comments)), texts)
    found = list(_marks(path).finditer(text))
    return Spans(
        [each.span() for each in found if not each["string"]],
        [each.span() for each in found if each["string"]],
    )


def blanked(text: str, spans: Iterable[Span]) -> str:
    """Return the text with spaces in those places. Every offset and line number stays."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        start, end = max(start, done), max(end, done)
        pieces += [text[done:start], re.sub(r"[^\n]", " ", text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])


def without_comments(path: str, text: str) -> str:
    """Return the text with its comments and docstrings blanked."""
    return blanked(text, spans_of(path, text).comments)


def _text_of(string: syntax.Node) -> Iterator[Span]:
    """Yield the parts of a string that are text. What is in `${…}` is code."""
    start, end = syntax.span(string)
    for part in string.children():
        if part.kind() in ("template_substitution", "interpolation"):
            code_start, code_end = syntax.span(part)
            yield start, code_start
            start = code_end
    yield start, end


def _marks(path: str) -> re.Pattern[str]:
    return _WITH_SLASHES if _HAS_SLASH_COMMENTS.search(path) else _WITH_HASHES
