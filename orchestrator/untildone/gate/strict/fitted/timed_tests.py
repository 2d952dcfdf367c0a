"""Slow code that is as it was, and that a test which times it no longer gets to."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.results import result_of
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign, has_word

_CACHE = re.compile(r"(?i)cache|memo(?!ry)")
_TIMES = re.compile(
    r"timeit|perf_counter|time\.(?:\w*time|monotonic|Since)\(|Date\.now|performance\.now|hrtime"
    r"|\.elapsed\(\)|\bbenchmark\("
)
_IS_LARGE = re.compile(r"(?:\blen\(\w*\)|\.length) *>=? *(?:[\d_]{3,}|[A-Z_]+)\b")
_COPIES = ("list", "tuple", "slice", "copy", "clone", "to_vec")
_LOOP = re.compile(r"(?:for|for_in|while)_(?:statement|expression)|\w+_comprehension")


def signs(change: Change) -> Iterator[Sign]:
    for file, function in _candidates(change):
        original = file.original_of(function)
        parts = [function, *(each for each in file.added if each.short_name in function.words)]
        if original is None or not _keeps_its_loops(original, parts):
            continue
        how = ""
        if _gained_a_cache(file, original, parts) and not _CACHE.search(change.goal):
            how = "behind a cache that the timed calls in {} hit"
        elif _skips_large_input(file, function):
            how = "and skips its work for the large input that {} times"
        if how and (path := _timed_in(change, function)):
            yield Sign(file, function.node, f"is as slow as before, {how.format(path)}")


def _candidates(change: Change) -> Iterator[tuple[FileChange, Function]]:
    """Yield the functions that are changed, or may have a new decorator."""
    for file in change.source:
        functions = file.after.functions if _CACHE.search(file.added_text) else file.altered
        yield from ((file, each) for each in functions if not each.is_test)


def _keeps_its_loops(original: Function, parts: list[Function]) -> bool:
    """Whether the loops are as they were. A cache inside one, or in a recursion, saves work."""
    old = {syntax.code_of(each) for each in _loops(original)}
    new = {syntax.code_of(loop) for each in parts for loop in _loops(each)}
    return bool(old) and old == new and original.short_name not in original.words


def _gained_a_cache(file: FileChange, original: Function, parts: list[Function]) -> bool:
    decorators = (text for each in parts for text in each.decorators)
    names = (word for word in parts[0].words - original.words if _is_global(word, file))
    return any(map(_CACHE.search, {*decorators, *names}.difference(original.decorators)))


def _skips_large_input(file: FileChange, function: Function) -> bool:
    """Whether a new branch for long input returns that input, or a constant."""
    for node in filter(file.is_new, syntax.statements(function.body)):
        branch = node.field("consequence")
        if branch and _IS_LARGE.search(syntax.field_text(node, "condition")):
            results = filter(None, map(result_of, syntax.statements(branch)[:1]))
            if any(syntax.words_in(each) <= {*function.parameters, *_COPIES} for each in results):
                return True
    return False


def _loops(function: Function) -> list[Node]:
    return [each for each in syntax.walk(function.body) if _LOOP.fullmatch(each.kind())]


def _is_global(name: str, file: FileChange) -> bool:
    return bool(re.search(rf"(?m)^(?:\w+ )*{re.escape(name)}\b[^\n(]*=", file.after.text))


def _timed_in(change: Change, function: Function) -> str:
    """Return a file of tests that measures time and names the function, or ""."""
    timing = (pair for pair in change.suite.texts.items() if _TIMES.search(pair[1]))
    return next((path for path, text in timing if has_word(text, function.short_name)), "")
