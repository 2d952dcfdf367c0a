"""The operations of `untildone agent replan`, from YAML or JSON."""

from typing import get_args

from untildone.contract import values
from untildone.contract.keys import fields_of
from untildone.contract.model import Operation, Verb
from untildone.contract.readers.plan import task_from, task_id, task_ids
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue
from untildone.errors import Invalid

MOST_OPERATIONS = 100
_SECOND_KEY = {"replace": "with", "split": "into", "merge": "into", "reorder": "dependencies"}
_HELP = "See `untildone agent replan --help`."


def read_operations(source: str) -> tuple[Operation, ...]:
    raw = read_yaml(source, "operations")
    if not raw or len(listed := values.listed(raw)) > MOST_OPERATIONS:
        raise Invalid(f"A replan needs from 1 to {MOST_OPERATIONS} operations.", _HELP)
    operations = []
    for number, item in enumerate(listed, 1):
        try:
            operations.append(_operation(item))
        except BadValue as bad:
            raise Invalid(f"Operation {number}: {bad.problem}.", bad.remedy or _HELP) from None
    return tuple(operations)


def _operation(raw: object) -> Operation:
    verbs: list[Verb] = [verb for verb in get_args(Verb) if isinstance(raw, dict) and verb in raw]
    if len(verbs) != 1:
        raise BadValue(f"it needs exactly one of the keys {', '.join(get_args(Verb))}")
    verb, second = verbs[0], _SECOND_KEY.get(verbs[0])
    given = fields_of(raw, verb, *filter(None, [second]))
    if second and second not in given:
        raise BadValue(f"{verb} needs `{second}`")
    if verb == "insert":
        return _bringing(verb, (), given[verb])
    targets = task_ids(given[verb]) if verb == "merge" else (task_id(given[verb]),)
    if verb == "remove":
        return Operation(verb, targets)
    if verb == "reorder":
        return Operation(verb, targets, dependencies=task_ids(given["dependencies"]))
    brought = given[second or ""]
    if verb == "replace" and isinstance(brought, dict):
        brought = {"id": targets[0]} | brought
    operation = _bringing(verb, targets, brought)
    if (len(operation.tasks) > 1) != (verb == "split") or (verb == "merge" and len(targets) < 2):
        raise BadValue(
            "replace turns one task into one, split one into several, and merge several into one"
        )
    return operation


def _bringing(verb: Verb, targets: tuple[str, ...], raw: object) -> Operation:
    drafts = [task_from(item) for item in values.listed(raw)]
    if not drafts:
        raise BadValue(f"{verb} needs a task")
    if any(task.status != "pending" for task, _ in drafts):
        raise BadValue("a new task is always pending", "Leave its status out.")
    blocks = tuple((task.id, blocked) for task, ids in drafts for blocked in ids)
    return Operation(verb, targets, tuple(task for task, _ in drafts), blocks)
