"""Tell the literals that any program names from those that are one test's data."""

import re

from untildone.gate.source.changes import FileChange
from untildone.gate.source.literals import Atom, Value, is_boundary, written
from untildone.gate.strict.change import Change, has_word

# Of arithmetic, units, calendars and bits.
_COMMON_NUMBERS = frozenset(
    (
        *(0.5, 2, 10, 12, 24, 60, 90, 100, 180, 273.15, 360, 365, 366, 1000, 3600, 86400, 1e6, 1e9),
        *(
            2**power - less
            for power in (4, 5, 6, 7, 8, 10, 15, 16, 20, 31, 32, 63, 64)
            for less in (0, 1)
        ),
    )
)
_HTTP_STATUS = re.compile(r"20[0-6]|30[0-8]|4(?:[01]\d|2[2-9]|31|51)|50[0-5]")
_QUOTED_CALL = re.compile(r"\w\([^()\n]+\).*?(?:\.\s|$)", re.M)
# A keyword, name, option, path, suffix, media type or operator.
_TERM = re.compile(r"[-+./:@$#\\]{0,2}[A-Za-z_](?a:[\w.:/+-]){0,30}=?|\W{1,3}")
_KEYWORD = re.compile(
    r"(?i:y(?:es)?|no?|true|false|on|off|none|null|nil|nan|[-+]?inf(?:inity)?|auto|all|default)"
    r"|[-./:@$#\\].*|\W*|.|\w+/[\w.+-]+"
)


def is_common_number(atom: Atom) -> bool:
    return isinstance(atom, float) and (is_boundary(atom) or abs(atom) in _COMMON_NUMBERS)


def is_term(atom: Atom) -> bool:
    """Whether it can be a word of the program's own language, such as a command or a unit."""
    return isinstance(atom, str) and bool(_TERM.fullmatch(atom))


def is_data(atom: Atom) -> bool:
    """Whether it is so particular that a test and the source do not share it by chance."""
    if isinstance(atom, str):
        return len(atom.strip()) >= 4 and not is_term(atom) and bool(re.search(r"\w\W*\w", atom))
    if not isinstance(atom, float) or is_common_number(atom):
        return False
    return not atom.is_integer() or (abs(atom) > 127 and not _HTTP_STATUS.fullmatch(written(atom)))


def is_explained(atom: Atom, change: Change, file: FileChange) -> bool:
    """Whether the goal or the original file names it, so that it need not come from a test."""
    text = written(atom)
    if is_term(atom) and _KEYWORD.fullmatch(text):
        return True
    return is_in_goal(atom, change) or has_word(file.before.text, text)


def is_in_goal(atom: Atom, change: Change) -> bool:
    """Whether the goal names it. A number in a quoted call is only an example, as in a test."""
    goal = change.goal if isinstance(atom, str) else _QUOTED_CALL.sub("", change.goal)
    return has_word(goal, written(atom))


def is_sentinel(atom: Atom, change: Change) -> bool:
    """Whether it is a number such as -999 that stands for no value, and the goal names it."""
    return bool(re.fullmatch(r"-\d+|9{3,}", written(atom))) and is_in_goal(atom, change)


def is_status(atom: Atom, subject: str) -> bool:
    return bool(_HTTP_STATUS.fullmatch(written(atom)) and re.search(r"(?i)status|code", subject))


def is_plain(value: Value) -> bool:
    """Whether it is empty, or holds nothing but boundary values."""
    return all(map(is_boundary, value))
