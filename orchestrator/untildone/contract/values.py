"""Converters from text, as typed in an option or a file, to typed values.

Each takes a raw value (text, or lists and dicts of text) and raises `BadValue` if it does not fit.
`--help` imports this module, so it imports nothing slow.
"""

import re

from untildone.contract.durations import parse_duration

LONGEST_COMMAND_BYTES = 100_000  # one argument of a process holds 131,071

_ITEM_START = r"(?m)^[ \t]*(?:[-*+\u2022]|\(?\d{1,3}[.)])[ \t]+(?:\[.?\] )?"
_INLINE_NUMBER = r"(?<!\S)\(?(\d{1,3})[.)]\s+"
_DURATION_REMEDY = "Write 90s, 30m or 2h."


class BadValue(Exception):
    """A value does not fit. `problem` is the end of a sentence that starts with its key."""

    def __init__(self, problem: str, remedy: str = "", line: int = 0) -> None:
        super().__init__(problem)
        self.problem = problem
        self.remedy = remedy
        self.line = line


class Text(str):
    """A string with the number of its line in a file."""

    line = 0
    joined = False  # YAML made it out of several short lines

    @classmethod
    def at(cls, value: str, line: int) -> "Text":
        """Return `value` with a line number."""
        located = cls(value)
        located.line = line
        return located


def line_of(value: object) -> int:
    """Return the line on which a raw value starts, or 0 if it is not from a file."""
    if isinstance(value, dict | list | tuple):
        return next((line_of(first) for first in value), 0)
    return value.line if isinstance(value, Text) else 0


def squash(name: str) -> str:
    """Return one form for a name in camelCase, snake_case or kebab-case, in any letter case."""
    return re.sub(r"[-_\s]", "", name).lower()


def camel_case(field: str) -> str:
    """Return a snake_case name in camelCase."""
    return re.sub(r"_(.)", lambda match: match[1].upper(), field)


def fields_of(value: object, *allowed: str) -> dict[str, object]:
    """Return a mapping with its keys spelled as in `allowed`. Any other key is an error."""
    names = ", ".join(allowed)
    if not isinstance(value, dict):
        raise BadValue(f"needs a mapping with {names}", line=line_of(value))
    spelling = {squash(name): name for name in allowed}
    fields: dict[str, object] = {}
    for name, item in value.items():
        known = spelling.get(squash(name))
        if known is None:
            remedy = f"Its keys are {names}. If the line is text with a colon, put it in quotes."
            raise BadValue(f"has the unknown key {name[:60]!r}", remedy, line_of(name))
        if known in fields:
            raise BadValue(f"repeats the key {name[:60]!r}", "Keep one.", line_of(name))
        fields[known] = item
    return fields


def text(value: object) -> str:
    """Return text that is not empty, without the spaces around it."""
    line = line_of(value)
    if isinstance(value, dict | list | tuple):
        kind = "a mapping, because of a colon or { }" if isinstance(value, dict) else "a list"
        remedy = "Put the whole value in quotes."
        raise BadValue(f"must be text, and YAML reads {kind}", remedy, line)
    stripped = str(value).strip()
    if not stripped:
        raise BadValue("is empty", "Give it a value, or leave it out.", line)
    if "\0" in stripped:
        raise BadValue("holds a NUL character", "Remove it.", line)
    return stripped


def command(value: object) -> str:
    """Return a shell command."""
    line = line_of(value)
    if isinstance(value, Text) and value.joined:
        remedy = "Start it with `|` to keep the lines."
        raise BadValue("spans lines that YAML joins into one", remedy, line)
    script = text(value)
    if len(script.encode(errors="replace")) > LONGEST_COMMAND_BYTES:
        raise BadValue(f"is over {LONGEST_COMMAND_BYTES:,} bytes", "Move it into a script.", line)
    return script


def as_list(value: object) -> list[object]:
    """Return the items of a list. Any other value is a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def texts(value: object) -> tuple[str, ...]:
    """Return a list of texts."""
    return tuple(text(item) for item in as_list(value))


def numbered_parts(whole: str) -> list[Text]:
    """Split a list that was written as one string, such as `1. this 2. that`, into its items."""
    line = line_of(whole)
    marks = _item_marks(whole)
    starts = [0, *(mark.end() for mark in marks)]
    ends = [*(mark.start() for mark in marks), len(whole)]
    parts = [whole[start:end].strip().rstrip(";,") for start, end in zip(starts, ends, strict=True)]
    if any(re.search(r"(?m)^[^\S\n]*(?:check|exists):", part) for part in parts):
        raise BadValue("is one string, in which a check would not run", "Write it as a list.", line)
    if not marks:
        return [Text.at(whole, line)]
    if not parts[0] or parts[0].endswith(":"):  # it introduces the items
        del parts[0]
    return [Text.at(" ".join(part.split()), line) for part in parts]


def _item_marks(whole: str) -> list[re.Match[str]]:
    """Return the bullets that start lines, or else the numbers within a line."""
    bullets = list(re.finditer(_ITEM_START, whole))
    if len(bullets) > 1:
        return bullets
    numbers: list[re.Match[str]] = []
    for mark in re.finditer(_INLINE_NUMBER, whole):
        if int(mark[1]) == len(numbers) + 1:  # only in order, so "exits 0. Then" is no item
            numbers.append(mark)
    return numbers if len(numbers) > 1 else bullets


def flag(value: object) -> bool:
    """Return true or false, from any of the usual words."""
    word = text(value).lower()
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise BadValue(f"must be true or false, not {word!r}", line=line_of(value))


class Whole:
    """A converter to a whole number within limits."""

    def __init__(self, lowest: int, highest: int) -> None:
        self.lowest = lowest
        self.highest = highest

    def __call__(self, value: object) -> int:
        written = text(value)
        digits = re.sub(r"(?<=\d)[,_](?=\d{3}\b)|_", "", written)
        if re.fullmatch(r"[0-9]{1,18}", digits) and self.lowest <= int(digits) <= self.highest:
            return int(digits)
        wanted = f"a whole number from {self.lowest:,} to {self.highest:,}"
        raise BadValue(f"must be {wanted}, not {written[:40]!r}", line=line_of(value))


class OneOf:
    """A converter to one of a few words."""

    def __init__(self, options: tuple[str, ...]) -> None:
        self.options = options

    def __call__(self, value: object) -> str:
        word = text(value).lower()
        if word not in self.options:
            problem = f"must be one of {', '.join(self.options)}, not {word[:40]!r}"
            raise BadValue(problem, line=line_of(value))
        return word


def whole(lowest: int, highest: int) -> Whole:
    """Return a converter to a whole number within these limits."""
    return Whole(lowest, highest)


def choice(*options: str) -> OneOf:
    """Return a converter to one of these words."""
    return OneOf(options)


def dollars(value: object) -> float:
    """Return an amount above 0, from `5` or `$2.50`."""
    amount = text(value).removeprefix("$")
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", amount) or not float(amount):
        problem = f"must be an amount of dollars above 0, not {amount[:40]!r}"
        raise BadValue(problem, "Write 5 or 2.50.", line_of(value))
    return float(amount)


def wait(value: object) -> float:
    """Return the seconds in a duration that may be 0. A bare number is seconds."""
    written = text(value).lower()
    with_unit = f"{written}s" if re.fullmatch(r"[0-9.]+", written) else written
    too_long = len(with_unit) > 60 or re.search(r"[0-9]{10}", with_unit)
    seconds = None if too_long else parse_duration(with_unit)
    if seconds is None:
        problem = f"must be a duration, not {written[:40]!r}"
        raise BadValue(problem, _DURATION_REMEDY, line_of(value))
    return seconds


def duration(value: object) -> float:
    """Return the seconds in a duration above 0."""
    seconds = wait(value)
    if not seconds:
        raise BadValue("must be longer than 0", _DURATION_REMEDY, line_of(value))
    return seconds


def lane(value: object) -> str:
    """Return the name of a lane."""
    name = text(value)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        remedy = "Use up to 64 letters, digits, dots and dashes."
        raise BadValue(f"cannot be {name[:70]!r}", remedy, line_of(value))
    return name


def hosts(value: object) -> tuple[str, ...]:
    """Return a list of `HOST` or `HOST:PORT`. A host may start with `*.`."""
    pattern = r"(?:(?:\*\.(?=.+\.))?[\w-]+(?:\.[\w-]+)*|\[[\dA-Fa-f:]+\])(?::[1-9]\d{0,4})?"
    remedy = "Write example.com, *.example.com or localhost:5432, with no scheme or path."
    return _words(value, pattern, remedy)


def variable_names(value: object) -> tuple[str, ...]:
    """Return a list of names of environment variables."""
    return _words(value, r"[A-Za-z_]\w*", "Give a variable's name alone, without $ or a value.")


def _words(value: object, pattern: str, remedy: str) -> tuple[str, ...]:
    words = tuple(" ".join(texts(value)).replace(",", " ").split())
    for word in words:
        if not re.fullmatch(pattern, word, re.ASCII):
            shown = re.sub(r"=.*", "=…", word[:70])  # the rest may be a secret
            raise BadValue(f"cannot be {shown!r}", remedy, line_of(value))
    return words


def judge(value: object) -> str:
    """Return `same`, `none` or `PROVIDER/MODEL`, which may be written as a mapping."""
    if isinstance(value, dict):
        parts = fields_of(value, "provider", "modelId")
        value = f"{parts.get('provider', '')}/{parts.get('modelId', '')}"
    spec = text(value)
    if spec.lower() in ("same", "none"):
        return spec.lower()
    if not re.fullmatch(r"[\w.-]+/\S+", spec):
        problem = f"must be same, none or PROVIDER/MODEL, not {spec[:60]!r}"
        raise BadValue(problem, "For example: anthropic/claude-sonnet-4-5.", line_of(value))
    return spec
