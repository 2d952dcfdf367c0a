"""A file that is given as a plan or a checklist: its tasks, and what else it asks for."""

import contextlib
import re
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from untildone.contract.files import read_bytes, read_task_text
from untildone.contract.model import Reference, Task
from untildone.contract.readers.contract_file import DATA_SUFFIXES, fields_in, read_data
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.raw import RawContract
from untildone.contract.readers.yaml_text import read_yaml
from untildone.errors import Invalid

_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+]|\d+[.)]) *\[[ xX~!]?\]")


class TaskFile(NamedTuple):
    """What a plan or a checklist means."""

    tasks: tuple[Task, ...]
    fields: dict[str, Any]  # of the contract
    left_out: list[str]


def read_task_file(path: Path, name: str, *, as_plan: bool) -> TaskFile:
    """Read tasks in any known format. `name` is the file as messages call it."""
    left_out = LeftOut()
    if holds_data(path, name, as_plan=as_plan):
        raw = read_data(read_task_text(path, name), name, path, left_out, for_tasks=True)
    else:
        raw = _read_markdown(path, name, left_out, as_plan)
    fields = fields_in(raw, name, left_out, for_tasks=True)
    return TaskFile(fields.pop("tasks"), fields, left_out.descriptions())


def holds_data(path: Path, name: str, *, as_plan: bool) -> bool:
    """Whether a file is YAML or JSON, and not Markdown."""
    suffix = path.suffix.lower()
    if suffix in (".md", ".markdown") and not as_plan:
        return False
    if suffix in DATA_SUFFIXES and as_plan:
        return True
    text = read_task_text(path, name)
    if suffix in DATA_SUFFIXES:
        return not _ITEM.search(text)
    with contextlib.suppress(Invalid):
        is_candidate = as_plan and not _ITEM.search(text) and re.search(r"\bid[\"']?:", text)
        return bool(is_candidate) and isinstance(read_yaml(text, name), dict | list)
    return suffix not in (".md", ".markdown")  # broken YAML is best explained as YAML


def _read_markdown(path: Path, name: str, left_out: LeftOut, as_plan: bool) -> RawContract:
    from untildone.contract.readers.checklist import Checklist
    from untildone.contract.readers.checklist_contract import read_around_items

    checklist = Checklist(read_bytes(path, name), name, left_out)
    tasks = tuple(_for_a_plan(item, name) if as_plan else item for item in checklist.tasks)
    return read_around_items(checklist.outline, name, left_out)._replace(tasks=tasks)


def _for_a_plan(item: Task, file: str) -> Task:
    """Return an item as a plan's task, which goes to the judge only if it says when it is done."""
    steps = item.validation_steps or (() if item.ci_commands else (item.title,))
    return replace(item, validation_steps=steps, context=item.context or (Reference(file),))
