"""Making a contract's next revision from options, or from its file as it now is."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from untildone.contract import keys
from untildone.contract.load import choose_judge, numbered, with_ready
from untildone.contract.model import Contract, Criterion, Service, Settings, Task
from untildone.contract.values import camel_case
from untildone.errors import Invalid
from untildone.system.text import one_line

R = TypeVar("R", Contract, Settings)

# What is stored of a run would mean something else after a change to one of these.
_FIXED = (
    *("mode", "tdd", "lane", "worktree", "issue", "pr"),
    *("measure", "measure_time", "metric", "metric_regex", "metric_path"),
    *("direction", "target", "sweep"),
)
_NAMES = {key.field: key.name for key in keys.KEYS}
_SHOWN_CHARACTERS = 300


def with_options(
    contract: Contract, settings: Settings, options: Mapping[str, object]
) -> tuple[Contract, Settings]:
    """Apply options of `wrap`. A list adds to the list, and an empty one clears it."""
    given: dict[str, Any] = keys.convert(options)
    if "judge" in given or "judge_cmd" in given:
        choose_judge(given)
        given.setdefault("judge_cmd", None)
    contract = _with_values(contract, given)
    criteria = numbered(contract.criteria, None)
    # A service that is given again keeps its place, and takes the new `ready`.
    by_command = {service.run: service for service in contract.services}
    services = with_ready(tuple(by_command.values()), given.get("ready"))
    return replace(contract, criteria=criteria, services=services), _with_values(settings, given)


def with_file_changes(current: R, before: R, after: R) -> R:
    """Apply what has changed in the files from `before` to `after`, and keep other amendments."""
    changed: dict[str, Any] = {}
    for field in _differing(before, after):
        changed[field] = _rebased(*(getattr(each, field) for each in (current, before, after)))
    return replace(current, **changed)


def with_task(contract: Contract, task: Task, taken: Sequence[Task]) -> Contract:
    """Add a task, under an id that none of `taken` has."""
    prefix = "I" if contract.checklist else "T"
    task = replace(task, id=_free_id(prefix, [*contract.tasks, *taken]))
    return replace(contract, tasks=(*contract.tasks, task))


def require_same_run(before: R, after: R) -> None:
    """Refuse a change that only a new run can make."""
    if fixed := [_NAMES[field] for field in _differing(before, after) if field in _FIXED]:
        raise Invalid(
            f"A run's {fixed[0]} cannot be amended.",
            "Give it to `untildone wrap`. With the same goal, the new run inherits this work.",
        )


def describe_changes(before: R, after: R) -> Iterator[str]:
    """Yield a line for each change. The hidden check is only said to have changed."""
    for field in _differing(before, after):
        name = _NAMES.get(field, field)
        old, new = getattr(before, field), getattr(after, field)
        if field == "hidden_verify":
            yield "the hidden check has changed"
        elif isinstance(old, tuple) and isinstance(new, tuple):
            had, has = list(map(_shown, old)), list(map(_shown, new))
            yield from (f"{name}: removed {item}" for item in had if item not in has)
            yield from (f"{name}: added {item}" for item in has if item not in had)
            if sorted(had) == sorted(has):
                yield f"{name}: changed in details"
        else:
            yield f"{name}: {_shown(new)} (was {_shown(old)})"


def changed_settings(before: Settings, after: Settings) -> dict[str, Any]:
    """Return the settings that differ, named and typed as in the journal."""
    return {camel_case(field): getattr(after, field) for field in _differing(before, after)}


def _differing(before: R, after: R) -> list[str]:
    fields = before.__struct_fields__
    return [field for field in fields if getattr(before, field) != getattr(after, field)]


def _with_values(record: R, given: Mapping[str, Any]) -> R:
    changed: dict[str, Any] = {}
    for field in given.keys() & set(record.__struct_fields__):
        changed[field] = _extended(getattr(record, field), given[field])
    return replace(record, **changed)


def _extended(held: Any, value: Any) -> Any:
    if not (value and held and isinstance(value, tuple)):
        return value
    return (*held, *(item for item in value if item not in held))


def _rebased(held: Any, old: Any, new: Any) -> Any:
    """Return the `new` value, and for a list also the items that were added to the `old` one."""
    if not (isinstance(new, tuple) and isinstance(old, tuple)):
        return new
    added = [item for item in held if item not in old and item not in new]
    return (*new, *_without_clashing_ids(added, new))


def _without_clashing_ids(added: list[Any], others: tuple[Any, ...]) -> list[Any]:
    """Return the criteria or tasks that amendments added, renamed where a file now has their id."""
    kept: list[Any] = []
    for item in added:
        if isinstance(item, Criterion | Task) and any(item.id == each.id for each in others):
            item = replace(item, id=_free_id(item.id[0], [*others, *added, *kept]))
        kept.append(item)
    return kept


def _free_id(prefix: str, taken: Sequence[Criterion | Task]) -> str:
    ids = {each.id for each in taken}
    names = (f"{prefix}{number}" for number in itertools.count(len(ids) + 1))
    return next(name for name in names if name not in ids)


def _shown(value: object) -> str:
    match value:
        case None | "":
            return "none"
        case Criterion():
            text = " ".join(filter(None, (value.text, value.check and f"(`{value.check}`)")))
        case Task():
            text = " ".join([value.title, *(f"(`{command}`)" for command in value.ci_commands)])
        case Service():
            text = f"`{value.run}`" + (f" (ready: `{value.ready}`)" if value.ready else "")
        case str():
            text = f"`{value}`"
        case float():
            text = f"{value:g}"
        case _:
            text = msgspec.json.encode(value).decode()
    return one_line(text, _SHOWN_CHARACTERS)
