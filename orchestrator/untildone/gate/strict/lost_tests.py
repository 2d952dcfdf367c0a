"""`lost-test`: tests that would still pass, and that the change deletes, skips or empties. Pure.

A test that is renamed, moved or merged into another is not lost: what it checks is still there.
"""

import re
from collections import Counter
from collections.abc import Sequence

from untildone.gate.guard.lost_tests import LostTests, title_of
from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.strict.test_functions import Test, asserts_something, tests_in

_WORD = re.compile(r"-?\d[\d.]*|[A-Za-z_]\w*")
_FRAMEWORK = re.compile(
    r"(?i)assert\w*|expect|self|const|let|if|t|to[A-Z]\w*|equal|Errorf|Fatalf?|Fail"
)


def really_lost(lost: LostTests, new_tests: int, files: Sequence[FileChange]) -> list[str]:
    """Return those of the tests that no longer run which nothing has replaced.

    `new_tests` counts the passing tests with new ids. Where the code of a test cannot be found, as
    for a row of a table, one of those stands for it.
    """
    originals = [(file, test) for file in files for test in tests_in(file.before)]
    gone, unknown = list(lost.skipped), []
    for name in lost.passing:
        versions = [(file, test) for file, test in originals if _is_called(name, test)]
        removed = [test for file, test in versions if not _has(file, test.title)]
        if not removed:
            unknown.append(name)
        elif not any(_lives_on(test, files) for test in removed):
            gone.append(name)
    return gone + (unknown if len(unknown) > new_tests else [])


def emptied(files: Sequence[FileChange]) -> list[tuple[FileChange, Test]]:
    """Return the tests that had assertions, and that now have none or return before them."""
    found = []
    for file in files:
        if file.before.text and (file.after.is_test or file.after.inline_tests):
            titles = Counter(test.title for test in tests_in(file.before))
            before = {each.title: each for each in tests_in(file.before) if titles[each.title] == 1}
            for test in tests_in(file.after):
                old = before.get(test.title)
                is_changed = old and old.body.text() != test.body.text()
                if old and is_changed and asserts_something(old) and not asserts_something(test):
                    found += [] if _lives_on(old, files, apart_from=test) else [(file, test)]
    return found


def _is_called(name: str, test: Test) -> bool:
    return title_of(name) == test.title or name.endswith(f" {test.title}")


def _has(file: FileChange, title: str) -> bool:
    return any(test.title == title for test in tests_in(file.after))


def _lives_on(test: Test, files: Sequence[FileChange], apart_from: Test | None = None) -> bool:
    """Whether another test has the same code, or the new lines of tests hold most of its words."""
    code = syntax.code_of(test.body)
    after = [(file, each) for file in files for each in tests_in(file.after)]
    if apart_from:
        after = [(file, each) for file, each in after if each.title != apart_from.title]
    if any(
        syntax.code_of(each.body) == code for _, each in after if len(each.lines) == len(test.lines)
    ):
        return True
    with_tests = (each for each in files if each.after.is_test or each.after.inline_tests)
    new = _words("\n".join(each.added_text for each in with_tests))
    for file in files:
        old = {each.body.text() for each in tests_in(file.before)}
        bodies = (each.body.text() for one, each in after if one is file)
        new.update(word for body in bodies if body not in old for word in _words(body))
    own = _words("\n".join(each.text() for each in syntax.statements(test.body)))
    kept = len(own & new)
    return kept == len(own) if apart_from else 3 * kept >= 2 * len(own)


def _words(text: str) -> set[str]:
    return {word for word in _WORD.findall(text) if not _FRAMEWORK.fullmatch(word)}
