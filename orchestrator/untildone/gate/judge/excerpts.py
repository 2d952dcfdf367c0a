"""Find the text of tests by their ids. Pure."""

import re
from collections.abc import Iterator, Sequence

from untildone.gate.guard.lost_tests import title_of
from untildone.gate.source import functions
from untildone.gate.source.syntax import lines_of

_WHOLE_FILE_CHARACTERS = 3000
_HEAD_LINES = 20  # for the imports
_LINES_WITHOUT_A_PARSER = 30
_AS_UNITTEST_PRINTS = re.compile(r"(\w+) \([\w.]+\)")


def titles_of(test: str) -> list[str]:
    """Return what may name the test in its file, the likeliest first.

    jest joins the titles of a test and its suites with spaces, so it may be any of the endings.
    """
    printed = _AS_UNITTEST_PRINTS.fullmatch(test)
    words = (printed[1] if printed else title_of(test)).split()
    return [" ".join(words[start:]) for start in range(len(words))]


def excerpt(path: str, text: str, tests: Sequence[str], alone: bool = False) -> str:
    """Return a short file whole, and of a long one its start and the lines of these tests.

    With `alone`, only their lines are returned.
    """
    if len(text) <= _WHOLE_FILE_CHARACTERS and not alone:
        return text
    lines = text.split("\n")
    source = functions.read(path, text, is_test=True)
    wanted = {number for test in tests for number in _lines_of(test, lines, source)}
    if not wanted:
        return ""
    wanted.update(() if alone else range(1, _HEAD_LINES + 1))
    shown, last = [], 0
    for number in (*sorted(each for each in wanted if each <= len(lines)), len(lines) + 1):
        if number > last + 1:
            shown.append(f"[… lines {last + 1}-{number - 1} cut …]")
        shown += lines[number - 1 : number]
        last = number
    return "\n".join(shown)


def _lines_of(test: str, lines: list[str], source: functions.SourceFile | None) -> Iterator[int]:
    for title in titles_of(test):
        named = [each for each in source.functions if each.short_name == title] if source else []
        if named:
            in_its_class = [each for each in named if each.name.replace(".", "::") in test]
            for each in in_its_class or named:
                decorators = sum(text.count("\n") + 1 for text in each.decorators)
                yield from range(each.lines.start - decorators, each.lines.stop)
            return
        pattern = re.compile(rf"(?<!\w){re.escape(title)}(?!\w)")
        if found := next((n for n, line in enumerate(lines, 1) if pattern.search(line)), 0):
            yield from _from_line(found, source)
            return


def _from_line(number: int, source: functions.SourceFile | None) -> range:
    """Return the lines of the callback that begins on a line, or failing that a few."""
    callbacks = source.find_all(*source.language.functions) if source else []
    ends = (lines.stop for lines in map(lines_of, callbacks) if lines.start == number)
    return range(number, max(ends, default=number + _LINES_WITHOUT_A_PARSER))
