"""Converters for the keys whose values are records of `model.py`."""

import re

from untildone.contract import values
from untildone.contract.facts import CHECK_KEYS, FACTS
from untildone.contract.model import Axis, Criterion, Evidence, Service, Surface
from untildone.contract.values import BadValue, Text, fields_of, line_of


def criteria(value: object) -> tuple[Criterion, ...]:
    """Return the criteria in a list, or in one numbered string."""
    items = values.numbered_parts(value) if isinstance(value, str) else values.as_list(value)
    return tuple(_criterion(item) for item in items)


def _criterion(item: object) -> Criterion:
    given = record_fields(item, "id", "text", *CHECK_KEYS, bare="text")
    parts = {}
    for name, part in given.items():
        parts[name] = values.command(part) if name == "check" else values.text(part)
    facts = {name: parts[name] for name in FACTS if name in parts}
    text = parts.get("text") or parts.get("check") or next(iter(facts.values()), "")
    if not text:
        remedy = "Give it text, a check or exists."
        raise BadValue("has an item with no text", remedy, line_of(item))
    criterion_id = Text.at(parts["id"], line_of(given["id"])) if "id" in parts else ""
    return Criterion(criterion_id, text, parts.get("check"), facts)


def evidence(value: object) -> tuple[Evidence, ...]:
    """Return the files and commands that the judge is shown."""
    found = []
    for item in values.as_list(value):
        given = record_fields(item, "path", "run", bare="path")
        if len(given) != 1:
            line = line_of(list(given.values()))
            raise BadValue("needs either path or run in each item", "Give each its own item.", line)
        found.append(Evidence(**{name: values.command(part) for name, part in given.items()}))
    return tuple(found)


def services(value: object) -> tuple[Service, ...]:
    """Return the programs that run while the checks do."""
    found = []
    for item in values.as_list(value):
        given = record_fields(item, "run", "ready", bare="run")
        if "run" not in given:
            remedy = "Give the command that starts it."
            raise BadValue("has an item with no run", remedy, line_of(item))
        found.append(Service(**{name: values.command(part) for name, part in given.items()}))
    return tuple(found)


def surfaces(value: object) -> tuple[Surface, ...]:
    """Return the places with evidence, such as logs and dashboards."""
    found = []
    for item in values.as_list(value):
        given = record_fields(item, "kind", "location", "notes", bare="location")
        if "location" not in given:
            remedy = "Say where the evidence is."
            raise BadValue("has an item with no location", remedy, line_of(item))
        parts = {name: values.text(part) for name, part in given.items()}
        parts.setdefault("kind", "other")
        found.append(Surface(**parts))
    return tuple(found)


def sweep(value: object) -> tuple[Axis, ...]:
    """Return the axes in `KEY=a,b,c`, in a list of those, or in a mapping from keys to values."""
    line = line_of(value)
    if isinstance(value, dict):
        entries = list(value.items())
    else:
        entries = [item.partition("=")[::2] for item in values.texts(value)]
    axes: dict[str, Axis] = {}
    for written_key, written_points in entries:
        key = written_key.strip()
        if isinstance(written_points, str):
            points = tuple(point.strip() for point in written_points.split(","))
        else:
            points = values.texts(written_points)
        if not re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) or not all(points):
            problem = f"cannot read the entry for {written_key[:40]!r}"
            raise BadValue(problem, "Write KEY=a,b,c.", line)
        if key in axes:
            raise BadValue(f"names {written_key} twice", "List all its values once.", line)
        axes[key] = Axis(key, points)
    return tuple(axes.values())


def record_fields(item: object, *allowed: str, bare: str) -> dict[str, object]:
    """Return the fields of a mapping. Any other value is taken as the field named by `bare`."""
    return fields_of(item, *allowed) if isinstance(item, dict) else {bare: item}
