"""Reading agents.yaml, in which a user describes further agent CLIs.

Only the user's own configuration folder is read: a file in the work tree would let an agent rewrite its judge.
"""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from untildone.agents.adapters.described import CONVERSATION, Described, Field
from untildone.contract import values
from untildone.contract.files import read_text
from untildone.contract.keys import fields_of
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, line_of
from untildone.errors import Invalid

_EVENT_FIELDS = ("text", "conversation", "tokens", "cost", "error")


@functools.cache  # once, so that an edit during a run changes nothing
def read_descriptions(file: Path) -> tuple[Described, ...]:
    entries = read_yaml(read_text(file, str(file)), str(file))
    if not isinstance(entries, dict):
        remedy = "Start with a CLI's name and a colon, and indent its keys below it."
        raise Invalid(
            f"{file}:{line_of(entries) or 1}: this must map each CLI's name to its description.",
            remedy,
        )
    described: list[Described] = []
    for name, entry in entries.items():
        try:
            described.append(_description(str(name), entry))
            for other in described[:-1]:
                if shared := set(other.programs).intersection(described[-1].programs):
                    raise BadValue(
                        f"and {other.name} both name the program {min(shared)}", "Keep one."
                    )
        except BadValue as bad:
            raise Invalid(
                f"{file}:{bad.line or line_of(name)}: {name} {bad.problem}.", bad.remedy
            ) from None
    return tuple(described)


def _description(name: str, entry: object) -> Described:
    given = _converted(entry, _KEYS)
    events = given.get("events", {})
    if "resume" in given and "conversation" not in events:
        raise BadValue(
            "has resume, but no conversation id to resume", "Add `conversation` under `events`."
        )
    given = {
        re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key): value
        for key, value in given.items()
    }
    return Described(**{"name": name, "programs": (name,), **given})


def _converted(value: object, converters: dict[str, Callable[[object], object]]) -> dict[str, Any]:
    converted = {}
    for key, item in fields_of(value, *converters).items():
        try:
            converted[key] = converters[key](item)
        except BadValue as bad:
            raise BadValue(
                f"> {key} {bad.problem}", bad.remedy, bad.line or line_of(item)
            ) from None
    return converted


def _words(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise BadValue(
            "must be a list with one item for each argument",
            'For example: [run, --message, "{prompt}"].',
        )
    for word in value:
        if not isinstance(word, str) or "\0" in word:
            raise BadValue(
                "holds an item that is not text",
                'Put it in quotes, as in "{prompt}".',
                line_of(word),
            )
    return tuple(map(str, value))


def _words_with(*placeholders: str) -> Callable[[object], tuple[str, ...]]:
    def convert(value: object) -> tuple[str, ...]:
        words = _words(value)
        if not any(placeholder in word for word in words for placeholder in placeholders):
            raise BadValue(
                f"must hold {' or '.join(placeholders)}",
                f'Add "{placeholders[0]}" where it belongs.',
            )
        return words

    return convert


def _mapping(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise BadValue("must be a mapping", "Write one `name: value` on each line.")
    return {str(key): values.text(item) for key, item in value.items()}


def _paths(value: object) -> tuple[str, ...]:
    for path in values.listed(value):
        if not re.fullmatch(r"[^.\s\[\]$]+(\.[^.\s\[\]$]+)*", values.text(path)):
            remedy = "Join keys with dots, and write * for every item of a list, as in message.content.*.text."
            raise BadValue(f"cannot read the path {str(path)[:60]!r}", remedy, line_of(path))
    return values.texts(value)


def _field(value: object) -> Field:
    if not isinstance(value, dict):
        return Field(_paths(value))
    given = _converted(value, {"path": _paths, "when": _mapping, "add": values.flag})
    if "path" not in given:
        raise BadValue("has no path", "Add `path:` with the name of the JSON field.")
    return Field(given["path"], given.get("when", {}), given.get("add", False))


def _events(value: object) -> dict[str, Field]:
    if "text" not in (events := _converted(value, dict.fromkeys(_EVENT_FIELDS, _field))):
        raise BadValue(
            "has no text", "Add `text:` with the JSON field that holds the agent's message."
        )
    return events


_KEYS: dict[str, Callable[[object], object]] = {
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
