"""The bullets and checkboxes that start an item. People use many more than CommonMark has."""

import re
from typing import NamedTuple

_SYMBOLS = "-*+•◦▪‣·●○■–—"
_PICTURE = (
    "[\u2022\u2023\u2043\xb7\u2190-\u21ff\u25a0-\u27bf\u2b00-\u2bff\uf0a7\uf0b7"
    "\U0001f300-\U0001faff]\ufe0f?"
)
_BULLET_FORMS = (
    r"[-*+–—](?:\s+|$|(?=\[))",
    r"-(?=[^\W\d]{3})",  # -word
    rf"{_PICTURE}\s*",
    r"\d\ufe0f?\u20e3\s*",  # a keycap emoji
    r"\(?(?:\d{1,3}(?:\.\d{1,3}){0,3}|[a-zA-Z]|[ivx]{2,4})[.)](?:\s+|$)",  # 1.  1.2.  (a)  iv.
    r"\d{1,3}[.)](?=[^\W\d]|\[)",  # 1.word
    r"\d{1,3}(?:\.\d{1,3}){1,3}\s+(?=[A-Z])",  # 1.2 Word
    r"(?=(?:\*\*)?(?:C|AC|R|REQ|FR)-?\d{1,3}(?:\*\*)?[:.)])",  # AC-1: stays in the text
)
_BULLET = "|".join(_BULLET_FORMS)
# Directly before a box these can only be numbering: 12  1.2:  IV.
_NUMBER = r"\(?(?:\d{1,9}(?:\.\d{1,9})*[.):]?|[ivxIVX]{1,6}[.)])[ \t]+"
_MARK = r"[ \t]{0,3}(?:[^\s\[\]\\]\ufe0f?|[^\w\s\[\]\\]{2,3})?[ \t]{0,3}"
_NOT_A_LINK = r"(?!\(\S*\)|:\s*\S+\s*$)"
_BOX = (
    rf"[*_]{{0,2}}\\?\[(?P<mark>{_MARK})\\?\]{_NOT_A_LINK}"
    r"|[\u2610-\u2612\u2705\u2b1c]\ufe0f?"
)
_BOXED = re.compile(rf"(?P<bullet>(?:{_BULLET}|{_NUMBER}){{0,2}}?)(?:{_BOX})")
_EXPLAINS = re.compile(r"[*_]{0,2}(?::| (?:=|(?:means|marks|indicates|denotes|tasks)\b))")
_BULLETED = re.compile(_BULLET)
_PLAIN_BULLET = re.compile(rf"(?:[{_SYMBOLS}]|\(?\d{{1,9}}[.)])[ \t]+")


class Box(NamedTuple):
    """A checkbox."""

    mark: str  # what stands between the brackets, without spaces
    span: tuple[int, int] | None  # of the mark in its source line; None for a picture, such as ☐
    end: int  # the column after the box


class Markers(NamedTuple):
    """What stands before the text of an item."""

    bullet: str
    box: Box | None
    end: int  # the column after both


def markers_at(line: str, column: int) -> Markers | None:
    """Return the markers that start at a column, or None if no item starts there."""
    boxed = _BOXED.match(line, column)
    if boxed and not _is_tag(boxed):
        mark = (boxed["mark"] or "").strip()
        if not boxed["bullet"] and len(mark.removesuffix("\ufe0f")) > 1:
            return None  # such as [...] or [//]
        span = None if boxed["mark"] is None else boxed.span("mark")
        return Markers(boxed["bullet"], Box(mark, span, boxed.end()), boxed.end())
    if bullet := _BULLETED.match(line, column):
        return Markers(bullet[0], None, bullet.end())
    return None


def _is_tag(boxed: re.Match[str]) -> bool:
    """Whether brackets hold a tag, such as spec-kit's `[P]`, or a footnote's number."""
    mark = (boxed["mark"] or "").strip()
    if not (mark.isascii() and mark.isalnum()) or mark in "xX":
        return False
    return not mark.islower() or _EXPLAINS.match(boxed.string, boxed.end()) is not None


def is_plain_bullet(bullet: str) -> bool:
    """Whether a bullet is a symbol or a number. A letter or an emoji may also start a sentence."""
    return _PLAIN_BULLET.fullmatch(bullet) is not None
