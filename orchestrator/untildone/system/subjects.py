"""The subject of a commit, or the title of a pull request."""

import re
import textwrap

from untildone.system.secrets import redact
from untildone.system.text import one_line, plain

WIDTH = 72
_END_OF_SENTENCE = re.compile(r"(?<!e\.g|i\.e)[.!?] (?=[A-Z])")


def subject(title: str, prefix: str = "") -> str:
    """Return the first sentence of a goal or a task's title, cut at a word if it is too long."""
    first_line = next(iter(plain(title).strip().splitlines()), "")
    sentence = _END_OF_SENTENCE.split(one_line(redact(first_line), 400))[0].removesuffix(".")
    text = prefix + (sentence or "Make the checks pass")
    shortened = textwrap.shorten(text, WIDTH, placeholder="…", break_on_hyphens=False)
    return shortened if len(shortened) > WIDTH // 2 else one_line(text, WIDTH)
