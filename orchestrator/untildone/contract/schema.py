"""The JSON Schema of a YAML or JSON contract, derived from the table of keys.

It offers editors the documented spellings. The reader also takes any letter case, snake_case and
kebab-case.
"""

import json
from typing import Any, get_args

from untildone.contract import values
from untildone.contract.facts import CHECK_KEYS
from untildone.contract.keys import KEYS, Key
from untildone.contract.model import Phase, TaskStatus

Schema = dict[str, Any]

_TEXT: Schema = {"$ref": "#/$defs/text"}
_TEXTS: Schema = {"$ref": "#/$defs/texts"}
_DURATION: Schema = {
    "type": ["string", "number"],
    "pattern": r"^([0-9.]+ ?[a-zA-Z]* ?)+$",
    "examples": ["90s", "2h"],
}


def _one_or_many(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _record(*required: str, **properties: Schema) -> Schema:
    needs = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, **needs, "additionalProperties": False}


def _text_or(record: Schema) -> Schema:
    return _one_or_many({"anyOf": [_TEXT, record]})


_TASK_LISTS = (
    "dependencies",
    "blocks",
    "validationSteps",
    "ciCommands",
    "styleguideRules",
    "guardrails",
    "files",
)
_TASK = _record(
    "id",
    "title",
    id=_TEXT,
    title=_TEXT,
    phase={"enum": list(get_args(Phase))},
    status={"enum": list(get_args(TaskStatus))},
    prerequisites=_text_or(_record("description", description=_TEXT, cleared={"type": "boolean"})),
    context=_text_or(_record(path=_TEXT, url=_TEXT, why=_TEXT)),
    **dict.fromkeys((*_TASK_LISTS, "learnings", "gotchas"), _TEXTS),
)
_JUDGE: Schema = {"type": "string", "pattern": r"^(same|none|[\w.-]+/\S+)$"}
_BY_FIELD: dict[str, Schema] = {
    "criteria": _text_or(_record(id=_TEXT, text=_TEXT, **dict.fromkeys(CHECK_KEYS, _TEXT))),
    "evidence": _text_or(_record(path=_TEXT, run=_TEXT) | {"minProperties": 1, "maxProperties": 1}),
    "services": _text_or(_record("run", run=_TEXT, ready=_TEXT)),
    "surfaces": _text_or(_record("location", kind=_TEXT, location=_TEXT, notes=_TEXT)),
    "tasks": {"type": "array", "items": _TASK},
    "sweep": {"anyOf": [_TEXTS, {"type": "object", "additionalProperties": _TEXTS}]},
    "judge": {"anyOf": [_JUDGE, _record("provider", "modelId", provider=_TEXT, modelId=_TEXT)]},
}
_BY_CONVERTER: dict[object, Schema] = {
    values.text: _TEXT,
    values.command: _TEXT,
    values.texts: _TEXTS,
    values.hosts: _TEXTS,
    values.variable_names: _TEXTS,
    values.flag: {"type": "boolean"},
    values.duration: _DURATION,
    values.wait: _DURATION,
    values.dollars: {"type": ["number", "string"], "exclusiveMinimum": 0},
    values.lane: {"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"},
}


def schema_json() -> str:
    """Return the schema as indented JSON."""
    properties: dict[str, Schema] = {"$schema": {"type": "string"}}
    for key in KEYS:
        properties[key.name] = {"description": key.summary, **_shape(key)}
        properties |= {alias: {"$ref": f"#/properties/{key.name}"} for alias in key.aliases}
    head = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "untildone contract",
    }
    definitions = {
        "text": {"type": ["string", "number", "boolean"], "minLength": 1},
        "texts": _one_or_many(_TEXT),
    }
    return json.dumps({**head, **_record(**properties), "$defs": definitions}, indent=2)


def _shape(key: Key) -> Schema:
    """Return the schema of a key's value."""
    match key.convert:
        case values.Whole(lowest=lowest, highest=highest):
            return {"type": "integer", "minimum": lowest, "maximum": highest}
        case values.OneOf(options=options):
            return {"enum": list(options)}
    return _BY_FIELD.get(key.field) or _BY_CONVERTER[key.convert]
