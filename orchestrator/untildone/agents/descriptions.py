"""Reading agents.yaml, in which a user describes more agent CLIs.

Only the user's configuration folder is read: a file in the tree would let an agent rewrite its
judge.
"""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from untildone.agents.adapters.described import CONVERSATION, Described, EventField
from untildone.contract import values
from untildone.contract.files import read_text
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, fields_of, line_of
from untildone.errors import Invalid

_EVENT_FIELDS = ("text", "conversation", "tokens", "cost", "error")
_PATH = r"[^.\s\[\]$]+(\.[^.\s\[\]$]+)*"

_Converter = Callable[[object], object]


@functools.cache  # read once, so that an edit during a run changes nothing
def read_descriptions(file: Path) -> tuple[Described, ...]:
    """Return an adapter for each entry, or raise `Invalid` with the line of the mistake."""
    entries = read_yaml(read_text(file, str(file)), str(file))
    if not isinstance(entries, dict):
        raise Invalid(
            f"{file}:{line_of(entries) or 1}: this must map each CLI's name to its description.",
            "Start with a CLI's name and a colon, and indent its keys below it.",
        )
    adapters: list[Described] = []
    for name, entry in entries.items():
        try:
            adapter = _adapter(str(name), entry)
            _require_distinct_programs(adapter, adapters)
        except BadValue as bad:
            line = bad.line or line_of(name)
            raise Invalid(f"{file}:{line}: {name} {bad.problem}.", bad.remedy) from None
        adapters.append(adapter)
    return tuple(adapters)


def _adapter(name: str, entry: object) -> Described:
    given = _convert_keys(entry, _KEYS)
    if "resume" in given and "conversation" not in given.get("events", {}):
        remedy = "Add `conversation` under `events`."
        raise BadValue("has resume, but no conversation id to resume", remedy)
    fields = {_snake_case(key): value for key, value in given.items()}
    fields.setdefault("programs", (name,))
    return Described(name, **fields)


def _require_distinct_programs(adapter: Described, others: list[Described]) -> None:
    for other in others:
        if shared := set(other.programs).intersection(adapter.programs):
            raise BadValue(f"and {other.name} both name the program {min(shared)}", "Keep one.")


def _snake_case(key: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", key).lower()


def _convert_keys(value: object, converters: dict[str, _Converter]) -> dict[str, Any]:
    """Convert each value of a mapping with its key's converter. An error names the key."""
    converted = {}
    for key, item in fields_of(value, *converters).items():
        try:
            converted[key] = converters[key](item)
        except BadValue as bad:
            line = bad.line or line_of(item)
            raise BadValue(f"> {key} {bad.problem}", bad.remedy, line) from None
    return converted


def _words(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        remedy = 'For example: [run, --message, "{prompt}"].'
        raise BadValue("must be a list with one item for each argument", remedy)
    for word in value:
        if not isinstance(word, str) or "\0" in word:
            remedy = 'Put it in quotes, as in "{prompt}".'
            raise BadValue("holds an item that is not text", remedy, line_of(word))
    return tuple(map(str, value))


def _words_with(*placeholders: str) -> _Converter:
    """Return a converter for a list of arguments that must contain one of the placeholders."""

    def convert(value: object) -> tuple[str, ...]:
        words = _words(value)
        if not any(placeholder in word for word in words for placeholder in placeholders):
            remedy = f'Add "{placeholders[0]}" where it belongs.'
            raise BadValue(f"must hold {' or '.join(placeholders)}", remedy)
        return words

    return convert


def _mapping(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise BadValue("must be a mapping", "Write one `name: value` on each line.")
    return {str(key): values.text(item) for key, item in value.items()}


def _paths(value: object) -> tuple[str, ...]:
    for path in values.as_list(value):
        if not re.fullmatch(_PATH, values.text(path)):
            remedy = (
                "Join keys with dots, and write * for every item of a list, "
                "as in message.content.*.text."
            )
            raise BadValue(f"cannot read the path {str(path)[:60]!r}", remedy, line_of(path))
    return values.texts(value)


def _event_field(value: object) -> EventField:
    if not isinstance(value, dict):
        return EventField(_paths(value))
    given = _convert_keys(value, {"path": _paths, "when": _mapping, "add": values.flag})
    if "path" not in given:
        raise BadValue("has no path", "Add `path:` with the name of the JSON field.")
    return EventField(given["path"], given.get("when", {}), given.get("add", False))


def _events(value: object) -> dict[str, EventField]:
    events = _convert_keys(value, dict.fromkeys(_EVENT_FIELDS, _event_field))
    if "text" not in events:
        remedy = "Add `text:` with the JSON field that holds the agent's message."
        raise BadValue("has no text", remedy)
    return events


_KEYS: dict[str, _Converter] = {
    "programs": values.texts,
    "arguments": _words,
    "permissions": _words,
    "prompt": _words_with("{prompt}", "{prompt_file}"),
    "judge": _words,
    "resume": _words_with(CONVERSATION),
    "modelFlags": values.texts,
    "env": _mapping,
    "pty": values.flag,
    "loginRemedy": values.text,
    "events": _events,
}
