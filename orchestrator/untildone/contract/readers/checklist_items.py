"""The items of a Markdown checklist, with their checks and the positions of their marks."""

import re
import shlex
from dataclasses import dataclass, field

from untildone.contract.readers.markdown.blocks import Block, front_matter, parse
from untildone.contract.readers.markdown.markers import is_plain_bullet
from untildone.errors import Invalid
from untildone.system.text import plain

REASON_LABEL = "untildone:"

_CODE = re.compile(r"`[^`]*`")
_BOX = re.compile(r"\[[ xX~!]\]")
_STRAY_BOX = re.compile(r"(?:[^\w\[]*|[-*+\d].{0,24}\s|\|.*\|[ \t-]*)\[[ ~!]\](?:\s|$)")
_CHECK_LABEL = r"[*_]{0,2}(check|exists)[*_]{0,2} ?:[*_]{0,2}"
_CHECK_LINE = re.compile(rf"{_CHECK_LABEL}(.*)", re.IGNORECASE)
_INLINE_CHECK = re.compile(rf"(?<![\w`]){_CHECK_LABEL} *(`+)(?!`)(.+?)\2(?!`)\)?", re.IGNORECASE)
_LABEL = re.compile(r"\*\*[^*]+\*\*:?|__[^_]+__:?|[A-Z][\w -]{0,30}:")
_SKIPPED_TITLE = re.compile(
    r"""[\W\d_]*
        (?:(?:status\ |marker\ )?(?:legend|key)|optional|nice[-\ ]to[-\ ]haves?|stretch
          |non[-\ ]?goals?|out[-\ ]of[-\ ]scope)
        (?:\ (?:items|tasks|steps|extras|work|goals|improvements|enhancements|features|follow-ups))?
        [*_\s]*(?:[:(/,–—].*|\ -\ .*|[\W_]*)
      | .*[(\[:–—-]\ ?optional[\W_]*""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_TITLE = 300


@dataclass
class ChecklistItem:
    """An item and its place in the file. Lines count from 1."""

    line: int
    last_line: int  # of its own text
    mark: str
    span: tuple[int, int]  # of the mark in its line
    margin: str  # for a line that belongs to it
    depth: int
    under: str  # the headings and items above it
    text: str = ""
    details: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    reason_line: int | None = None
    reason: str = ""


def find_items(lines: list[str], file: str) -> list[ChecklistItem]:
    """Return the items in a checklist's lines, but for those in legends and optional sections."""
    source = "\n".join(lines).replace("\xa0", " ")
    front = front_matter(source)
    if front and front.body is not None and not _BOX.search(front.text):  # else it is two rules
        source = front.body
    return _ItemReader(source, file).read()


class _ItemReader:
    def __init__(self, source: str, file: str) -> None:
        self._lines = ["", *source.split("\n")]  # by line number
        self._file = file
        self._blocks = parse(source).blocks
        self._fences = {block.line: block.text for block in self._blocks if block.kind == "fence"}
        self._headings: list[Block] = []  # of the sections that are open
        self._under_skipped_label = False
        self._parents: list[ChecklistItem] = []
        self._items: list[ChecklistItem] = []

    def read(self) -> list[ChecklistItem]:
        for block in self._blocks:
            if block.kind == "fence":
                if not block.closed and _BOX.search(block.text):
                    problem = "this fence is never closed, and hides items"
                    raise self._invalid(block, problem, "Close it.")
                continue
            if block.kind == "heading":
                self._open_section(block)
            self._read_block(block)
        return self._items

    def _open_section(self, heading: Block) -> None:
        self._headings = [each for each in self._headings if each.level < heading.level]
        self._headings.append(heading)
        self._parents = []
        self._under_skipped_label = False

    def _read_block(self, block: Block) -> None:
        body = self._lines[block.line][block.column :].rstrip()  # comments stay in a title
        is_item = _is_item(block)
        bullet = block.bullet if is_plain_bullet(block.bullet) else ""
        starts_something = is_item or bullet or _has_stray_box(body) or _is_label(body)
        parent = self._parents[-1] if self._parents else None
        if parent and block.line == parent.last_line + 1 and not starts_something:
            if block.kind != "rule":
                self._add_text(parent, block, body)
                parent.last_line = block.last_line
            return

        depth = len(block.margin.expandtabs(4))
        content = body[len(bullet) :]
        # A check belongs to the item above it, even if it is not indented.
        deepest_parent = depth if _CHECK_LINE.match(content) else depth - 1
        self._parents = [each for each in self._parents if each.depth <= deepest_parent]

        may_be_label = not (is_item or bullet or self._parents)
        if may_be_label and (_is_label(body) or len(body) < 40):
            self._under_skipped_label = _is_skipped(body)
        if self._under_skipped_label and is_item and self._starts_new_list(block):
            self._under_skipped_label = False
        if self._under_skipped_label or any(_is_skipped(each.text) for each in self._headings):
            return

        if is_item:
            self._add_item(block, body, depth)
        elif _has_stray_box(body):  # to skip it would count it as finished
            problem = "this box cannot be read as an item"
            raise self._invalid(block, problem, "Start the line with `- [ ] `.")
        elif self._parents:
            self._add_detail(self._parents[-1], block, content, may_wrap=not bullet)

    def _starts_new_list(self, block: Block) -> bool:
        """Whether a blank line parts this item from a box above it. A label covers one list."""
        if self._lines[block.line - 1].strip():
            return False
        above = next(line for line in reversed(self._lines[: block.line]) if line.strip())
        return bool(_BOX.search(above))

    def _add_item(self, block: Block, body: str, depth: int) -> None:
        assert block.box and block.box.span
        is_heading = block.kind == "heading"
        text = self._lines[block.line][block.box.end :].strip()
        most_kinds = 2 if block.bullet or is_heading else 1
        if text.startswith("=") or len(_kinds_of_box(body)) > most_kinds:
            return  # a legend: "[x] = done", or "[ ] open, [x] done, [~] partial"
        headings = self._headings[:-1] if is_heading else self._headings
        titles = [heading.text[:_LONGEST_TITLE] for heading in headings]
        item = ChecklistItem(
            line=block.line,
            last_line=block.last_line,
            mark=block.box.mark,
            span=block.box.span,
            margin=block.margin + " " * max(2, len(block.bullet.expandtabs(4))),
            depth=depth - 1 if is_heading else depth,
            under=" > ".join([*titles, *(parent.text for parent in self._parents)]),
        )
        self._add_text(item, block, text)
        self._items.append(item)
        self._parents.append(item)

    def _add_text(self, item: ChecklistItem, block: Block, text: str) -> None:
        check = _CHECK_LINE.fullmatch(text)
        if check and item.text:
            self._add_check(item, block, check[1], check[2].strip())
            return
        while inline := _INLINE_CHECK.search(text):
            self._add_check(item, block, inline[1], f"{inline[2]}{inline[3]}{inline[2]}")
            text = text[: inline.start()].rstrip(" (,;|–—-") + text[inline.end() :]
        item.text = f"{item.text} {text}".strip()

    def _add_detail(self, item: ChecklistItem, block: Block, text: str, may_wrap: bool) -> None:
        if check := _CHECK_LINE.fullmatch(text):
            self._add_check(item, block, check[1], check[2].strip())
        elif text.startswith(REASON_LABEL):
            item.reason_line = block.line
            item.reason = text.removeprefix(REASON_LABEL).strip()
        elif may_wrap and item.details and self._lines[block.line - 1].strip():
            item.details[-1] += f" {text}"
        else:
            item.details.append(text)

    def _add_check(self, item: ChecklistItem, block: Block, label: str, written: str) -> None:
        command = written
        if not written:
            command = self._fences.get(block.line + 1) or self._fences.get(block.line + 2) or ""
        elif written.startswith("`"):
            span = re.fullmatch(r"(`+)(?!`)(.+?)\1(?!`)[^`]*", written)
            command = span[2] if span and span[1] not in span[2] else ""
        command = command.strip()
        if not command:
            remedy = "Write check: `COMMAND`, in one line."
            raise self._invalid(block, "cannot read this check", remedy)
        is_path = label.lower() == "exists"
        item.checks.append(f"test -e {shlex.quote(command)}" if is_path else command)

    def _invalid(self, block: Block, problem: str, remedy: str) -> Invalid:
        return Invalid(f"{self._file}:{block.line}: {problem}.", remedy)


def _is_item(block: Block) -> bool:
    """Whether a block has a box that can be marked. With no bullet, `[1]` is a footnote."""
    if not block.box or not block.box.span:
        return False
    return bool(block.bullet) or block.kind == "heading" or block.box.mark in ("", *"xX~!")


def _is_skipped(title: str) -> bool:
    return _SKIPPED_TITLE.fullmatch(title[:_LONGEST_TITLE]) is not None


def _kinds_of_box(text: str) -> set[str]:
    return set(_BOX.findall(_CODE.sub("", text)))


def _has_stray_box(text: str) -> bool:
    """Whether a line holds an open box that was probably meant as an item."""
    if text.startswith(f"- {REASON_LABEL}") or len(_kinds_of_box(text)) != 1:
        return False
    return _STRAY_BOX.match(_CODE.sub("", plain(text))) is not None


def _is_label(text: str) -> bool:
    """Whether a line is used as a heading, as `**Optional**` and `Legend:` are."""
    return not _CHECK_LINE.match(text) and _LABEL.fullmatch(text) is not None
