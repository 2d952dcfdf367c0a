"""A plan: a YAML list of tasks, or a mapping with `tasks`, which is what pi-until-done writes."""

import difflib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace

from untildone.contract import values
from untildone.contract.files import read_text
from untildone.contract.graph import flaw_of
from untildone.contract.keys import fields_of, squash
from untildone.contract.model import Phase, Prerequisite, Reference, Task, TaskStatus
from untildone.contract.readers.prd import is_prd
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, line_of
from untildone.errors import Invalid

_EXAMPLE = "Write a list of tasks, each with an id and a title."
_ID = re.compile(r"\w[\w.:/#+-]{0,63}")


class PlanFile(NamedTuple):
    tasks: tuple[Task, ...]
    goal: str | None = None
    verify_command: str | None = None


def read_plan(path: Path, name: str) -> PlanFile:
    """Of the keys beside `tasks`, only the goal and the verify command count: the rest is another tool's state."""
    raw = read_yaml(read_text(path, name), name)
    if isinstance(raw, dict) and "generated" in raw:
        raw = _as_emitted(raw)
    if isinstance(raw, dict) and is_prd(raw):
        raise Invalid(
            f"{name} holds user stories, which are a whole contract.",
            f"Give it as --contract {name}.",
        )
    tasks = tasks_from(raw, name)
    beside = (
        {squash(key): value for key, value in raw.items() if value} if isinstance(raw, dict) else {}
    )
    try:
        goal = values.text(beside["goal"]) if "goal" in beside else None
        verify = values.command(beside["verifycommand"]) if "verifycommand" in beside else None
    except BadValue as bad:
        raise Invalid(f"{name}:{bad.line}: the value {bad.problem}.", bad.remedy) from None
    return PlanFile(tasks, goal, verify)


def tasks_from(raw: object, file: str) -> tuple[Task, ...]:
    """The tasks in YAML that has been read from `file`."""
    listed = raw
    if isinstance(raw, dict):
        listed = next((value for key, value in raw.items() if squash(key) == "tasks"), None)
    if not isinstance(listed, list) or not listed:
        raise Invalid(f"{file}:{line_of(raw) or 1}: the plan has no tasks.", _EXAMPLE)
    drafts = []
    for item in listed:
        try:
            drafts.append(task_from(item))
        except BadValue as bad:
            raise Invalid(
                f"{file}:{bad.line or line_of(item) or 1}: {bad.problem}.", bad.remedy
            ) from None
    tasks = _with_blocks_as_dependencies(drafts, file)
    if flaw := flaw_of(tasks):
        raise Invalid(f"{file}:{flaw.task.line}: {flaw.problem}.", flaw.remedy)
    return tasks


def task_from(raw: object) -> tuple[Task, tuple[str, ...]]:
    """One task, and the ids that it blocks. Raises `BadValue` with a whole clause."""
    if not isinstance(raw, dict):
        raise BadValue("a task must be a mapping", _EXAMPLE, line_of(raw))
    fields: dict[str, Any] = {}
    for name, value in raw.items():
        if (field := _FIELD_BY_NAME.get(squash(name))) is None:
            raise BadValue(f"a task has no key {name[:60]!r}", _suggestion(name), line_of(name))
        if field in fields:
            raise BadValue(f"{name} repeats an earlier key", "Keep one.", line_of(name))
        try:
            fields[field] = _CONVERTERS[field](value)
        except BadValue as bad:
            raise BadValue(f"{name} {bad.problem}", bad.remedy, bad.line or line_of(name)) from None
    if missing := [key for key in ("id", "title") if key not in fields]:
        raise BadValue(
            f"a task has no {missing[0]}", "Give each task an id and a title.", line_of(raw)
        )
    blocks = fields.pop("blocks", ())
    fields["learnings"] = fields.get("learnings", ()) + fields.pop("notes", ())
    return Task(**fields, line=line_of(raw)), blocks


def task_id(value: object) -> str:
    if not _ID.fullmatch(name := values.text(value)):
        remedy = "An id has up to 64 letters, digits, dots and dashes, and no space."
        raise BadValue(f"cannot be {name[:70]!r}", remedy, line_of(value))
    return name


def task_ids(value: object) -> tuple[str, ...]:
    """A list, or `a, b` in one line."""
    names = (
        values.Text.at(name, line_of(value)) for item in _texts(value) for name in item.split(",")
    )
    return tuple(dict.fromkeys(task_id(name) for name in names if name.strip()))


def _as_emitted(raw: object) -> object:
    """A program folds its long lines on purpose, so what would be a trap in a person's YAML is none here."""
    if isinstance(raw, dict):
        return {key: _as_emitted(value) for key, value in raw.items()}
    return (
        list(map(_as_emitted, raw))
        if isinstance(raw, list)
        else values.Text.at(str(raw), line_of(raw))
    )


def _with_blocks_as_dependencies(
    drafts: list[tuple[Task, tuple[str, ...]]], file: str
) -> tuple[Task, ...]:
    needs = {task.id: dict.fromkeys(task.dependencies) for task, _ in drafts}
    for task, blocks in drafts:
        for blocked in blocks:
            if blocked not in needs:
                problem = f"{file}:{task.line}: {task.id} blocks the unknown task {blocked}."
                raise Invalid(problem, "Correct the id, or add the task.")
            needs[blocked][task.id] = None
    return tuple(replace(task, dependencies=tuple(needs[task.id])) for task, _ in drafts)


def _filled(value: object) -> list[object]:
    return [item for item in values.listed(value) if item != ""]


def _texts(value: object) -> tuple[str, ...]:
    return values.texts(_filled(value))


def _commands(value: object) -> tuple[str, ...]:
    return tuple(values.command(item) for item in values.listed(value))


def _one_of(options: tuple[str, ...], **synonyms: str) -> Callable[[object], str]:
    known = {squash(option): option for option in options} | synonyms
    return lambda value: known.get(squash(values.text(value))) or values.choice(*options)(value)


def _prerequisites(value: object) -> tuple[Prerequisite, ...]:
    items = (
        fields_of(i, "description", "cleared") if isinstance(i, dict) else {"description": i}
        for i in _filled(value)
    )
    return tuple(
        Prerequisite(values.text(i.get("description", "")), values.flag(i.get("cleared", "no")))
        for i in items
    )


def _context(value: object) -> tuple[Reference, ...]:
    items = (
        fields_of(i, "path", "url", "why") if isinstance(i, dict) else {"path": i}
        for i in _filled(value)
    )
    return tuple(
        Reference(**{name: values.text(part) for name, part in item.items() if part})
        for item in items
    )


def _suggestion(name: str) -> str:
    keys = [re.sub(r"_(.)", lambda found: found[1].upper(), field) for field in _CONVERTERS]
    close = difflib.get_close_matches(name, keys, n=1)
    return f"Did you mean {close[0]}?" if close else f"Its keys are {', '.join(keys)}."


_CONVERTERS: dict[str, Callable[[object], object]] = {
    "id": task_id,
    "title": values.text,
    "phase": _one_of(get_args(Phase), cleanup="refactor"),
    "status": _one_of(get_args(TaskStatus), todo="pending", complete="done", completed="done"),
    "dependencies": task_ids,
    "blocks": task_ids,
    "prerequisites": _prerequisites,
    "validation_steps": _texts,
    "ci_commands": _commands,
    "styleguide_rules": _texts,
    "guardrails": _texts,
    "learnings": _texts,
    "gotchas": _texts,
    "notes": _texts,
    "context": _context,
    "files": _texts,
}
_FIELD_BY_NAME = {squash(field): field for field in _CONVERTERS} | {
    "dependson": "dependencies",
    "check": "ci_commands",
}
