"""Finding the items of a Markdown checklist, and where in the text their marks are.

Items are found line by line, because people use bullets that Markdown does not know. The Markdown parser says which
lines are fences, comments and headings.
"""

import re
import shlex
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from untildone.errors import Invalid
from untildone.system.text import plain

REASON_LABEL = "untildone:"

_BULLET = r"(?:[-*+•◦▪‣·●○■–—][ \t]*|\(?(?:\d{1,9}(?:\.\d{1,9})*[.):]?|[A-Za-z][.)]|[ivxIVX]{1,6}[.)])[ \t]+)"
_MARK = r"[ \t]{0,3}(?:[^\s\[\]]\ufe0f?|[^\w\s\[\]]{2,3})?[ \t]{0,3}"
_ITEM = re.compile(
    rf"(?P<bullet>(?:\#{{1,6}} +)?{_BULLET}{{0,2}})[*_]{{0,2}}\[(?P<mark>{_MARK})\](?!\(\S*\)|:\s*\S+$)"
)
_PLAIN_BULLET = re.compile(r"(?:[-*+•◦▪‣·●○■–—]|\(?\d{1,9}[.)])[ \t]+")
_CODE = re.compile(r"`[^`]*`")
_BOX = re.compile(r"\[[ xX~!]\]")
_STRAY_BOX = re.compile(r"(?:[^\w\[]*|[-*+\d].{0,24}\s|\|.*\|[ \t-]*)\[[ ~!]\](?:\s|$)")
_LABEL = r"[*_]{0,2}(check|exists)[*_]{0,2} ?:[*_]{0,2}"
_CHECK_LINE = re.compile(rf"{_LABEL}(.*)", re.IGNORECASE)
_INLINE_CHECK = re.compile(rf"(?<![\w`]){_LABEL} *(`+)(?!`)(.+?)\2(?!`)\)?", re.IGNORECASE)
_SKIPPED_TITLE = re.compile(
    r"""[\W\d_]*(?:(?:status\ |marker\ )?(?:legend|key)|optional|nice[-\ ]to[-\ ]haves?|stretch|non[-\ ]?goals?
                |out[-\ ]of[-\ ]scope)
        (?:\ (?:items|tasks|steps|extras|work|goals|improvements|enhancements|features|follow-ups))?
        [*_\s]*(?:[:(/,–—].*|\ -\ .*|[\W_]*)
      | .*[(\[:–—-]\ ?optional[\W_]*""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass
class Item:
    """Lines count from 0."""

    line: int
    mark: str
    span: tuple[int, int]  # of what stands between the brackets
    margin: str  # of a line that belongs to it
    depth: int
    text: str
    under: str  # the headings and items above it
    last_line: int  # of its own text
    details: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    reason_line: int | None = None
    reason: str = ""


def find_items(lines: list[str], file: str) -> list[Item]:
    return _Scanner([line.replace("\xa0", " ") for line in lines], file).scan()


class _Scanner:
    def __init__(self, lines: list[str], file: str) -> None:
        self._lines = lines
        self._file = file
        self._hidden: set[int] = set()
        self._fences: dict[int, str] = {}
        self._headings: dict[int, tuple[int, str]] = {}
        self._sections: list[tuple[int, str]] = []
        self._label_skips = False
        self._parents: list[Item] = []
        self._items: list[Item] = []

    def scan(self) -> list[Item]:
        self._read_structure()
        for number, line in enumerate(self._lines):
            if heading := self._headings.get(number):
                self._sections = [
                    *(each for each in self._sections if each[0] < heading[0]),
                    heading,
                ]
                self._parents, self._label_skips = [], False
            if number not in self._hidden and line.strip(" \t>"):
                self._read_line(number, line)
        return self._items

    def _read_structure(self) -> None:
        if self._lines[0].strip() == "---":
            end = next((n for n, line in enumerate(self._lines) if n and line.strip() == "---"), 0)
            if not any(
                _BOX.search(line) for line in self._lines[:end]
            ):  # front matter, and not two rules
                self._hidden.update(range(end + 1))
        source = (
            "\n".join("" if n in self._hidden else line for n, line in enumerate(self._lines))
            + "\n"
        )
        tokens = MarkdownIt("commonmark", {"html": False}).disable(["code", "inline"]).parse(source)
        for index, token in enumerate(tokens):
            if token.map and token.type == "fence":
                self._hidden.update(range(*token.map))
                if token.map[1] - token.map[0] - token.content.count("\n") < 2 and _BOX.search(
                    token.content
                ):
                    raise self._invalid(
                        token.map[0], "this fence is never closed, and hides items", "Close it."
                    )
                self._fences[token.map[0]] = token.content
            elif token.map and token.type == "heading_open":
                self._headings[token.map[0]] = (int(token.tag[1]), tokens[index + 1].content[:300])
        opened = None
        for number, line in enumerate(self._lines):
            if opened is None and number not in self._hidden and "<!--" in _CODE.sub("", line):
                opened = number + (not line.lstrip().startswith("<!--"))
            if opened is not None and "-->" in line:
                self._hidden.update(range(opened, number + 1))
                opened = None
        self._headings = {
            number: each for number, each in self._headings.items() if number not in self._hidden
        }

    def _read_line(self, number: int, line: str) -> None:
        margin = line[: len(line) - len(line.lstrip(" \t>"))]
        body, depth = line[len(margin) :].rstrip(), len(margin.expandtabs(4))
        found = _ITEM.match(line, len(margin))
        if found and not found["bullet"] and found["mark"].strip() not in "xX~!":
            found = None  # a footnote, such as [1]
        bullet = _PLAIN_BULLET.match(body)
        last = self._parents[-1] if self._parents else None
        if (
            last
            and not (found or bullet or _looks_like_an_item(body))
            and number == last.last_line + 1
            and not _is_label(body)
        ):
            self._add_text(last, number, body)
            last.last_line = number
            return
        is_check = _CHECK_LINE.match(body, bullet.end() if bullet else 0)
        self._parents = [each for each in self._parents if each.depth < depth + bool(is_check)]
        if not (found or bullet or self._parents) and (_is_label(body) or len(body) < 40):
            self._label_skips = bool(_SKIPPED_TITLE.fullmatch(body[:300]))
        if self._label_skips and found and self._legend_is_over(number):
            self._label_skips = False
        if self._label_skips or any(_SKIPPED_TITLE.fullmatch(title) for _, title in self._sections):
            return
        if found:
            self._add_item(number, found, margin, depth)
        elif _looks_like_an_item(body):  # to pass over it would score it as finished
            raise self._invalid(
                number, "this box cannot be read as an item", "Start the line with `- [ ] `."
            )
        elif self._parents:
            self._add_detail(
                self._parents[-1], number, body[bullet.end() if bullet else 0 :], wraps=not bullet
            )

    def _legend_is_over(self, number: int) -> bool:
        """A label, unlike a heading, covers only the list that follows it."""
        if self._lines[number - 1].strip():
            return False
        before = next(line for line in reversed(self._lines[:number]) if line.strip())
        return bool(_BOX.search(before))

    def _add_item(self, number: int, found: re.Match[str], margin: str, depth: int) -> None:
        text = found.string[found.end() :].strip()
        if text.startswith("=") or len(_kinds_of_box(found.string)) > (2 if found["bullet"] else 1):
            return  # a legend: "[x] = done", or "[ ] open, [x] done, [~] partial"
        is_heading = found["bullet"].startswith("#")
        indent = margin + " " * (2 if is_heading else max(2, len(found["bullet"].expandtabs(4))))
        above = [title for _, title in self._sections[: -1 if is_heading else None]]
        under = " > ".join([*above, *(parent.text for parent in self._parents)])
        item = Item(
            number,
            found["mark"].strip(),
            found.span("mark"),
            indent,
            depth - is_heading,
            "",
            under,
            number,
        )
        self._add_text(item, number, text)
        self._items.append(item)
        self._parents.append(item)

    def _add_text(self, item: Item, number: int, text: str) -> None:
        if item.text and (labelled := _CHECK_LINE.fullmatch(text)):
            self._add_check(item, number, labelled[1], labelled[2].strip())
            return
        while inline := _INLINE_CHECK.search(text):
            self._add_check(item, number, inline[1], f"{inline[2]}{inline[3]}{inline[2]}")
            text = text[: inline.start()].rstrip(" (,;|–—-") + text[inline.end() :]
        item.text = f"{item.text} {text}".strip()

    def _add_detail(self, item: Item, number: int, text: str, wraps: bool) -> None:
        if labelled := _CHECK_LINE.fullmatch(text):
            self._add_check(item, number, labelled[1], labelled[2].strip())
        elif text.startswith(REASON_LABEL):
            item.reason_line, item.reason = number, text.removeprefix(REASON_LABEL).strip()
        elif wraps and item.details and self._lines[number - 1].strip():
            item.details[-1] += f" {text}"
        else:
            item.details.append(text)

    def _add_check(self, item: Item, number: int, label: str, written: str) -> None:
        command = written
        if not written:
            command = self._fences.get(number + 1) or self._fences.get(number + 2) or ""
        elif written.startswith("`"):
            span = re.fullmatch(r"(`+)(?!`)(.+?)\1(?!`)[^`]*", written)
            command = span[2] if span and span[1] not in span[2] else ""
        if not command.strip() or "\0" in command:
            raise self._invalid(
                number, "cannot read this check", "Write check: `COMMAND`, in one line."
            )
        command = command.strip()
        item.checks.append(
            f"test -e {shlex.quote(command)}" if label.lower() == "exists" else command
        )

    def _invalid(self, number: int, problem: str, remedy: str) -> Invalid:
        return Invalid(f"{self._file}:{number + 1}: {problem}.", remedy)


def _kinds_of_box(text: str) -> set[str]:
    return set(_BOX.findall(_CODE.sub("", text)))


def _looks_like_an_item(text: str) -> bool:
    is_ours = text.startswith(f"- {REASON_LABEL}")
    return (
        not is_ours
        and len(_kinds_of_box(text)) == 1
        and bool(_STRAY_BOX.match(_CODE.sub("", plain(text))))
    )


def _is_label(text: str) -> bool:
    """A line that stands in for a heading: `**Optional**`, or `Legend:`."""
    return not _CHECK_LINE.match(text) and bool(
        re.fullmatch(r"\*\*[^*]+\*\*:?|__[^_]+__:?|[A-Z][\w -]{0,30}:", text)
    )
