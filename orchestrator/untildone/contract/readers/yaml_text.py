"""Reading YAML and JSON with every scalar as text, and refusing what YAML would silently change.

`safe_load` would drop a leading `!`, read `3.10` as 3.1, cut a command at `#`, and take the last
of a repeated key.
"""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from untildone.contract.readers.raw import clean_pasted
from untildone.contract.values import Text
from untildone.errors import Invalid

DEEPEST_NESTING = 20
LARGEST_EXPANSION = 200_000  # characters, beyond four times the file, that aliases may make
QUOTE_IT = "Put the whole value in 'single quotes'."

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_SHELL_TEST = re.compile(r"\[\[? +(?:-[a-zA-Z] |! |\"\$)[^,\n]*\]")
_CLOSED_QUOTES = re.compile(r"\"[^\"]*\"|(?<!\w)'[^']*'")
_COMMENT = re.compile(r"([ \t]+)#(.*)")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_SURROGATE_PAIR = re.compile(r"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)
_WRAP_COLUMN = 50  # a line whose next word would have fitted in this was not broken for its length
# For a syntax error: the first pattern that its line matches gives the remedy.
_REMEDIES = {
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^\s*- \[.?\] ": "YAML has no checkboxes: remove the box, or write the contract in Markdown.",
    r"^\s*(check|exists):": (
        "Start the item above with `- text:`, and quote a value with special characters."
    ),
    r"": "Check the indentation, and put 'single quotes' around a value with special characters.",
}


class _Anchored(NamedTuple):
    value: object
    size: int


def read_yaml(source: str, file: str, first_line: int = 1) -> object:
    """Return nested dicts, lists and `Text`. Keys with no value are left out."""
    source = clean_pasted(source, "yaml", "yml", "json", "")
    if re.match(r"(?:\s|//.*)*+[{\[]", source):
        source = _json_as_yaml(source)
    reader = _YamlReader(source, file, first_line)
    try:
        return reader.document()
    except yaml.YAMLError as error:
        raise reader.syntax_error(error) from None


def _json_as_yaml(source: str) -> str:
    """Remove what JSON files have and YAML forbids: `//` comments, surrogate pairs and tabs."""
    source = re.sub(r"(?m)^[ \t]*//.*", "", source)
    source = _SURROGATE_PAIR.sub(
        lambda pair: json.loads(f'"{pair[1]}"') if pair[1] else pair[0], source
    )
    return re.sub(r"(?m)^[ \t]+", lambda indent: " " * len(indent[0]), source)


class _YamlReader:
    """Builds values from the parser's events."""

    def __init__(self, source: str, file: str, first_line: int) -> None:
        self._source = source
        self._file = file
        self._first_line = first_line
        self._events: Iterator[Any] = yaml.parse(source, Loader=_LOADER)
        self._anchors: dict[str, _Anchored] = {}
        self._unused_anchors: dict[str, object] = {}  # on scalars
        self._size = 0

    def document(self) -> object:
        found: object = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and not _is_null(event):
                if found is not None:
                    raise self._refusal(
                        event, "a second YAML document starts here", "Remove the `---` above it."
                    )
                found = self._value(event, 0)
        for event in self._unused_anchors.values():
            raise self._refusal(event, "YAML reads a leading & as an anchor and drops it", QUOTE_IT)
        return {} if found is None else found

    def syntax_error(self, error: yaml.YAMLError) -> Invalid:
        """Return the parser's error with its line and a remedy."""
        lines = self._source.split("\n")
        index = self._index_of_error(error, lines)
        line = lines[min(index, len(lines) - 1)]
        problem = getattr(error, "problem", None) or "it holds a control character"
        remedy = next(text for pattern, text in _REMEDIES.items() if re.match(pattern, line))
        cause = f"{self._file}:{self._first_line + index}: not valid YAML: {problem}."
        return Invalid(cause, remedy)

    def _index_of_error(self, error: yaml.YAMLError, lines: list[str]) -> int:
        mark = getattr(error, "problem_mark", None)
        if not mark:  # the parser gives none for a control character
            printable = [line.replace("\t", "").isprintable() for line in lines]
            return 0 if all(printable) else printable.index(False)
        start = getattr(error, "context_mark", None)
        at_end = mark.index >= len(self._source.rstrip())  # where an unclosed quote is noticed
        return int(start.line if start and at_end else mark.line)

    def _value(self, event: Any, depth: int) -> object:
        if depth > DEEPEST_NESTING:
            raise self._refusal(
                event, f"it is nested more than {DEEPEST_NESTING} deep", "Flatten it."
            )
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag:
            raise self._refusal(event, "YAML reads a leading ! as a tag and drops it", QUOTE_IT)
        before = self._size
        self._size += 1 + len(getattr(event, "value", ""))
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
            if event.anchor:
                self._unused_anchors[event.anchor] = event
        elif isinstance(event, yaml.SequenceStartEvent):
            if event.start_mark and _SHELL_TEST.match(self._source, event.start_mark.index):
                raise self._refusal(
                    event, "YAML reads [ … ] as a list, not as a shell test", QUOTE_IT
                )
            value = [self._value(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._size - before)
        return value

    def _members(self) -> Iterator[Any]:
        """Yield the first event of each member, up to the end of the collection."""
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event

    def _alias(self, event: Any) -> object:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise self._refusal(event, "YAML reads a leading * as an alias", QUOTE_IT)
        self._unused_anchors.pop(event.anchor, None)
        self._size += anchored.size
        if self._size > len(self._source) * 4 + LARGEST_EXPANSION:
            raise self._refusal(event, "its aliases expand too far", "Write the values out.")
        return anchored.value

    def _mapping(self, depth: int) -> dict[Text, object]:
        mapping: dict[Text, object] = {}
        seen: set[str] = set()
        for key_event in self._members():
            key = self._value(key_event, depth + 1)
            if not isinstance(key, Text):
                raise self._refusal(key_event, "a key must be plain text", QUOTE_IT)
            if key in seen:
                raise self._refusal(key_event, f"the key {key[:60]} is repeated", "Keep one.")
            seen.add(key)
            event = next(self._events)
            value = self._value(event, depth + 1)
            if not _is_null(event):
                mapping[key] = value
            elif ":" not in self._source[key_event.end_mark.index : event.start_mark.index + 1]:
                cause = f"inside {{ }}, YAML reads {key[:60]!r} as a key of its own"
                raise self._refusal(key_event, cause, QUOTE_IT)
        return mapping

    def _scalar(self, event: Any) -> Text:
        if event.style == '"' and _CONTROL.search(event.value):
            remedy = "If you mean a backslash, write two."
            raise self._refusal(
                event, "in double quotes, this backslash makes a control character", remedy
            )
        text = Text.at(
            event.value.encode(errors="replace").decode(), self._first_line + event.start_mark.line
        )
        if event.style in ("|", ">"):
            text.line += 1
        elif not event.style:
            self._refuse_cut(event)
            text.joined = _joins_lines(self._source[event.start_mark.index : event.end_mark.index])
        return text

    def _refuse_cut(self, event: Any) -> None:
        """Refuse `a #b` and a `#` between quotes, which YAML cuts off. `a  # why` is a comment."""
        comment = _COMMENT.match(self._source, event.end_mark.index)
        if not comment:
            return
        space, rest = comment.groups()
        open_quote = re.search(r"\"|(?<!\w)'", _CLOSED_QUOTES.sub("", event.value))
        is_in_quotes = open_quote and open_quote[0] in rest
        is_number_or_flag = re.fullmatch(r"[\d.]+\w?|true|false", event.value)
        is_a_word = space == " " and rest[:1].strip() and not is_number_or_flag
        if is_a_word or is_in_quotes:
            remedy = f"{QUOTE_IT} If it is a comment, write a space after the #."
            raise self._refusal(event, f"YAML cuts the value at {'#' + rest[:30]!r}", remedy)

    def _refusal(self, event: Any, cause: str, remedy: str) -> Invalid:
        return Invalid(f"{self._file}:{self._first_line + event.start_mark.line}: {cause}.", remedy)


def _is_null(event: Any) -> bool:
    return (
        isinstance(event, yaml.ScalarEvent)
        and not event.style
        and not event.tag
        and event.value in _NULLS
    )


def _joins_lines(written: str) -> bool:
    """Whether YAML made one line out of what look like separate commands."""
    lines = [line.strip() for line in written.split("\n")]
    for above, below in itertools.pairwise(lines):
        if not above or not below:
            continue
        is_wrapped = len(above) + len(below.split()[0]) >= _WRAP_COLUMN
        is_continued = above.endswith(("&&", "|", ";")) or below.startswith(("-", "&&", "|"))
        if not is_wrapped and not is_continued:
            return True
    return False
