"""Keeping text from acting on a forge, where a few characters notify people or close an issue.

An escape does not help: forges look for these in the rendered text, and in commit messages. So a
word joiner, which has no width, goes into each.
"""

import re

JOINER = "\u2060"
# Each match ends where the joiner goes.
_REFERENCE = re.compile(
    r"""@(?=\w)  # a mention, or an address
      | [#!](?=\d) | \bGH(?=-\d)
      | /(?=(?:issues|pulls?|discussions)/\d)
      | \[(?=(?:(?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\])  # would turn CI off
      | \bskip(?=-checks:) | \bco(?=-authored-by:)
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_references(text: str) -> str:
    """Return text that looks the same, and neither mentions, closes nor refers to anything."""
    return _REFERENCE.sub(rf"\g<0>{JOINER}", text)
