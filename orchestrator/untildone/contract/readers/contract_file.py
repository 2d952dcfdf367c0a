"""Reading a contract file of any format into typed values by field name."""

import re
from pathlib import PurePath
from typing import Any

from untildone.contract import keys
from untildone.contract.readers.raw import RawContract
from untildone.contract.values import line_of
from untildone.errors import Invalid

_LOOKS_LIKE_YAML = re.compile(r"\A(?:\s|#.*\n)*(?:\{|[a-z][\w-]*:(?!\s*`))")


def read_contract(source: str, name: str) -> tuple[dict[str, Any], list[str]]:
    """Return the fields, and the parts of the file that were left out."""
    raw = _read(source, name)
    fields: dict[str, Any] = {}
    for layer in raw.layers:
        for field, value in keys.convert(layer, name).items():
            if field not in fields:
                fields[field] = value
            elif field == "instructions":
                fields[field] += f"\n\n{value}"
            elif isinstance(value, tuple):
                fields[field] += value
            elif value != fields[field]:
                raise _given_twice(field, layer, name)
    if "tasks" in fields:
        from untildone.contract.readers.plan import tasks_from

        fields["tasks"] = tasks_from(fields["tasks"], name) if fields["tasks"] else ()
    return fields, raw.left_out


def _given_twice(field: str, layer: dict[str, object], file: str) -> Invalid:
    key = next(key for key in keys.KEYS if key.field == field)
    written = next(name for name in layer if keys.key_named(name) is key)
    remedy = "Keep one. For more commands, write criteria with checks."
    return Invalid(f"{file}:{line_of(written)}: {key.name} is given twice.", remedy)


def _is_yaml(source: str, name: str) -> bool:
    suffix = PurePath(name).suffix.lower()
    if suffix in (".yaml", ".yml", ".json"):
        return True
    return suffix != ".md" and _LOOKS_LIKE_YAML.match(source) is not None


def _read(source: str, name: str) -> RawContract:
    if not _is_yaml(source, name):
        from untildone.contract.readers.markdown_contract import read_markdown

        return read_markdown(source, name)
    from untildone.contract.readers.prd import is_prd, read_prd
    from untildone.contract.readers.yaml_text import read_yaml

    raw = read_yaml(source, name)
    if not isinstance(raw, dict):
        remedy = "Start with `goal:` and `verifyCommand:`. A list of tasks is for --plan."
        raise Invalid(f"{name}:{line_of(raw) or 1}: a contract is a mapping of keys.", remedy)
    return read_prd(raw, name) if is_prd(raw) else RawContract([raw], [])
