"""What the readers of all formats share: cleaning their input, and the shape of their output."""

import re
from typing import NamedTuple

from untildone.contract.model import Task

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class RawContract(NamedTuple):
    """The keys of a contract file, before their values are converted."""

    layers: list[dict[str, object]]  # one for each place in the file that gives keys
    tasks: tuple[Task, ...] = ()  # those of a format that has its own reader for them


def clean_pasted(pasted: str, *languages: str) -> str:
    """Remove what pasting adds: no-break spaces, colour codes and a fence around the whole text.

    Line numbers do not change. The outer fence is no job for a Markdown parser, which would end
    it at the first fence inside.
    """
    text = _COLOUR.sub("", pasted.replace("\xa0", " "))
    first, _, rest = text.lstrip().partition("\n")
    body, _, last = rest.rstrip().rpartition("\n")
    fence = re.fullmatch(rf"(`{{3,}})(?:{'|'.join(languages)}) *", first)
    if not fence or last != fence[1]:
        return text
    blank_lines = text.count("\n", 0, text.index(first))
    return "\n" * blank_lines + f"\n{body}\n"
