"""The reader of the operations of `untildone agent replan`, in YAML or JSON."""

from typing import get_args

from untildone.contract import values
from untildone.contract.model import Operation, Verb
from untildone.contract.readers.plan import task_from, task_id, task_ids
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, fields_of
from untildone.errors import Invalid

MOST_OPERATIONS = 100
_SECOND_KEY = {"replace": "with", "split": "into", "merge": "into", "reorder": "dependencies"}
_HELP = "See `untildone agent replan --help`."


def read_operations(source: str) -> tuple[Operation, ...]:
    """Return the operations in the text that an agent gave."""
    raw = read_yaml(source, "operations")
    listed = values.as_list(raw)
    if not raw or len(listed) > MOST_OPERATIONS:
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
    verb = verbs[0]
    if verb == "insert":
        return _with_new_tasks(verb, (), fields_of(raw, verb)[verb])
    if verb == "remove":
        return Operation(verb, (task_id(fields_of(raw, verb)[verb]),))

    second_key = _SECOND_KEY[verb]
    given = fields_of(raw, verb, second_key)
    if second_key not in given:
        raise BadValue(f"{verb} needs `{second_key}`")
    targets = task_ids(given[verb]) if verb == "merge" else (task_id(given[verb]),)
    argument = given[second_key]
    if verb == "reorder":
        return Operation(verb, targets, dependencies=task_ids(argument))
    if verb == "replace" and isinstance(argument, dict):
        argument = {"id": targets[0]} | argument
    operation = _with_new_tasks(verb, targets, argument)
    adds_several = len(operation.tasks) > 1
    merges_too_few = verb == "merge" and len(targets) < 2
    if adds_several != (verb == "split") or merges_too_few:
        raise BadValue(
            "replace turns one task into one, split one into several, and merge several into one"
        )
    return operation


def _with_new_tasks(verb: Verb, targets: tuple[str, ...], raw: object) -> Operation:
    """Return an operation that adds the tasks in `raw`."""
    drafts = [task_from(item) for item in values.as_list(raw)]
    if not drafts:
        raise BadValue(f"{verb} needs a task")
    if any(task.status != "pending" for task, _ in drafts):
        raise BadValue("a new task is always pending", "Leave its status out.")
    blocks = tuple((task.id, blocked) for task, ids in drafts for blocked in ids)
    return Operation(verb, targets, tuple(task for task, _ in drafts), blocks)
