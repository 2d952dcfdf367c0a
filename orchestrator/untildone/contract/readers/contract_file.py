"""Reading a contract file of any format into typed values by field name."""

import contextlib
import json
import re
from pathlib import Path, PurePath
from typing import Any

from untildone.contract import keys
from untildone.contract.files import require_small
from untildone.contract.readers.foreign_keys import is_bookkeeping, is_foreign, without_keys
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.raw import RawContract, clean_pasted
from untildone.contract.readers.yaml_criteria import is_not_for_tasks, our_key, with_our_names
from untildone.contract.values import line_of
from untildone.errors import Invalid

DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")

_LOOKS_LIKE_YAML = re.compile(r"\A(?:\s|#.*\n)*(?:\{|[a-z][\w-]*:(?!\s*`))")
_KNOWN_SHAPES = (
    "Write a list of tasks, each with an id and a title. Markdown with checkboxes, Taskmaster's "
    "tasks.json, Beads' issues.jsonl and Ralph's prd.json are read too."
)


def read_contract(
    source: str, name: str, path: Path | None = None
) -> tuple[dict[str, Any], list[str]]:
    """Return the fields, and the parts of the file that were left out."""
    left_out = LeftOut()
    if _is_data(source, name):
        raw = read_data(source, name, path, left_out, for_tasks=False)
    else:
        from untildone.contract.readers.markdown_contract import read_markdown

        raw = read_markdown(source, name, left_out)
    return fields_in(raw, name, left_out, for_tasks=False), left_out.descriptions()


def read_data(
    source: str, name: str, path: Path | None, left_out: LeftOut, *, for_tasks: bool
) -> RawContract:
    """Read YAML, JSON or JSON Lines, with the reader for its shape."""
    from untildone.contract.readers import beads
    from untildone.contract.readers.prd import is_prd, read_prd
    from untildone.contract.readers.taskmaster import is_taskmaster, read_taskmaster

    is_json_lines = PurePath(name).suffix.lower() in (".jsonl", ".ndjson")
    if is_json_lines and not source.lstrip().startswith("["):
        return beads.read_lines(clean_pasted(source, "jsonl", "json", ""), name, left_out)
    raw = _parse(source, name)
    if isinstance(raw, list) and beads.is_beads_list(raw):
        return beads.read_list(raw, name, left_out)
    if isinstance(raw, dict) and is_taskmaster(raw):
        tasks = read_taskmaster(raw, name, path, left_out)
        return RawContract([{"goal": f"Complete every task of {name}"}], tasks)
    if isinstance(raw, dict) and is_prd(raw):
        return read_prd(raw, name, left_out)
    return _read_own_shape(raw, name, left_out, for_tasks)


def fields_in(raw: RawContract, name: str, left_out: LeftOut, *, for_tasks: bool) -> dict[str, Any]:
    """Return the typed values of all layers. A file of tasks says nothing about how a run works."""
    fields: dict[str, Any] = {}
    for layer in raw.layers:
        if for_tasks:
            layer = without_keys(layer, is_not_for_tasks, left_out)
        for field, value in keys.convert(layer, name).items():
            if field not in fields:
                fields[field] = value
            elif field == "instructions":
                fields[field] += f"\n\n{value}"
            elif isinstance(value, tuple):
                fields[field] += value
            elif value != fields[field]:
                raise _given_twice(field, layer, name)
    if raw.tasks:
        fields["tasks"] = raw.tasks
    elif "tasks" in fields:
        from untildone.contract.readers.plan import tasks_from

        fields["tasks"] = tasks_from(fields["tasks"], name, left_out) if fields["tasks"] else ()
    return fields


def _given_twice(field: str, layer: dict[str, object], file: str) -> Invalid:
    key = next(key for key in keys.KEYS if key.field == field)
    written = next(name for name in layer if keys.key_named(name) is key)
    remedy = "Keep one. For more commands, write criteria with checks."
    return Invalid(f"{file}:{line_of(written)}: {key.name} is given twice.", remedy)


def _is_data(source: str, name: str) -> bool:
    suffix = PurePath(name).suffix.lower()
    if suffix in DATA_SUFFIXES:
        return True
    return suffix != ".md" and _LOOKS_LIKE_YAML.match(source) is not None


def _parse(source: str, name: str) -> object:
    """Parse a file. A tracker's is plain JSON, which may be large and hold any character."""
    from untildone.contract.readers.beads import is_beads_list
    from untildone.contract.readers.taskmaster import is_taskmaster
    from untildone.contract.readers.yaml_text import read_yaml

    with contextlib.suppress(ValueError, RecursionError):
        raw = json.loads(clean_pasted(source, "json", ""), parse_float=_decimal, strict=False)
        if is_taskmaster(raw) or is_beads_list(raw):
            return raw
    require_small(len(source), name)
    return read_yaml(source, name)


def _decimal(written: str) -> str:
    """Return a number as text, since the id 1.10 is not 1.1. But 3.0 is the id 3."""
    return written.removesuffix(".0")


def _read_own_shape(raw: object, name: str, left_out: LeftOut, for_tasks: bool) -> RawContract:
    """Read a contract's keys, a list of tasks, or both, as pi-until-done writes them."""
    from untildone.contract.readers.plan import allow_folded_lines, tasks_from

    line = line_of(raw) or 1
    if isinstance(raw, list) and (for_tasks or (raw and isinstance(raw[0], dict))):
        return RawContract([], tasks_from(raw, name, left_out))
    if not isinstance(raw, dict):
        if for_tasks:
            raise Invalid(f"{name}:{line}: this is text, and no list of tasks.", _KNOWN_SHAPES)
        remedy = "Start with `goal:` and `verifyCommand:`. A list of tasks is for --plan."
        raise Invalid(f"{name}:{line}: a contract is a mapping of keys.", remedy)
    fields = {key.field: value for each, value in raw.items() if (key := our_key(each))}
    names = ", ".join(each[:30] for each in list(raw)[:8])
    if raw and not (for_tasks or fields) and all(map(is_foreign, raw)):
        cause = (
            f"{name}:{line}: this shape is not known: it has no key of a contract, only {names}."
        )
        raise Invalid(cause, "`untildone contract schema` lists the keys.")
    if for_tasks and "tasks" not in fields and raw:
        cause = f"{name}:{line}: this shape is not known: it has no key `tasks`, only {names}."
        raise Invalid(cause, _KNOWN_SHAPES)
    is_exported = "generated" in raw
    given = with_our_names(allow_folded_lines(raw) if is_exported else raw, left_out)
    if is_exported:  # it has every key, so an empty one says nothing
        given = {each: value for each, value in given.items() if value}
    if not for_tasks:
        is_unwanted = is_foreign if is_exported else is_bookkeeping
        return RawContract([without_keys(given, is_unwanted, left_out)])
    rest = {each: value for each, value in given.items() if each.lower() != "tasks" and value}
    tasks = tasks_from(given, name, left_out)
    return RawContract([without_keys(rest, is_foreign, left_out)], tasks)
