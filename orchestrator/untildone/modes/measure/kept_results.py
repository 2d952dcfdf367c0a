"""Functions that keep results between calls, told by what they do and not by any name. Pure."""

import re
from collections.abc import Iterator

from untildone.gate.guard import lexing
from untildone.gate.source import functions
from untildone.gate.source.functions import Function

_STORE = re.compile(
    r"(?<![\w.$\])])(?P<store>[\w$]+(?:\.[\w$#]+)*?)"
    r"(?:\[.{1,200}?\] *(?:\?\?|\|\|)?=(?!=)|\.(?:set|insert|Store|(?P<also_reads>setdefault))\()"
)


def storing_lines(path: str, text: str) -> Iterator[str]:
    """Yield each line at which a function fills a store that it consults, and that outlives it."""
    file = functions.read(path, text)
    lines = lexing.without_comments(path, text).split("\n")
    for function in file.functions if file else ():
        own = _own_lines(function, lines)
        if not any(re.search(r"\breturn\b *[^\s;}]|=>|\)\s*->", line) for line in own):
            continue  # it may build an index, but gives no result
        for line in own:
            if (found := _STORE.search(line)) and _outlives(found["store"], function, lines):
                use = rf"(?<![\w.$]){re.escape(found['store'])}(?![\w$])"
                if found["also_reads"] or len(re.findall(use, "\n".join(own))) > 1:
                    yield line.rstrip()


def _own_lines(function: Function, lines: list[str]) -> list[str]:
    inner = (each for each in function.file.functions if each.outer is function)
    theirs = {number for each in inner for number in each.lines}
    return [lines[n - 1] for n in function.lines if n not in theirs and n <= len(lines)]


def _outlives(store: str, function: Function, lines: list[str]) -> bool:
    """Whether the variable is no call's own. A closure's is, unless the closure is handed out."""
    name = re.escape(store.partition(".")[0])
    declares = re.compile(
        rf"\b(?:let|const|var|for|as)\b[^=\n]*\b{name}\b"
        rf"|^\s*(?:\w+, *)*{name}(?:, *\w+)* *(?::[^=]*)?=[^=]"
    )
    holder: Function | None = function
    inner = ""
    while holder:
        own = _own_lines(holder, lines)
        if store.partition(".")[0] in holder.parameters or any(map(declares.search, own)):
            hands_out = rf"\breturn +(?:\w+\()*{re.escape(inner)}\b(?!\()"
            return bool(inner) and any(re.search(hands_out, line) for line in own)
        inner = holder.short_name
        holder = holder.outer
    return True
