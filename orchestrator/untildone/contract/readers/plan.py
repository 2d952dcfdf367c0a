"""The reader of plans: a YAML list of tasks, or a mapping with `tasks` as pi-until-done writes."""

import difflib
import re
from collections.abc import Callable
from typing import Any, get_args

from msgspec.structs import replace

from untildone.contract import values
from untildone.contract.graph import flaw_of
from untildone.contract.model import Phase, Prerequisite, Reference, Task, TaskStatus
from untildone.contract.readers.foreign_keys import near_miss
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.records import record_fields
from untildone.contract.values import BadValue, line_of, squash
from untildone.errors import Invalid

_EXAMPLE = "Write a list of tasks, each with an id and a title."
_ID = re.compile(r"\w[\w.:/#+-]{0,63}")


def tasks_from(raw: object, file: str, left_out: LeftOut | None = None) -> tuple[Task, ...]:
    """Return the tasks in YAML from `file`. With `left_out`, they may have foreign keys."""
    listed = raw
    if isinstance(raw, dict):
        listed = next((value for key, value in raw.items() if squash(key) == "tasks"), None)
    if listed and not isinstance(listed, list):
        raise Invalid(f"{file}:{line_of(listed) or 1}: `tasks` is not a list.", _EXAMPLE)
    if not isinstance(listed, list) or not listed:
        raise Invalid(f"{file}:{line_of(raw) or 1}: the plan has no tasks.", _EXAMPLE)
    drafts = []
    for item in listed:
        try:
            drafts.append(task_from(_own_keys(item, left_out) if left_out else item))
        except BadValue as bad:
            line = bad.line or line_of(item) or 1
            raise Invalid(f"{file}:{line}: {bad.problem}.", bad.remedy) from None
    tasks = _with_blocks_as_dependencies(drafts, file)
    if flaw := flaw_of(tasks):
        raise Invalid(f"{file}:{flaw.task.line}: {flaw.problem}.", flaw.remedy)
    return tasks


def task_from(raw: object) -> tuple[Task, tuple[str, ...]]:
    """Return one task and the ids that it blocks. A `BadValue` from here holds a whole clause."""
    if not isinstance(raw, dict):
        raise BadValue("a task must be a mapping", _EXAMPLE, line_of(raw))
    fields: dict[str, Any] = {}
    for name, value in raw.items():
        field = _FIELD_BY_NAME.get(squash(name))
        if field is None:
            raise BadValue(f"a task has no key {name[:60]!r}", _suggestion(name), line_of(name))
        if field in fields:
            raise BadValue(f"{name} repeats an earlier key", "Keep one.", line_of(name))
        try:
            fields[field] = _CONVERTERS[field](value)
        except BadValue as bad:
            raise BadValue(f"{name} {bad.problem}", bad.remedy, bad.line or line_of(name)) from None
    for required in ("id", "title"):
        if required not in fields:
            remedy = "Give each task an id and a title."
            raise BadValue(f"a task has no {required}", remedy, line_of(raw))
    blocks = fields.pop("blocks", ())
    fields["learnings"] = fields.get("learnings", ()) + fields.pop("notes", ())
    if description := fields.pop("description", ()):
        fields["context"] = (Reference(why="\n".join(description)), *fields.get("context", ()))
    return Task(**fields, line=line_of(raw)), blocks


def task_id(value: object) -> str:
    """Return a task's id."""
    name = values.text(value)
    if not _ID.fullmatch(name):
        remedy = "An id has up to 64 letters, digits, dots and dashes, and no space."
        raise BadValue(f"cannot be {name[:70]!r}", remedy, line_of(value))
    return name


def task_ids(value: object) -> tuple[str, ...]:
    """Return the distinct ids in a list, or in one line such as `a, b`."""
    names = ",".join(_texts(value)).split(",")
    ids = (task_id(values.Text.at(name, line_of(value))) for name in names if name.strip())
    return tuple(dict.fromkeys(ids))


def allow_folded_lines(raw: Any) -> Any:
    """Return a copy with no text marked as joined. A program folds long lines on purpose."""
    if isinstance(raw, dict):
        return {key: allow_folded_lines(value) for key, value in raw.items()}
    if isinstance(raw, list):
        return [allow_folded_lines(item) for item in raw]
    return values.Text.at(str(raw), line_of(raw))


def _own_keys(raw: object, left_out: LeftOut) -> object:
    """Return a task without another tool's keys. A misspelling of ours stays, to be refused."""
    if not isinstance(raw, dict):
        return raw
    if not {"id", "title"} & set(map(squash, raw)):
        names = ", ".join(name[:30] for name in list(raw)[:8])
        raise BadValue(f"a task has no id and no title, only {names}", _EXAMPLE, line_of(raw))
    own = {}
    for name, value in raw.items():
        if squash(name) in _FIELD_BY_NAME or near_miss(name, _FIELD_BY_NAME):
            own[name] = value
        else:
            left_out.add_key(name)
    return own


def _with_blocks_as_dependencies(
    drafts: list[tuple[Task, tuple[str, ...]]], file: str
) -> tuple[Task, ...]:
    """Return the tasks, with `a blocks b` turned into `b depends on a`."""
    needs = {task.id: dict.fromkeys(task.dependencies) for task, _ in drafts}
    for task, blocks in drafts:
        for blocked in blocks:
            if blocked not in needs:
                problem = f"{file}:{task.line}: {task.id} blocks the unknown task {blocked}."
                raise Invalid(problem, "Correct the id, or add the task.")
            needs[blocked][task.id] = None
    return tuple(replace(task, dependencies=tuple(needs[task.id])) for task, _ in drafts)


def _filled(value: object) -> list[object]:
    """Return the items of a list that are not empty."""
    return [item for item in values.as_list(value) if item != ""]


def _texts(value: object) -> tuple[str, ...]:
    return values.texts(_filled(value))


def _commands(value: object) -> tuple[str, ...]:
    return tuple(values.command(item) for item in values.as_list(value))


def _one_of(options: tuple[str, ...], **synonyms: str) -> Callable[[object], str]:
    known = {squash(option): option for option in options} | synonyms
    return lambda value: known.get(squash(values.text(value))) or values.choice(*options)(value)


def _prerequisites(value: object) -> tuple[Prerequisite, ...]:
    found = []
    for item in _filled(value):
        given = record_fields(item, "description", "cleared", bare="description")
        description = values.text(given.get("description", ""))
        found.append(Prerequisite(description, values.flag(given.get("cleared", "no"))))
    return tuple(found)


def _context(value: object) -> tuple[Reference, ...]:
    found = []
    for item in _filled(value):
        given = record_fields(item, "path", "url", "why", bare="path")
        found.append(Reference(**{name: values.text(part) for name, part in given.items() if part}))
    return tuple(found)


def _suggestion(name: str) -> str:
    keys = [values.camel_case(field) for field in _CONVERTERS]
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
    "description": _texts,
    "context": _context,
    "files": _texts,
}
_FIELD_BY_NAME = {squash(field): field for field in _CONVERTERS} | {
    "dependson": "dependencies",
    "blockedby": "dependencies",
    "check": "ci_commands",
    "acceptancecriteria": "validation_steps",
}
