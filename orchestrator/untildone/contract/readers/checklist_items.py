"""The items of a Markdown checklist, with their checks and the positions of their marks."""

import bisect
import re
import shlex
from dataclasses import dataclass, field
from typing import NamedTuple

from untildone.contract.facts import CHECK_KEYS
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown import commands, labels
from untildone.contract.readers.markdown.blocks import Block, FrontMatter, front_matter, parse
from untildone.contract.readers.markdown.labels import UNUSED_ROLES, SectionRole
from untildone.contract.readers.markdown.markers import is_plain_bullet
from untildone.contract.readers.markdown.sections import Section, sections_of
from untildone.contract.readers.markdown.statements import statements_in
from untildone.errors import Invalid
from untildone.system.text import plain

REASON_LABEL = "untildone:"

_CODE = re.compile(r"`[^`]*`")
_BOX = re.compile(r"\[[ xX~!]\]")
_STRAY_BOX = re.compile(r"(?:[^\w\[]*|[-*+\d].{0,24}\s|\|.*\|[ \t-]*)\[[ ~!]\](?:\\?\*)?(?:\s|$)")
_CHECK_LINE = re.compile(
    r"[*_]{0,2}(check|exists|(?:verify|verification|validation)(?: command)?|test command)"
    r"[*_]{0,2} ?:[*_]{0,2}\s*(.*)",
    re.I,
)
_WITH_ASIDE = re.compile(r"(.*`) (?:\([^`]*\)|<!--.*-->)\.?")
_HAS_AN_OPTION = re.compile(r"[a-z][\w.-]*(?: [\w./=-]+){0,2} --?\w[^`]*")
_LABEL = re.compile(r"\*\*[^*]+\*\*:?|__[^_]+__:?|[A-Z][\w -]{0,30}:")
_NUMBER = re.compile(r"[*_]{0,2}(\d+(?:\.\d+)*)\.?[*_]{0,2}\s")
_TAG_OR_PICTURE = re.compile(r"\[\w\] (?!means|marks|indicates|denotes|tasks|=)|[\u2610\u2b1c]")
_LONGEST_TITLE = 300


@dataclass(eq=False)
class ChecklistItem:
    """An item and its place in the file. Lines count from 1."""

    line: int
    last_line: int  # of its own text
    mark: str
    span: tuple[int, int]  # of the mark in its line
    margin: str  # for a line that belongs to it
    depth: int
    under: str  # the headings and items above it
    parent: "ChecklistItem | None" = None
    task_heading: Block | None = None  # such as `### Task 2: …`
    is_left_out: bool = False
    text: str = ""
    details: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    reason_line: int | None = None
    reason: str = ""
    steps: list["ChecklistItem"] = field(default_factory=list)  # if it stands for a whole section


class Outline(NamedTuple):
    """A checklist's items, and the rest of the file."""

    items: list[ChecklistItem]
    item_lines: set[int]  # of the items and all that belongs to them
    sections: list[Section]
    front: FrontMatter | None


def outline_of(lines: list[str], file: str, left_out: LeftOut) -> Outline:
    """Find the items in a checklist's lines, but for optional ones and those in legends."""
    source = "\n".join(lines).replace("\xa0", " ")
    front = front_matter(source)
    if front and front.body is not None and not _has_item(front.text):  # else it is two rules
        return _ItemReader(front.body, file, left_out).read()._replace(front=front)
    return _ItemReader(source, file, left_out).read()


class _ItemReader:
    def __init__(self, source: str, file: str, left_out: LeftOut) -> None:
        self._lines = ["", *source.split("\n")]  # by line number
        self._file = file
        self._left_out = left_out
        self._blocks = parse(source).blocks
        self._fences = {block.line: block for block in self._blocks if block.kind == "fence"}
        self._sections = sections_of(statements_in(self._blocks))
        self._section_starts = [0, *(section.line for section in self._sections[1:])]
        self._headings: list[Block] = []  # of the sections that are open
        self._label: Block | None = None  # such as `- Optional:`, if the list is under one
        self._parents: list[ChecklistItem] = []
        self._numbered: dict[str, ChecklistItem] = {}  # in this section, by a number such as 2.1
        self._items: list[ChecklistItem] = []
        self._item_lines: set[int] = set()

    def read(self) -> Outline:
        for block in self._blocks:
            if block.kind == "heading":
                self._open_section(block)
            if block.kind == "fence":
                self._read_fence(block)
            elif self._role(block.line) in UNUSED_ROLES:
                self._parents = []
            else:
                self._read_block(block)
        for item in self._items:
            self._finish(item)
        items = [
            each for each in self._items if not each.is_left_out and (each.text or each.checks)
        ]
        return Outline(items, self._item_lines, self._sections, None)

    def _role(self, line: int) -> SectionRole:
        return self._sections[bisect.bisect(self._section_starts, line) - 1].role

    def _open_section(self, heading: Block) -> None:
        self._headings = [each for each in self._headings if each.level < heading.level]
        self._headings.append(heading)
        self._parents = []
        self._numbered = {}
        self._label = None

    def _read_fence(self, fence: Block) -> None:
        if not fence.closed and _BOX.search(fence.text):
            raise self._invalid(fence, "this fence is never closed, and hides items", "Close it.")
        if fence.line in self._item_lines:  # it is a check
            return
        if _has_item(fence.text):
            self._left_out.add(fence.line, "the checkboxes in a fence")
        if self._parents and fence.indent > self._parents[0].depth:
            self._item_lines.add(fence.line)
            if fence.language in labels.SHELLS:
                why = "not run; write `check:` above a check"
                self._left_out.add(fence.line, f"a {fence.language} fence", why)

    def _read_block(self, block: Block) -> None:
        body = self._lines[block.line][block.column :].rstrip()  # comments stay in a title
        if body.startswith("\x1b") and not _has_stray_box(body):  # it may hide a heading
            raise self._invalid(block, "the line starts with a colour code", "Remove it.")
        is_item = _is_item(block)
        bullet = block.bullet if is_plain_bullet(block.bullet) else ""
        starts_something = is_item or bullet or _has_stray_box(body) or _is_label(body)
        parent = self._parents[-1] if self._parents else None
        if parent and block.line == parent.last_line + 1 and not starts_something:
            if block.kind != "rule":
                self._continue_item(parent, block, body)
            return

        depth = len(block.margin.expandtabs(4))
        content = body[len(bullet) :]
        # A check belongs to the item above it, even if it is not indented.
        deepest_parent = depth if _is_own_check(content) else depth - 1
        self._parents = [each for each in self._parents if each.depth <= deepest_parent]

        if self._label and depth <= self._label.indent:
            self._label = None
        if bullet and not is_item and not self._label and labels.is_unused_label(content):
            self._label = block

        if is_item:
            self._add_item(block, body, depth)
        elif _has_stray_box(body):  # to skip it would count it as finished
            problem = "this box cannot be read as an item"
            raise self._invalid(block, problem, "Start the line with `- [ ] `.")
        elif self._parents:
            self._item_lines.add(block.line)
            self._add_detail(self._parents[-1], block, content, may_wrap=not bullet)
        elif block.kind == "item" and _TAG_OR_PICTURE.match(content):
            self._left_out.add(block.line, content, "an item starts with `- [ ]`")

    def _add_item(self, block: Block, body: str, depth: int) -> None:
        assert block.box and block.box.span
        self._item_lines.add(block.line)
        is_heading = block.kind == "heading"
        text = self._lines[block.line][block.box.end :].strip()
        most_kinds = 2 if block.bullet or is_heading else 1
        if text.startswith("=") or len(_kinds_of_box(body)) > most_kinds:
            return  # a legend: "[x] = done", or "[ ] open, [x] done, [~] partial"
        headings = self._headings[:-1] if is_heading else self._headings
        titles = [heading.text[:_LONGEST_TITLE] for heading in headings]
        parent = self._parents[-1] if self._parents else None
        if number := _NUMBER.match(text.lstrip("\\* ")):  # Kiro does not always indent 2.1 under 2
            parent = parent or self._numbered.get(number[1].rpartition(".")[0])
        above = self._parents or filter(None, [parent])
        item = ChecklistItem(
            line=block.line,
            last_line=block.last_line,
            mark=block.box.mark,
            span=block.box.span,
            margin=block.margin + " " * max(2, len(block.bullet.expandtabs(4))),
            depth=depth - 1 if is_heading else depth,
            under=" > ".join([*titles, *(commands.split_checks(each.text)[0] for each in above)]),
            parent=parent,
            task_heading=next(filter(_is_task_heading, headings), None),
            text=text,
        )
        if self._label:
            item.is_left_out = True
            self._item_lines.add(self._label.line)
            self._left_out.add(self._label.line, self._label.text)
        if number:
            self._numbered[number[1]] = item
        self._items.append(item)
        self._parents.append(item)

    def _continue_item(self, item: ChecklistItem, block: Block, text: str) -> None:
        is_of_the_file = labels.is_field(text) and not block.indent and not _is_own_check(text)
        if is_of_the_file:
            self._parents = []
            return
        self._item_lines.add(block.line)
        item.last_line = block.last_line
        if not (item.text and self._add_check(item, block, text)):
            item.text = f"{item.text} {text}".strip()

    def _add_detail(self, item: ChecklistItem, block: Block, text: str, may_wrap: bool) -> None:
        if self._add_check(item, block, text):
            return
        if text.startswith(REASON_LABEL):
            item.reason_line = block.line
            item.reason = text.removeprefix(REASON_LABEL).strip()
            return
        commands.name_unused(text, block.line, self._left_out)
        if may_wrap and item.details and self._lines[block.line - 1].strip():
            item.details[-1] += f" {text}"
        else:
            item.details.append(text)

    def _add_check(self, item: ChecklistItem, block: Block, text: str) -> bool:
        """Give the item the check that a line is. Return False if the line is something else."""
        match = _CHECK_LINE.fullmatch(text)
        if not match:
            if labels.misspelt_field(text):
                self._left_out.add(block.line, text, "not run; a check starts with `check:`")
            return False
        label, written = match[1], match[2].strip()
        fence = self._fences.get(block.line + 1) or self._fences.get(block.line + 2)
        if not written and fence and _is_script(fence, label):
            self._item_lines.add(fence.line)
            command: str | None = commands.in_session(fence.text).strip()
        else:
            command = _value_of(label, written)
        if command:
            item.checks.append(_as_command(label.lower(), command))
        elif label in ("check", "exists") and (not written or labels.code_spans(written)):
            remedy = "Write check: `COMMAND`, in one line."
            raise self._invalid(block, "cannot read this check", remedy)
        elif label in ("check", "exists") and not written.startswith("`"):
            self._left_out.add(block.line, text, "not run; put a command in backticks")
        return bool(command)

    def _finish(self, item: ChecklistItem) -> None:
        """Take the checks out of an item's whole text, and leave it out if it is optional."""
        parent = item.parent
        if item.is_left_out:
            return
        if parent and not parent.is_left_out and labels.is_unused_label(parent.text):
            parent.is_left_out = True
            self._left_out.add(parent.line, parent.text, "optional")
        if parent and parent.is_left_out:
            item.is_left_out = True
        elif labels.is_optional_item(item.text, boxed=True):
            item.is_left_out = True
            self._left_out.add(item.line, item.text, "optional")
        elif command := self._whole_check(item):
            item.checks.insert(0, command)
            item.text = "" if _is_own_check(item.text) else item.text
        else:
            item.text, checks = commands.split_checks(item.text)
            item.checks[:0] = [_as_command(key, value) for key, value in checks]
            commands.name_unused(item.text, item.line, self._left_out)
            if not item.checks and self._role(item.line) == "verify":
                commands.name_any_command(item.text, item.line, self._left_out)

    def _whole_check(self, item: ChecklistItem) -> str | None:
        """Return the check of an item whose text is nothing else."""
        if match := _CHECK_LINE.fullmatch(item.text):
            value = _value_of(match[1], match[2]) if "`" in match[2] else None
            return value and _as_command(match[1].lower(), value)
        is_validation = self._role(item.line) == "verify"
        return commands.under_heading(item.text, boxed=True) if is_validation else None

    def _invalid(self, block: Block, problem: str, remedy: str) -> Invalid:
        return Invalid(f"{self._file}:{block.line}: {problem}.", remedy)


def _value_of(label: str, written: str) -> str | None:
    """Return the command or path after a label, or None if a sentence follows it."""
    if aside := _WITH_ASIDE.fullmatch(written):
        written = aside[1]
    if label.lower() not in CHECK_KEYS:
        return commands.after_label(label, written, in_list=True)
    if label.lower() == "check":
        is_bare = label.islower() and _HAS_AN_OPTION.fullmatch(written)
        command = written if is_bare else labels.command_in(written)
        return command if command and (label.islower() or commands.can_run(command)) else None
    paths = labels.code_spans(written) or re.findall(r"^[^\s`]+$", written)
    return paths[0] if len(paths) == 1 else None


def _is_script(fence: Block, label: str) -> bool:
    """Whether the fence under a label holds commands. Under `Validation:` it may hold code."""
    if label.lower() in CHECK_KEYS:
        return bool(fence.text.strip())
    return fence.language in labels.SHELLS and bool(fence.text.strip())


def _as_command(key: str, value: str) -> str:
    return f"test -e {shlex.quote(value)}" if key == "exists" else value


def _is_own_check(text: str) -> bool:
    """Whether a line can only be an item's check. `Verify:` may also be the whole file's."""
    match = _CHECK_LINE.match(text)
    return match is not None and match[1].lower() in CHECK_KEYS


def _is_item(block: Block) -> bool:
    """Whether a block has a box that can be marked. With no bullet, `[?]` may be anything."""
    if not block.box or not block.box.span:
        return False
    return bool(block.bullet) or block.kind == "heading" or block.box.mark in ("", *"xX~!")


def _is_task_heading(heading: Block) -> bool:
    return heading.level > 1 and labels.is_task_heading(heading.text)


def _has_item(text: str) -> bool:
    return re.search(rf"(?m)^[ \t]*(?:\S{{1,5}} +)?{_BOX.pattern} ", text) is not None


def _kinds_of_box(text: str) -> set[str]:
    return set(_BOX.findall(_CODE.sub("", text)))


def _has_stray_box(text: str) -> bool:
    """Whether a line holds an open box that was probably meant as an item."""
    if text.startswith(f"- {REASON_LABEL}") or len(_kinds_of_box(text)) != 1:
        return False
    return _STRAY_BOX.match(_CODE.sub("", plain(text))) is not None


def _is_label(text: str) -> bool:
    """Whether a line is used as a heading, as `**Optional**` and `Legend:` are."""
    return not _is_own_check(text) and _LABEL.fullmatch(text) is not None
