"""Telling another tool's key, which is left out, from a misspelling of ours, which is an error."""

import difflib
import re
from collections.abc import Callable, Iterable

from untildone.contract import keys
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.values import line_of, squash

CONTRACT_KEYS = tuple(name for key in keys.KEYS for name in key.spellings)

# Squashed. Some of these are one letter away from a key of ours.
_BOOKKEEPING = re.compile(
    r"status|state|title|name|slug|description|summary|id|type|kind|category|version|priority"
    r"|phase|stage|tags|labels|owner|authors?|assignees?|date|due|epic|story|sprint|milestone"
    r"|model|task|plans|commits|branches|metrics|estimate|complexity|dependents|meta(?:data)?"
    r"|(?:created|updated|started|completed|closed|generated|modified|verified|checked)"
    r"(?:at|on|by)?|(?:goal|task|session|plan|branch|commit|parent|story)(?:id|name|sha|hash)"
)
_TOP_KEY = re.compile(r"""["']?([^\W\d][\w .-]{0,60})["']? ?:(?:\s|$)""")


def is_bookkeeping(name: str) -> bool:
    """Whether a key is one with which tools commonly keep track of a file or a task."""
    return _BOOKKEEPING.fullmatch(squash(name)) is not None


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """Return the known key that `name` is probably a misspelling of."""
    if is_bookkeeping(name):
        return None
    typed = squash(name[:60])
    spelling = {squash(each): each for each in known}
    swapped = [each for each in spelling if each[0] == typed[:1] and sorted(each) == sorted(typed)]
    close = swapped or difflib.get_close_matches(typed, spelling, n=1, cutoff=0.8)
    return spelling[close[0]] if close else None


def is_foreign(name: str) -> bool:
    """Whether a top-level key is neither a contract's nor close to one."""
    return not (name == "$schema" or keys.key_named(name) or near_miss(name, CONTRACT_KEYS))


def without_keys(
    raw: dict[str, object], is_unwanted: Callable[[str], bool], left_out: LeftOut
) -> dict[str, object]:
    """Return a mapping without some of its keys, and name those."""
    for name in filter(is_unwanted, raw):
        left_out.add(line_of(name), name)
    return {name: value for name, value in raw.items() if not is_unwanted(name)}


def blank_keys(
    source: str, first_line: int, is_unwanted: Callable[[str], bool], left_out: LeftOut
) -> str:
    """Like `without_keys`, on YAML's text, so that their values need not even be valid."""
    lines = source.split("\n")
    is_blanked = False
    for index, line in enumerate(lines):
        if key := _TOP_KEY.match(line):
            is_blanked = is_unwanted(key[1])
            if is_blanked:
                left_out.add(first_line + index, key[1])
        if is_blanked:
            lines[index] = ""
    return "\n".join(lines)
