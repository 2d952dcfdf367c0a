"""A checklist: its items as tasks, and the same bytes with other marks."""

import re
from collections.abc import Iterable
from pathlib import Path

from untildone.contract.files import encoding_of, read_bytes
from untildone.contract.graph import MOST_TASKS
from untildone.contract.model import Reference, Task, TaskStatus
from untildone.contract.readers.checklist_lines import REASON_LABEL, Item, find_items
from untildone.errors import Invalid
from untildone.system.text import one_line

TICKED_BY_USER = "ticked by the user"
BLOCKED_BY_USER = "marked [!] in the checklist"
LONGEST_LINE = 20_000
_STATUS_OF_MARK: dict[str, TaskStatus] = {"x": "done", "X": "done", "!": "blocked"}
_REASON_CHARACTERS = 300


class Checklist:
    def __init__(self, raw: bytes, name: str) -> None:
        self.raw = raw
        self._name = name
        self._encoding, text = _decode(raw, name)
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        parts = re.split(r"(\r\n|\r|\n)", text.removeprefix("\ufeff"))
        self._lines, self._ends = parts[0::2], [*parts[1::2], ""]
        if long := next(
            (n for n, line in enumerate(self._lines, 1) if len(line) > LONGEST_LINE), None
        ):
            raise Invalid(
                f"{name}:{long}: the line is over {LONGEST_LINE:,} characters.",
                "Shorten or wrap it.",
            )
        self._items = [item for item in find_items(self._lines, name) if item.text or item.checks]
        if not self._items:
            remedy = "Write each as `- [ ] text`, outside fences, legends and optional sections."
            raise Invalid(f"{name}:1: the checklist has no items.", remedy)
        if len(self._items) > MOST_TASKS:
            raise Invalid(
                f"{name} has over {MOST_TASKS:,} items.", "Split it into several checklists."
            )
        self.tasks = tuple(
            self._task(f"I{number}", item) for number, item in enumerate(self._items, 1)
        )

    def _task(self, task_id: str, item: Item) -> Task:
        status = _STATUS_OF_MARK.get(item.mark, "pending")
        return Task(
            task_id,
            item.text or item.checks[0],
            status=status,
            validation_steps=tuple(item.details),
            ci_commands=tuple(item.checks),
            context=(Reference(self._name, why=f"the item stands under: {item.under}"),)
            if item.under
            else (),
            line=item.line + 1,
            evidence={"done": TICKED_BY_USER, "blocked": BLOCKED_BY_USER}.get(status, item.reason),
            marked_by_user=status != "pending",
        )

    def marked(self, tasks: Iterable[Task]) -> bytes:
        """The file with the marks and reasons of `tasks`. An item that the file no longer has is passed over."""
        rows = [[line, end] for line, end in zip(self._lines, self._ends, strict=True)]
        known = {(task.id, task.title): task for task in tasks}
        for item, listed in reversed(list(zip(self._items, self.tasks, strict=True))):
            if task := known.get((listed.id, listed.title)):
                self._mark(rows, item, task)
        return (self._bom + "".join(line + end for line, end in rows)).encode(
            self._encoding, "replace"
        )

    def _mark(self, rows: list[list[str]], item: Item, task: Task) -> None:
        is_ticked = _STATUS_OF_MARK.get(item.mark) == "done"
        gave_up = task.status == "blocked" and not task.marked_by_user
        if not gave_up and is_ticked == (task.status == "done"):
            return
        mark = "~" if gave_up else " " if is_ticked else "x"
        line = rows[item.line][0]
        rows[item.line][0] = line[: item.span[0]] + mark + line[item.span[1] :]
        if item.reason_line is not None:
            _, end = rows.pop(item.reason_line)
            if not end:  # it was the last line
                rows[item.reason_line - 1][1] = ""
        if gave_up:
            # The reason is the agent's text: it must not open a comment that hides later items.
            reason = (
                one_line(task.evidence, _REASON_CHARACTERS)
                .replace("<!--", "<! --")
                .replace("-->", "-- >")
            )
            above = rows[item.last_line]
            rows.insert(item.last_line + 1, [f"{item.margin}- {REASON_LABEL} {reason}", above[1]])
            above[1] = above[1] or self._ends[0] or "\n"


def read_checklist(path: Path, name: str) -> Checklist:
    return Checklist(read_bytes(path, name), name)


def _decode(raw: bytes, name: str) -> tuple[str, str]:
    """Only with a codec that gives the same bytes back."""
    for encoding in (encoding_of(raw), "cp1252"):
        try:
            text = raw.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text and text.encode(encoding) == raw:
            return encoding, text
    raise Invalid(f"{name}:1: not UTF-8, UTF-16 or Windows-1252 text.", "Save the file as UTF-8.")
