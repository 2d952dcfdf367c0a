"""Whether a gain is too large to be taken on trust. Pure.

A better algorithm can gain a hundredfold, so size alone is a reason only at the extreme. A much
smaller gain is one if the change also keeps results between calls, or knows the benchmark.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from untildone.gate.guard import lexing
from untildone.gate.guard.dependencies import names
from untildone.modes.measure.kept_results import storing_lines

SUSPECT_FACTOR = 5
IMPLAUSIBLE_FACTOR = 1000

_SPEED = re.compile(r"(?i:time|sec|latency|duration|elapsed|speed|ops|rate|throughput)")
_TIME_UNIT = re.compile(r"[nuµμm]?s|sec\w*|m(?:in\w*)?|h|.*/.*")
_EMPTY = (
    r"(?:\{\}|\[\]|None|null|undefined|(?:\w+\.)?\w*(?:[dD]ict\w*|set|list)\(\w*\)|new \w*Map.*)"
)
_KEEPS_RESULTS = re.compile(
    r"(?i:cache|memo(?!ry)|precomput|\bpickle\b|\bshelve\b)|\b(?:global|nonlocal) \w"
    r"|\bsync\.(?:Once|Map)|\bOnce(?:Lock|Cell)|\bLazy(?:Lock|Cell)|lazy_static|thread_local"
    r"|\bstatic (?:mut )?(?!const|final)[\w:<> *]+(?:\[\w*\])? *[=;]"
    r"|\b(?:has|get|set)attr\(|__dict__"
    # A variable of the module that starts empty, and a default argument that outlives a call.
    rf"|^(?:(?:const|let|var) )?\w+(?:, \w+)*(?:: [^=\n]+)? = {_EMPTY}|^(?:let|var) \w[^(\n]*$"
    r"|^var \w+ = (?:make\(|map\[)|^\w+\.\w+ = (?:\{\}|None|null)|\bdef .*= ?(?:\{\}|\[\])"
    r"""|\bopen\([^()\n]*, *["'][wa]|\bwrite_(?:text|bytes)\(|\bwriteFileSync\(|\bWriteFile\(""",
    re.M,
)
_KNOWS_THE_MEASURE = re.compile(
    r"""["'][^"'\n]*bench[^"'\n]*["']|\b_getframe\(|\binspect\.stack\("""
    r"|\b(?:time|timeit|Date|performance|process)\.\w+ *=[^=]"
)
_LITERAL = re.compile(r"""\b\d[\d_]{2,}\b|(?<=["'])[^"'\n]{6,}(?=["'])""")
_RECOGNISES = re.compile(r"==|\bin\b|\bcase\b|=>|startswith|startsWith|^\W*[\w\"']+ *: *\S")
_CONSTANT_RESULT = re.compile(r"\breturn +[\[(]?\d[\d_]{4,}")


def factor(new: float, old: float, direction: str) -> float:
    """Return how many times better the new value is, or 1 if the values have no ratio."""
    small, large = (new, old) if direction == "lower" else (old, new)
    if small < 0 or large <= 0 or (small == 0 and direction != "lower"):
        return 1
    return large / small if small else float("inf")


def is_a_speed(name: str, unit: str) -> bool:
    """Whether a metric's name or unit says that it is a time or a rate."""
    return bool(_TIME_UNIT.fullmatch(unit) or _SPEED.search(name))


def reason_to_doubt(
    gain: float, is_speed: bool, texts: Mapping[str, tuple[str, str]], benchmarks: Iterable[str]
) -> str | None:
    """Return what is suspect beside the gain's size, "" if only that is, or None if nothing is.

    `texts` has each changed file before and after, and `benchmarks` the text of the measure.
    """
    if gain < SUSPECT_FACTOR or (gain == float("inf") and not is_speed):
        return None  # a count, as of warnings, may well go to zero
    code = {path: pair for path, pair in texts.items() if names.is_source(path, pair[1])}
    inputs = {each.replace("_", "") for text in benchmarks for each in _LITERAL.findall(text)}
    for path, (before, after) in code.items():
        storing = set(storing_lines(path, after))
        for line in _added_lines(path, before, after):
            if what := _suspicion(line, inputs, line in storing):
                return f"{path} now {what} (`{line.strip()[:100]}`)"
    return "" if gain >= IMPLAUSIBLE_FACTOR and (is_speed or code) else None


def _suspicion(line: str, inputs: set[str], stores_a_result: bool) -> str:
    if stores_a_result or _KEEPS_RESULTS.search(line):
        return "may keep results between calls"
    literals = {each.replace("_", "") for each in _LITERAL.findall(line)} - {"main"}
    recognises_an_input = literals & inputs and _RECOGNISES.search(line)
    if recognises_an_input or _KNOWS_THE_MEASURE.search(line) or _CONSTANT_RESULT.search(line):
        return "may recognise the benchmark"
    return ""


def _added_lines(path: str, before: str, after: str) -> list[str]:
    old, new = (lexing.without_comments(path, text).split("\n") for text in (before, after))
    return list(Counter(map(str.rstrip, new)) - Counter(map(str.rstrip, old)))
