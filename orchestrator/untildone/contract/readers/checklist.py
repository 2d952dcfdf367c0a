"""A checklist file: reading its items as tasks, and writing their marks back."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from untildone.contract.files import decode, read_bytes
from untildone.contract.graph import MOST_TASKS
from untildone.contract.model import Reference, Task, TaskStatus
from untildone.contract.readers.checklist_items import REASON_LABEL, ChecklistItem, outline_of
from untildone.contract.readers.checklist_order import needs_of
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown.labels import UNUSED_ROLES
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

    def __init__(self, raw: bytes, name: str, left_out: LeftOut | None = None) -> None:
        left_out = left_out or LeftOut()
        self.raw = raw
        self._name = name
        self._file = decode(raw, name)
        parts = re.split(r"(\r\n|\r|\n)", self._file.text)
        self._lines = parts[0::2]
        self._ends = [*parts[1::2], ""]
        self._refuse_long_lines()
        self.outline = outline_of(self._lines, name, left_out)
        self._items = _with_sections_as_items(self.outline.items)
        self._require_items()
        parents = {item.parent for item in self._items}
        needs = needs_of(self._items, left_out)
        self.tasks = tuple(
            self._task(index, item, needs[index], item in parents)
            for index, item in enumerate(self._items)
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
                for box in reversed(_boxes_to_mark(item, task)):
                    self._mark(lines, box, task)
        return self._file.encode("".join(line.text + line.end for line in lines))

    def _refuse_long_lines(self) -> None:
        for number, line in enumerate(self._lines, 1):
            if len(line) > LONGEST_LINE:
                cause = f"{self._name}:{number}: the line is over {LONGEST_LINE:,} characters."
                raise Invalid(cause, "Shorten or wrap it.")

    def _require_items(self) -> None:
        if not self._items:
            remedy = (
                "Write each as `- [ ] text`, outside fences, legends and optional sections. "
                "A file with criteria and no boxes is for --contract."
            )
            sections = (each for each in self.outline.sections if each.role in UNUSED_ROLES)
            if unused := [each.heading.text for each in sections if each.heading]:
                remedy += f" To work on {one_line(unused[0], 70)}, rename that section."
            raise Invalid(f"{self._name}:1: the checklist has no items.", remedy)
        if len(self._items) > MOST_TASKS:
            remedy = "Split it into several checklists."
            raise Invalid(f"{self._name} has over {MOST_TASKS:,} items.", remedy)

    def _task(self, index: int, item: ChecklistItem, needs: list[int], is_parent: bool) -> Task:
        status = _status(item)
        place = Reference(self._name, why=f"the item stands under: {item.under}")
        return Task(
            f"I{index + 1}",
            item.text or item.checks[0],
            status=status,
            dependencies=tuple(f"I{other + 1}" for other in needs),
            validation_steps=tuple(item.details),
            ci_commands=tuple(item.checks),
            context=(place,) if item.under else (),
            line=item.line,
            evidence=_EVIDENCE_OF_STATUS.get(status, item.reason),
            marked_by_user=status != "pending",
            has_subtasks=is_parent,
            is_section=bool(item.steps),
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


def _with_sections_as_items(items: list[ChecklistItem]) -> list[ChecklistItem]:
    """Make one item of each `Task N:` section, whose boxes are steps. One with checks stays."""
    merged: list[ChecklistItem] = []
    for heading, group in itertools.groupby(items, lambda item: item.task_heading):
        steps = list(group)
        if heading is None or any(step.checks for step in steps):
            merged += steps
            continue
        section = replace(
            steps[0],
            text=heading.text,
            under=steps[0].under.partition(heading.text)[0].removesuffix(" > "),
            details=["\n- ".join([step.text, *step.details]) for step in steps],
            reason=next((step.reason for step in steps if step.reason), ""),
            steps=steps,
        )
        merged.append(section)
    return merged


def _status(item: ChecklistItem) -> TaskStatus:
    statuses = {_STATUS_OF_MARK.get(box.mark, "pending") for box in item.steps or [item]}
    if "blocked" in statuses:
        return "blocked"
    return "done" if statuses == {"done"} else "pending"


def _boxes_to_mark(item: ChecklistItem, task: Task) -> list[ChecklistItem]:
    """Return the boxes that show a task's status. A section keeps its ticks while it is open."""
    if not item.steps:
        return [item]
    if task.status == "blocked":
        return [next((step for step in item.steps if _status(step) != "done"), item.steps[0])]
    return item.steps if "done" in (task.status, _status(item)) else []


def _safe_reason(reason: str) -> str:
    """Return the agent's reason as one line that cannot open or close a comment."""
    return one_line(reason, _REASON_CHARACTERS).replace("<!--", "<! --").replace("-->", "-- >")
