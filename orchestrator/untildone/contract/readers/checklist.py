"""A checklist file: reading its items as tasks, and writing their marks back."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from untildone.contract.files import decode, read_bytes
from untildone.contract.graph import MOST_TASKS
from untildone.contract.model import Reference, Task, TaskStatus
from untildone.contract.readers.checklist_items import REASON_LABEL, ChecklistItem, find_items
from untildone.errors import Invalid
from untildone.system.text import one_line

TICKED_BY_USER = "ticked by the user"
BLOCKED_BY_USER = "marked [!] in the checklist"
LONGEST_LINE = 20_000
_STATUS_OF_MARK: dict[str, TaskStatus] = {"x": "done", "X": "done", "!": "blocked"}
_EVIDENCE_OF_STATUS = {"done": TICKED_BY_USER, "blocked": BLOCKED_BY_USER}
_REASON_CHARACTERS = 300


@dataclass
class _SourceLine:
    text: str
    end: str  # empty for the last line


class Checklist:
    """A parsed checklist. `tasks` are its items, and `raw` is its content."""

    def __init__(self, raw: bytes, name: str) -> None:
        self.raw = raw
        self._name = name
        self._file = decode(raw, name)
        parts = re.split(r"(\r\n|\r|\n)", self._file.text)
        self._lines = parts[0::2]
        self._ends = [*parts[1::2], ""]
        self._items = self._read_items()
        self.tasks = tuple(
            self._task(f"I{number}", item) for number, item in enumerate(self._items, 1)
        )

    def marked(self, tasks: Iterable[Task]) -> bytes:
        """Return the file with the marks and reasons of `tasks`, and no other byte changed.

        A task that is no longer in the file is skipped.
        """
        lines = list(map(_SourceLine, self._lines, self._ends))
        known = {(task.id, task.title): task for task in tasks}
        # From the end, so that an added or removed line moves no item that is still to come.
        for item, listed in zip(reversed(self._items), reversed(self.tasks), strict=True):
            if task := known.get((listed.id, listed.title)):
                self._mark(lines, item, task)
        return self._file.encode("".join(line.text + line.end for line in lines))

    def _read_items(self) -> list[ChecklistItem]:
        name = self._name
        for number, line in enumerate(self._lines, 1):
            if len(line) > LONGEST_LINE:
                cause = f"{name}:{number}: the line is over {LONGEST_LINE:,} characters."
                raise Invalid(cause, "Shorten or wrap it.")
        items = [item for item in find_items(self._lines, name) if item.text or item.checks]
        if not items:
            remedy = "Write each as `- [ ] text`, outside fences, legends and optional sections."
            raise Invalid(f"{name}:1: the checklist has no items.", remedy)
        if len(items) > MOST_TASKS:
            remedy = "Split it into several checklists."
            raise Invalid(f"{name} has over {MOST_TASKS:,} items.", remedy)
        return items

    def _task(self, task_id: str, item: ChecklistItem) -> Task:
        status = _STATUS_OF_MARK.get(item.mark, "pending")
        place = Reference(self._name, why=f"the item stands under: {item.under}")
        return Task(
            task_id,
            item.text or item.checks[0],
            status=status,
            validation_steps=tuple(item.details),
            ci_commands=tuple(item.checks),
            context=(place,) if item.under else (),
            line=item.line,
            evidence=_EVIDENCE_OF_STATUS.get(status, item.reason),
            marked_by_user=status != "pending",
        )

    def _mark(self, lines: list[_SourceLine], item: ChecklistItem, task: Task) -> None:
        is_ticked = _STATUS_OF_MARK.get(item.mark) == "done"
        gave_up = task.status == "blocked" and not task.marked_by_user
        if gave_up:
            mark = "~"
        elif is_ticked == (task.status == "done"):
            return
        else:
            mark = " " if is_ticked else "x"
        line = lines[item.line - 1]
        start, end = item.span
        line.text = line.text[:start] + mark + line.text[end:]
        if item.reason_line is not None:
            removed = lines.pop(item.reason_line - 1)
            if not removed.end:
                lines[-1].end = ""
        if gave_up:
            above = lines[item.last_line - 1]
            reason = f"{item.margin}- {REASON_LABEL} {_safe_reason(task.evidence)}"
            lines.insert(item.last_line, _SourceLine(reason, above.end))
            above.end = above.end or self._ends[0] or "\n"


def read_checklist(path: Path, name: str) -> Checklist:
    """Read the checklist at `path`. `name` is the file as messages call it."""
    return Checklist(read_bytes(path, name), name)


def _safe_reason(reason: str) -> str:
    """Return the agent's reason as one line that cannot open or close a comment."""
    return one_line(reason, _REASON_CHARACTERS).replace("<!--", "<! --").replace("-->", "-- >")
