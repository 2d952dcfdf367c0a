"""What the readers of Taskmaster and Beads share: a tracker's entries as the tasks of a plan."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from untildone.contract.graph import MOST_TASKS, flaw_of
from untildone.contract.model import Reference, Task, TaskStatus
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.plan import task_id
from untildone.contract.values import BadValue
from untildone.errors import Invalid


@dataclass
class Entry:
    """A task or an issue, as its tracker has it."""

    id: str
    title: str
    status: TaskStatus = "pending"
    rank: float = 0  # the lowest goes first
    parent: str = ""
    needs: list[str] = field(default_factory=list)
    done_when: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)
    line: int = 0
    why_skipped: str = ""
    is_postponed: bool = False  # skipped, and so is whatever needs it

    @property
    def is_open(self) -> bool:
        return self.status not in ("done", "skipped")

    def skip(self, why: str, *, postponed: bool = False) -> None:
        """Leave the entry out of the run."""
        self.status, self.why_skipped, self.is_postponed = "skipped", why, postponed


def text_of(value: object) -> str:
    """Return a JSON value as text. A list gives a line for each item."""
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    text = "" if value is None else str(value)
    return text.replace("\0", "").encode(errors="replace").decode().strip()


def tasks_of(entries: list[Entry], file: str, left_out: LeftOut) -> tuple[Task, ...]:
    """Return the tasks by rank. A parent waits for its children, and they for what it needs."""
    known = {entry.id: entry for entry in entries}
    children = defaultdict(list)
    for entry in entries:
        children[entry.parent].append(entry.id)
    needs = {entry.id: _needs(entry, known, left_out) for entry in entries if entry.is_open}
    _skip_what_cannot_start(entries, known, needs)
    for entry in entries:
        if entry.why_skipped:
            left_out.add(entry.line, f"{entry.id} {entry.title}", entry.why_skipped)
    if len(entries) > MOST_TASKS:  # a tracker also keeps its history
        entries = [entry for entry in entries if entry.is_open] or entries[:1]
    listed = {entry.id for entry in entries}

    tasks = []
    for entry in sorted(entries, key=lambda entry: entry.rank):
        own = [child for child in children[entry.id] if child in listed]
        before = [each for each in needs.get(entry.id, ()) if each in listed]
        tasks.append(_task(entry, known.get(entry.parent), before, own, file))
    if flaw := flaw_of(tasks):
        raise Invalid(f"{file}:{flaw.task.line or 1}: {flaw.problem}.", flaw.remedy)
    return tuple(tasks)


def _ancestors(entry: Entry, known: dict[str, Entry]) -> Iterator[Entry]:
    seen = {entry.id}
    while entry.parent in known and entry.parent not in seen:
        entry = known[entry.parent]
        seen.add(entry.id)
        yield entry


def _needs(entry: Entry, known: dict[str, Entry], left_out: LeftOut) -> list[str]:
    """Return what must close before an entry starts, apart from its own children."""
    above = list(_ancestors(entry, known))
    family = {entry.id, *(each.id for each in above)}
    found = []
    for name in entry.needs:
        if name in known and name not in family:
            found.append(name)
        else:
            why = "it is part of that" if name in known else "that is not in the file"
            left_out.add(entry.line, f"the dependency of {entry.id} on {name}", why)
    for ancestor in above:
        for name in filter(known.__contains__, ancestor.needs):
            if name not in family and ancestor not in _ancestors(known[name], known):
                found.append(name)
    return found


def _skip_what_cannot_start(
    entries: list[Entry], known: dict[str, Entry], needs: dict[str, list[str]]
) -> None:
    """Skip the entries that need a postponed one, or are part of one."""
    waiting = defaultdict(list)
    for entry in entries:
        for name in (*needs.get(entry.id, ()), entry.parent):
            waiting[name].append(entry)
    postponed = [entry for entry in entries if entry.is_postponed]
    while postponed:
        cause = postponed.pop()
        for entry in waiting[cause.id]:
            if entry.is_open:
                entry.skip(f"it waits for {cause.id}, which is left out", postponed=True)
                postponed.append(entry)


def _task(
    entry: Entry, parent: Entry | None, needs: list[str], children: list[str], file: str
) -> Task:
    try:
        name = task_id(entry.id)
    except BadValue as bad:
        raise Invalid(f"{file}:{entry.line or 1}: an id {bad.problem}.", bad.remedy) from None
    if not entry.is_open:
        return Task(name, entry.title, status=entry.status, evidence=entry.why_skipped)
    part_of = [f"It is part of {parent.id}: {parent.title}"] if parent else []
    is_waiting = entry.status == "in_progress" and children
    return Task(
        name,
        entry.title,
        status="pending" if is_waiting else entry.status,
        dependencies=tuple(dict.fromkeys([*needs, *children])),
        validation_steps=tuple(filter(None, entry.done_when)) or (entry.title,),
        context=tuple(Reference(why=text) for text in (*part_of, *entry.background) if text),
        line=entry.line,
        has_subtasks=bool(children),
    )
