"""Turning text, as typed in an option or a file, into typed values."""

import math
import re

from msgspec import Struct

from untildone.contract.model import Axis

LONGEST_COMMAND_BYTES = 100_000  # one argument of a process holds 131,071


class BadValue(Exception):
    """What is wrong with a value, as the end of a sentence that starts with its key."""

    def __init__(self, problem: str, remedy: str = "", line: int = 0) -> None:
        super().__init__(problem)
        self.problem = problem
        self.remedy = remedy
        self.line = line


class Text(str):
    """Text that knows its line in a file."""

    line = 0
    joined = False  # YAML made it out of several short lines

    @classmethod
    def at(cls, value: str, line: int) -> "Text":
        located = cls(value)
        located.line = line
        return located


def line_of(value: object) -> int:
    if isinstance(value, dict | list | tuple):
        return next((line_of(first) for first in value), 0)
    return value.line if isinstance(value, Text) else 0


def text(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        kind = "a mapping, because of a colon or { }" if isinstance(value, dict) else "a list"
        raise BadValue(
            f"must be text, and YAML reads {kind}", "Put the whole value in quotes.", line_of(value)
        )
    if not (stripped := str(value).strip()):
        raise BadValue("is empty", "Give it a value, or leave it out.", line_of(value))
    if "\0" in stripped:
        raise BadValue("holds a NUL character", "Remove it.", line_of(value))
    return stripped


def command(value: object) -> str:
    if isinstance(value, Text) and value.joined:
        raise BadValue(
            "spans lines that YAML joins into one",
            "Start it with `|` to keep the lines.",
            value.line,
        )
    if len((script := text(value)).encode(errors="replace")) > LONGEST_COMMAND_BYTES:
        raise BadValue(
            f"is over {LONGEST_COMMAND_BYTES:,} bytes", "Move it into a script.", line_of(value)
        )
    return script


def listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def texts(value: object) -> tuple[str, ...]:
    return tuple(text(item) for item in listed(value))


_ITEM_START = re.compile(r"^[ \t]*(?:[-*+\u2022]|\(?\d{1,3}[.)])[ \t]+(?:\[.?\] )?", re.MULTILINE)


def numbered_parts(whole: str) -> list[Text]:
    """The items of `1. this 2. that`, or of a list that was written as one string."""
    marks = list(_ITEM_START.finditer(whole))
    if len(marks) < 2:
        inline: list[re.Match[str]] = []
        for mark in re.finditer(
            r"(?<!\S)\(?(\d{1,3})[.)]\s+", whole
        ):  # in order, so "exits 0. Then" is no item
            inline += [mark] if int(mark[1]) == len(inline) + 1 else []
        marks = inline if len(inline) > 1 else marks
    starts, ends = (
        [0, *(mark.end() for mark in marks)],
        [*(mark.start() for mark in marks), len(whole)],
    )
    parts = [whole[start:end].strip().rstrip(";,") for start, end in zip(starts, ends, strict=True)]
    if any(
        re.search(r"^(?:check|exists):", line.strip())
        for part in parts
        for line in part.split("\n")
    ):
        raise BadValue(
            "is one string, in which a check would not run", "Write it as a list.", line_of(whole)
        )
    intro = bool(marks) and (not parts[0] or parts[0].endswith(":"))
    return [
        Text.at(" ".join(part.split()) if marks else whole, line_of(whole))
        for part in parts[intro:]
    ]


def flag(value: object) -> bool:
    word = text(value).lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise BadValue(f"must be true or false, not {word!r}", line=line_of(value))
    return word in ("true", "yes", "on", "1")


class Whole(Struct, frozen=True):
    lowest: int
    highest: int

    def __call__(self, value: object) -> int:
        digits = re.sub(r"(?<=\d)[,_](?=\d{3}\b)|_", "", text(value))
        if (
            not re.fullmatch(r"[0-9]{1,18}", digits)
            or not self.lowest <= int(digits) <= self.highest
        ):
            problem = f"must be a whole number from {self.lowest:,} to {self.highest:,}, not {text(value)[:40]!r}"
            raise BadValue(problem, line=line_of(value))
        return int(digits)


class Choice(Struct, frozen=True):
    options: tuple[str, ...]

    def __call__(self, value: object) -> str:
        if (word := text(value).lower()) not in self.options:
            raise BadValue(
                f"must be one of {', '.join(self.options)}, not {word[:40]!r}", line=line_of(value)
            )
        return word


whole = Whole


def choice(*options: str) -> Choice:
    return Choice(options)


def dollars(value: object) -> float:
    amount = text(value).removeprefix("$")
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", amount) or not float(amount):
        raise BadValue(
            f"must be an amount of dollars above 0, not {amount[:40]!r}",
            "Write 5 or 2.50.",
            line_of(value),
        )
    return float(amount)


_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(
    r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?) ?"
)


def wait(value: object) -> float:
    """Seconds, from `90`, `90s`, `30m` or `1h30m`. May be 0."""
    written = text(value).lower()
    spelled = written + "s" if re.fullmatch(r"[0-9.]+", written) else written
    if len(spelled) > 60 or _DURATION_PART.sub("", spelled):
        raise BadValue(
            f"must be a duration, not {written[:40]!r}", "Write 90s, 30m or 2h.", line_of(value)
        )
    parts = _DURATION_PART.findall(spelled)
    return math.fsum(
        float(number) * _UNIT_SECONDS[unit if unit == "ms" else unit[0]] for number, unit in parts
    )


def duration(value: object) -> float:
    if not (seconds := wait(value)):
        raise BadValue("must be longer than 0", "Write 90s, 30m or 2h.", line_of(value))
    return seconds


def lane(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name := text(value)):
        raise BadValue(
            f"cannot be {name[:70]!r}",
            "Use up to 64 letters, digits, dots and dashes.",
            line_of(value),
        )
    return name


def judge(value: object) -> str:
    spec = text(value)
    if spec.lower() in ("same", "none"):
        return spec.lower()
    if not re.fullmatch(r"[\w.-]+/\S+", spec):
        remedy = "For example: anthropic/claude-sonnet-4-5."
        raise BadValue(
            f"must be same, none or PROVIDER/MODEL, not {spec[:60]!r}", remedy, line_of(value)
        )
    return spec


def sweep(value: object) -> tuple[Axis, ...]:
    """`KEY=a,b,c` once or in a list, or a mapping from each key to its values."""
    pairs = (
        list(value.items())
        if isinstance(value, dict)
        else [item.partition("=")[::2] for item in texts(value)]
    )
    axes: list[Axis] = []
    for key, points in pairs:
        found = [
            point.strip()
            for point in (points.split(",") if isinstance(points, str) else texts(points))
        ]
        if not re.fullmatch(r"[A-Za-z_]\w*", key.strip(), re.ASCII) or not all(found):
            raise BadValue(
                f"cannot read the entry for {key[:40]!r}", "Write KEY=a,b,c.", line_of(value)
            )
        if key.strip() in (axis.key for axis in axes):
            raise BadValue(f"names {key} twice", "List all its values once.", line_of(value))
        axes.append(Axis(key.strip(), tuple(found)))
    return tuple(axes)
