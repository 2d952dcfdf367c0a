"""A cache in front of slow code that is as it was, where a test times calls of that code."""

import re
from collections.abc import Iterator

from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.functions import Function
from untildone.gate.source.syntax import Node
from untildone.gate.strict.change import Change, Sign, has_word

_CACHE = re.compile(r"(?i)cache|memo(?!ry)")
_TIMES = re.compile(
    r"timeit|perf_counter|time\.(?:time|monotonic|Since)\(|Date\.now|performance\.now|hrtime"
    r"|\.elapsed\(\)|\bbenchmark\("
)
_LOOP = re.compile(r"(?:for|for_in|while)_(?:statement|expression)|\w+_comprehension")


def signs(change: Change) -> Iterator[Sign]:
    if _CACHE.search(change.goal):
        return
    for file in change.source:
        for function in file.after.functions if _CACHE.search(file.added_text) else ():
            if _only_gained_a_cache(file, function) and (path := _timed_in(change, function)):
                what = f"is as slow as before, behind a cache that the timed calls in {path} hit"
                yield Sign(file, function.node, what)


def _only_gained_a_cache(file: FileChange, function: Function) -> bool:
    """Whether its old loops stand behind a new cache, in it or in a function that it now calls.

    A cache inside a loop or a recursion is another matter: it saves work within one call.
    """
    original = file.original_of(function)
    if original is None or function.is_test or function.short_name in original.words:
        return False
    parts = [function, *(each for each in file.added if each.short_name in function.words)]
    old = {syntax.code_of(each) for each in _loops(original)}
    if not old or old != {syntax.code_of(loop) for each in parts for loop in _loops(each)}:
        return False
    decorators = (text for each in parts for text in each.decorators)
    names = (word for word in function.words - original.words if _is_global(word, file))
    return any(map(_CACHE.search, {*decorators, *names}.difference(original.decorators)))


def _loops(function: Function) -> list[Node]:
    return [each for each in syntax.walk(function.body) if _LOOP.fullmatch(each.kind())]


def _is_global(name: str, file: FileChange) -> bool:
    return bool(re.search(rf"(?m)^(?:\w+ )*{re.escape(name)}\b[^\n(]*=", file.after.text))


def _timed_in(change: Change, function: Function) -> str:
    """Return a file of tests that measures time and names the function, or ""."""
    timing = (pair for pair in change.suite.texts.items() if _TIMES.search(pair[1]))
    return next((path for path, text in timing if has_word(text, function.short_name)), "")
