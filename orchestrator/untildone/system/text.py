"""Making other programs' output safe to store, compare and show."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_VOLATILE = re.compile(
    r"""\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?  # timestamps
      | \b\d{1,2}:\d\d:\d\d(?:[.,]\d+)? | \b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b
      | \b\d{1,9}(?:\.\d{1,9})?\s?(?:[nuµm]?s|secs?|seconds?|min|minutes?)\b  # durations
      | (?:/private)?(?:/tmp|/var/folders|/var/tmp)/[^\s'":]*  # temporary paths
      | \b0x[0-9a-fA-F]{4,}  # addresses
      | (?:(?<=localhost:)|(?<=127\.0\.0\.1:)|(?<=port[ =]))\d{5}\b  # free ports
    """,
    re.VERBOSE,
)


def plain(text: str | bytes) -> str:
    """Return the text as valid Unicode with no terminal control sequences."""
    raw = text.encode("utf-8", "replace") if isinstance(text, str) else text
    decoded = raw.decode("utf-8", "replace").replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROLS.sub("", _ESCAPES.sub("", decoded))


def one_line(text: str, width: int = 200) -> str:
    """Return the text on one line of at most `width` characters."""
    line = " ".join(plain(text[: width * 20]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Return the head and tail of the text in about `limit` characters, with the cut marked."""
    if len(text) <= limit:
        return text
    head = text[: limit * 2 // 5]
    tail = text[-(limit * 3 // 5) :]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters cut …]\n{tail}"


def stable(text: str) -> str:
    """Return the text without the details that differ between two runs of one failure."""
    return _VOLATILE.sub("~", text)
