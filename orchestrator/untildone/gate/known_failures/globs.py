"""Globs of test ids. Only `*` and `?` are special, because ids contain brackets."""

import re
from collections.abc import Iterable

_WILDCARDS = {"*": r"[\s\S]*", "?": r"[\s\S]", r"\*": r"\*", r"\?": r"\?"}
_IS_OF_GO = r"(?=\S+: (?:Test|Fuzz))"
_TOKEN = re.compile(r"\\[*?]|.", re.DOTALL)


def pattern(globs: Iterable[str]) -> re.Pattern[str]:
    """Return the expression for the ids that a glob matches, and their subtests.

    JavaScript can read it too.
    """
    choices = [choice for glob in globs for choice in (re.escape(glob), _translated(glob))]
    if not choices:
        return re.compile("(?!)")
    test = f"(?:{'|'.join(choices)})"
    return re.compile(f"^(?:{test}(?: > .*)?|{_IS_OF_GO}{test}/.*)$")


def exact(test: str) -> str:
    """Return the glob that matches only this id."""
    return re.sub(r"[*?]", r"\\\g<0>", test)


def _translated(glob: str) -> str:
    return "".join(_WILDCARDS.get(token) or re.escape(token) for token in _TOKEN.findall(glob))
