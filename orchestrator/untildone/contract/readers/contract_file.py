"""One contract file, in any format, as typed values by field name."""

import re
from pathlib import PurePath
from typing import Any

from untildone.contract import keys
from untildone.contract.files import Reading
from untildone.contract.values import line_of
from untildone.errors import Invalid

_LOOKS_LIKE_YAML = re.compile(r"\A(?:\s|#.*\n)*(?:\{|[a-z][\w-]*:(?!\s*`))")


def read_contract(source: str, name: str) -> tuple[dict[str, Any], list[str]]:
    """The fields, and the parts of the file that were left out."""
    reading = _read(source, name)
    fields: dict[str, Any] = {}
    for layer in reading.layers:
        lines = {
            key.field: line_of(written) for written in layer if (key := keys.key_named(written))
        }
        for field, value in keys.convert(layer, name).items():
            if field not in fields:
                fields[field] = value
            elif field == "instructions":
                fields[field] += f"\n\n{value}"
            elif isinstance(value, tuple):
                fields[field] += value
            elif value != fields[field]:
                key = keys.key_named(field)
                remedy = "Keep one. For more commands, write criteria with checks."
                raise Invalid(f"{name}:{lines[field]}: {key and key.name} is given twice.", remedy)
    if "tasks" in fields:
        from untildone.contract.readers.plan import tasks_from

        fields["tasks"] = tasks_from(fields["tasks"], name) if fields["tasks"] else ()
    return fields, reading.left_out


def _read(source: str, name: str) -> Reading:
    suffix = PurePath(name).suffix.lower()
    is_yaml = suffix in (".yaml", ".yml", ".json") or (
        suffix != ".md" and _LOOKS_LIKE_YAML.match(source)
    )
    if not is_yaml:
        from untildone.contract.readers.markdown_contract import read_markdown

        return read_markdown(source, name)
    from untildone.contract.readers.prd import is_prd, read_prd
    from untildone.contract.readers.yaml_text import read_yaml

    raw = read_yaml(source, name)
    if not isinstance(raw, dict):
        remedy = "Start with `goal:` and `verifyCommand:`. A list of tasks is for --plan."
        raise Invalid(f"{name}:{line_of(raw) or 1}: a contract is a mapping of keys.", remedy)
    return read_prd(raw, name) if is_prd(raw) else Reading([raw], [])
