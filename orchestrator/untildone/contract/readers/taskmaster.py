"""The reader of Taskmaster's tasks.json, with tags or without."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from untildone.contract.files import read_text
from untildone.contract.model import Task, TaskStatus
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.tracker import Entry, tasks_of, text_of
from untildone.contract.values import as_list, line_of, squash
from untildone.errors import Invalid

_OWN_KEYS = ("testStrategy", "subtasks", "details")
_KNOWN_KEYS = {
    *(*_OWN_KEYS, "id", "title", "description", "status", "priority", "dependencies"),
    *("acceptanceCriteria", "parentId", "parentTaskId", "createdAt", "updatedAt"),
    *("complexity", "recommendedSubtasks", "expansionPrompt"),
}
_RANKS = {"critical": 0, "high": 1, "medium": 2, "low": 3}
_STATUSES: dict[str, TaskStatus] = {
    "done": "done",
    "completed": "done",
    "inprogress": "in_progress",
    "blocked": "blocked",
}


def is_taskmaster(raw: object) -> bool:
    """Whether a parsed file has tasks under tags, or tasks with Taskmaster's own keys."""
    if not isinstance(raw, dict) or "userStories" in raw:
        return False
    if "tasks" not in raw:
        return bool(raw) and len(_tags(raw)) == len(raw.keys() - {"meta", "metadata"}) > 0
    tasks = [task for task in as_list(raw["tasks"]) if isinstance(task, dict)]
    has_only_tasks = raw.keys() <= {"tasks", "meta", "metadata"}
    has_commands = any(squash(name) in ("cicommands", "check") for task in tasks for name in task)
    has_own_keys = any(name in task for task in tasks for name in _OWN_KEYS)
    has_own_status = any(
        task.get("status") in ("deferred", "cancelled", "review") for task in tasks
    )
    return has_only_tasks and (has_own_keys or has_own_status) and not has_commands


def read_taskmaster(
    raw: dict[str, Any], file: str, path: Path | None, left_out: LeftOut
) -> tuple[Task, ...]:
    """Return the tasks and subtasks of the current tag. `path` is where the file lies."""
    tags = {"master": raw["tasks"]} if "tasks" in raw else _tags(raw)
    tag = _current_tag(tags, file, path)
    for other, tasks in tags.items():
        if other != tag and tasks:
            left_out.add(line_of(other), f"the tag {other}", f"the current tag is {tag}")
    if not tags[tag]:
        remedy = "Add some, or choose another with `task-master use-tag NAME`."
        raise Invalid(f"{file}:1: Taskmaster's tag {tag} has no tasks.", remedy)
    entries = []
    for task in as_list(tags[tag]):
        parent = _entry(task, file, left_out)
        entries += [*_subtasks(task, parent, file, left_out), parent]
    return tasks_of(entries, file, left_out)


def _tags(raw: dict[str, Any]) -> dict[str, list[object]]:
    tagged = ((tag, each.get("tasks")) for tag, each in raw.items() if isinstance(each, dict))
    return {tag: tasks for tag, tasks in tagged if isinstance(tasks, list)}


def _current_tag(tags: dict[str, Any], file: str, path: Path | None) -> str:
    """Return the tag that `task-master use-tag` chose, or else `master` or the only one."""
    state_file = path.absolute().parent.parent / "state.json" if path else None
    if state_file and state_file.parent.name == ".taskmaster" and state_file.is_file():
        try:
            chosen = json.loads(read_text(state_file, "state.json")).get("currentTag")
        except (ValueError, AttributeError):
            cause = "Taskmaster's state.json, which names the current tag, is not a JSON object."
            raise Invalid(cause, "Repair or delete .taskmaster/state.json.") from None
        if isinstance(chosen, str) and chosen in tags:
            return chosen
    if "master" in tags or len(tags) == 1:
        return "master" if "master" in tags else next(iter(tags))
    cause = f"{file}:1: none of Taskmaster's tags is current: {', '.join(list(tags)[:10])}."
    raise Invalid(cause, "Choose one with `task-master use-tag NAME`.")


def _subtasks(task: Any, parent: Entry, file: str, left_out: LeftOut) -> list[Entry]:
    """Return a task's subtasks. Among them, a plain number means a sibling."""
    entries = [_entry(each, file, left_out) for each in as_list(task.get("subtasks") or [])]
    siblings = {entry.id: f"{parent.id}.{entry.id.rpartition('.')[2]}" for entry in entries}
    uses: Counter[str] = Counter()
    for entry in entries:
        name = siblings[entry.id]
        uses[name] += 1  # Taskmaster does not keep them distinct
        entry.id = name if uses[name] == 1 else f"{name}-{uses[name]}"
        entry.parent, entry.rank = parent.id, parent.rank
        entry.needs = [siblings.get(each, each) for each in entry.needs]
        if entry.is_open and not parent.is_open:
            entry.status = "skipped"
            if parent.status == "done":
                entry.skip(f"its task {parent.id} is done")
        elif entry.is_open and parent.status == "blocked":
            entry.status = "blocked"
    return entries


def _entry(task: object, file: str, left_out: LeftOut) -> Entry:
    if not isinstance(task, dict) or not (text_of(task.get("id")) and text_of(task.get("title"))):
        cause = f"{file}:{line_of(task) or 1}: a task of Taskmaster's has no id or no title"
        raise Invalid(f"{cause}: {text_of(task)[:80]}.", "Give each task both.")
    for name in sorted(task.keys() - _KNOWN_KEYS):
        left_out.add_key(name)
    status = squash(text_of(task.get("status")))
    described = (task.get(name) for name in ("description", "acceptanceCriteria"))
    strategy = text_of(task.get("testStrategy"))
    entry = Entry(
        text_of(task["id"]),
        text_of(task["title"]),
        _STATUSES.get(status, "pending"),
        _RANKS.get(text_of(task.get("priority")).lower(), _RANKS["medium"]),
        needs=[text_of(name) for name in as_list(task.get("dependencies") or [])],
        done_when=[*map(text_of, described), strategy and f"It is tested like this: {strategy}"],
        background=[text_of(task.get("details"))],
        line=line_of(task),
    )
    if status in ("deferred", "cancelled", "canceled"):
        entry.skip(status, postponed=status == "deferred")
    return entry
