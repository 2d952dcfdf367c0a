"""Criteria and boundaries in the YAML that other tools write, as the keys of a contract.

```yaml
allowed_paths: [src/]
exit_criteria:
  files_exist: [docs/api.md]
  commands_succeed: [make test]
```
"""

import re
import shlex

from untildone.contract import keys, values
from untildone.contract.facts import CHECK_KEYS
from untildone.contract.readers.foreign_keys import near_miss
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown.labels import starts_like_a_command
from untildone.contract.values import Text, line_of, squash

_OUR_NAME = {
    "exitcriteria": "doneCriteria",
    "allowedpaths": "scope",
    "forbiddenpaths": "protect",
    "protectedpaths": "protect",
}
# What a plan or a checklist may set. Its `mode`, `branch` or `timeout` may be another tool's.
_FOR_TASKS = (
    *("goal", "instructions", "criteria", "verify_command", "hidden_verify", "evidence"),
    *("constraints", "decision_style", "surfaces", "styleguide_rules"),
    *("ask_before", "protect", "allow_edit", "scope", "known_failures", "strict"),
)
_PARTS = ("id", "text", *CHECK_KEYS)
_PART_NAMES = {
    "text": r"description|criterion|title|name|statement",
    "check": r"(?:test|check|verify|verification|validation)?(?:command|cmd)|run",
}
_COMMAND_OR_PROSE = ("verify", "verification", "validation", "test")
# A pattern for the name of a list of criteria, and the part that each of its items gives.
_GROUPS = {
    r"(?:files?|artifacts?|paths?)exists?": "exists",
    r"(?:verify|validation|test)?commands?(?:succeed|pass)?": "check",
    r"manual(?:checks)?": "text",
}


def our_key(name: str) -> keys.Key | None:
    """Return the key that a name stands for, in our spelling or another tool's."""
    return keys.key_named(_OUR_NAME.get(squash(name), name))


def is_not_for_tasks(name: str) -> bool:
    """Whether a key is one of ours that only a contract or an option can set."""
    key = our_key(name)
    return key is not None and key.field not in _FOR_TASKS


def with_our_names(raw: dict[str, object], left_out: LeftOut) -> dict[str, object]:
    """Return a mapping with other tools' criteria and boundaries under our keys."""
    renamed: dict[str, object] = {}
    for name, value in raw.items():
        key = our_key(name)
        if key and key.field == "criteria":
            value = criteria_from(value, left_out)
        if key and squash(name) in _OUR_NAME and key.name not in {*raw, *renamed}:
            name = Text.at(key.name, line_of(name))
        renamed[name] = value
    return renamed


def is_group(name: str) -> bool:
    """Whether a key names a list of one kind of criteria, as `files_exist` does."""
    return any(re.fullmatch(names, squash(name)) for names in (*_GROUPS, "testspass"))


def criteria_from(raw: object, left_out: LeftOut) -> object:
    """Return a list of criteria, or lists of them by kind, as the value of `doneCriteria`."""
    if isinstance(raw, list):
        return [criterion_from(item, left_out) for item in raw]
    if not isinstance(raw, dict) or any(squash(name) in _PARTS for name in raw):
        return raw
    criteria = []
    for group, items in raw.items():
        for item in values.as_list(items):
            if criterion := _of_group(squash(group), item):
                criteria.append(criterion)
            else:
                left_out.add(line_of(group), group, "not a kind of criterion that is known")
    return criteria


def criterion_from(item: object, left_out: LeftOut) -> object:
    """Return one criterion with our names for its parts. A misspelt part stays, to be refused."""
    if not isinstance(item, dict) or not any(map(_part_named, item)):
        return item
    criterion: dict[str, object] = {}
    for name, value in item.items():
        is_command = isinstance(value, str) and starts_like_a_command(value)
        part = "check" if squash(name) in _COMMAND_OR_PROSE and is_command else _part_named(name)
        if part == "text" and isinstance(value, str) and part in criterion:
            criterion[part] = Text.at(f"{criterion[part]}: {value}", line_of(value))
        elif part and part not in criterion:
            criterion[part] = value
        elif part or near_miss(name, _PARTS):
            criterion[name] = value
        else:
            left_out.add_key(name)
    return criterion


def _part_named(name: str) -> str | None:
    squashed = squash(name)
    if squashed in _PARTS:
        return squashed
    return next(
        (part for part, names in _PART_NAMES.items() if re.fullmatch(names, squashed)), None
    )


def _of_group(group: str, item: object) -> dict[str, object] | None:
    """Return the criterion that an item of a list such as `files_exist` stands for."""
    given = item if isinstance(item, dict) else {"path": item}
    path, pattern = given.get("path"), given.get("pattern")
    if not isinstance(path, str):
        return None
    for names, part in _GROUPS.items():
        if re.fullmatch(names, group):
            return {part: path}
    quoted = shlex.quote(path)
    if group == "filesnotexist":
        return {"text": f"{path} does not exist", "check": f"test ! -e {quoted}"}
    if group == "testspass":  # no runner is named, so there is no command
        return {"text": f"The tests in {path} pass"}
    if not isinstance(pattern, str):
        return None
    search = f"grep -Eq -- {shlex.quote(pattern)} {quoted}"
    if group == "filescontain":
        return {"text": f"{path} contains {pattern}", "check": search}
    if group == "filesnotcontain":
        return {"text": f"{path} does not contain {pattern}", "check": f"! {search}"}
    return None
